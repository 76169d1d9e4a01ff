#include "daemon/headers/check.h"

#include "daemon/cache/memo.h"
#include "daemon/headers/twins.h"

enum {
	LEAST_SHARE = 100, /* paths */
	LOOK_US = 1500     /* about how long a client takes to look at its files */
};

static size_t checks_in_hand;

static void glance_at_toolkit(struct chore *chore)
{
	const struct errand *part = &CONTAINER(chore, struct glance, chore)->part;
	struct looker looker = { 0 };

	for (size_t i = 0; i < part->count; i++)
		part->paths[i]->fact =
			looker_fact_of(&looker, part->paths[i]->path, part->for_digests);
	looker_fini(&looker);
}

/* Several threads share a long errand, unless other checks need them. */
static enum progress look_at_toolkit(struct check *check, struct task *task)
{
	const struct errand *errand = &check->for_toolkit;
	const size_t even = errand->count / COUNT(check->glances) + 1;
	const size_t share = checks_in_hand > 1   ? errand->count
			     : even > LEAST_SHARE ? even
						  : LEAST_SHARE;
	enum progress all = DONE;

	if (!check->glances[0].part.count)
		for (size_t i = 0, at = 0; at < errand->count; i++, at += share)
			check->glances[i].part =
				(struct errand){ errand->paths + at,
						 errand->count - at < share ? errand->count - at
									    : share,
						 errand->for_digests };
	for (struct glance *at = check->glances;
	     at < check->glances + COUNT(check->glances) && at->part.count; at++)
		if (chore_run(&at->chore, task,
			      errand->for_digests ? SIZE_MAX : at->part.count * 2048,
			      glance_at_toolkit) == WAITING)
			all = WAITING;
	return all;
}

static void begin_question(const struct check *check, struct text *members)
{
	text_add_bool_member(members, "digests", check->for_client.for_digests);
	text_add(members, ",\"paths\":[");
}

static void send_question(struct check *check, struct context *context, struct text *members)
{
	text_add(members, "]");
	question_ask(&check->question, context, "files", members);
	loop_stay_awake(LOOK_US);
}

static void ask_for_errand(struct check *check, struct context *context)
{
	struct text members = { 0 };

	begin_question(check, &members);
	for (size_t i = 0; i < check->for_client.count; i++) {
		text_add_comma(&members);
		text_add_json(&members, bytes_of(check->for_client.paths[i]->path));
	}
	send_question(check, context, &members);
	text_fini(&members);
}

/*
 * With nothing known, the first errand will be every path of the client's. So the client can look
 * at them while it is planned.
 */
static void ask_ahead(struct check *check, struct context *context)
{
	struct bytes items = check->items;
	struct text members = { 0 };
	struct text path = { 0 };
	bool has_paths = false;

	begin_question(check, &members);
	for (struct manifest_item item; manifest_next(&items, &item);) {
		if (item.base == BASE_TOOLKIT)
			continue;
		if (item.base != BASE_NONE) {
			text_truncate(&path, 0);
			text_add_bytes(&path, folders_prefix(check->folders, item.base));
			text_add_bytes(&path, item.path);
			item.path = text_bytes(&path);
		}
		text_add_comma(&members);
		text_add_json(&members, item.path);
		has_paths = true;
	}
	members.failed |= path.failed;
	if (has_paths)
		send_question(check, context, &members);
	text_fini(&path);
	text_fini(&members);
}

/* The client and the daemon look at their files at the same time. */
static enum progress run_errands(struct check *check, struct context *context)
{
	if (check->for_client.count && !check->question.id)
		ask_for_errand(check, context);
	AWAIT(look_at_toolkit(check, &context->task));
	return check->for_client.count ? question_await(&check->question, &context->error) : DONE;
}

static void absorb(const struct errand *errand, uid_t user)
{
	memo_hold();
	for (size_t i = 0; i < errand->count; i++)
		known_absorb(errand->paths[i], user);
	memo_let_go();
}

/* Ends both errands. Returns what is wrong with the client's answer, or NULL. */
static const char *take_findings(struct check *check, uid_t user)
{
	struct errand *errand = &check->for_client;
	struct span_walk walk =
		span_walk(errand->count ? check->question.answer->result : bytes_of(""), '[');

	/* First, or a client's word on the same path would be remembered for all users. */
	absorb(&check->for_toolkit, TOOLKIT_USER);
	for (size_t i = 0; i < errand->count; i++) {
		struct fact *fact = &errand->paths[i]->fact;
		struct bytes item;

		if (!span_next(&walk, NULL, &item) || !fact_parse(item, fact))
			return "must have an item for each path";
		if (errand->for_digests && fact->kind == FACT_FILE && !fact->has_digest)
			return "lacks a digest";
	}
	absorb(errand, user);
	check->was_answered = errand->count;
	errand->count = check->for_toolkit.count = 0;
	return NULL;
}

/* Makes ready for the next errands. */
static int end_round(struct check *check, const char *fault, struct error *err)
{
	if (fault)
		return FAIL(err, JITD_INVALID, "the answer to 'files' %s", fault);
	if (check->was_answered)
		question_fini(&check->question);
	memset(check->glances, 0, sizeof(check->glances));
	return 0;
}

/* Stamps come first: one that differs may make all digests needless. */
static bool add_to_errand(struct errand *errand, struct known *known)
{
	const bool for_digest = known->state == STAMPED;

	if (errand->count && errand->for_digests != for_digest) {
		if (for_digest)
			return true;
		errand->count = 0;
	}

	struct known **grown = array_grow(errand->paths, errand->count, sizeof(struct known *));

	if (!grown)
		return false;
	errand->paths = grown;
	errand->paths[errand->count++] = known;
	errand->for_digests = for_digest;
	return true;
}

static bool agrees(const struct manifest_item *item, const struct fact *fact)
{
	if (item->kind == ITEM_FILE)
		return fact->kind == FACT_FILE && digest_equal(&item->digest, &fact->digest);
	if (item->kind == ITEM_NOTHING || item->kind == ITEM_FOLDER)
		return fact->kind == (item->kind == ITEM_FOLDER ? FACT_FOLDER : FACT_NOTHING);
	return fact->kind != (item->kind == ITEM_NO_FOLDER ? FACT_FOLDER : FACT_FILE);
}

/* Whether just those items are one file that were so for the compile. */
static bool same_twins(struct sighting *files, size_t count)
{
	twins_find(files, count);
	for (size_t i = 0; i < count; i++)
		if (files[i].twin != files[i].first)
			return false;
	return true;
}

static struct known *known_in_row(const struct check *check, unsigned index)
{
	return ((struct known *const *)check->row.data)[index];
}

static void note_differences(struct check *check, struct bytes items)
{
	unsigned count = 0;
	unsigned index = 0;

	for (struct manifest_item item; count < 8 && manifest_next(&items, &item); index++) {
		const struct known *known = known_in_row(check, index);
		const bool was_there = item.kind == ITEM_FILE || item.kind == ITEM_FOLDER;

		if (known->state == COMPLETE && !agrees(&item, &known->fact)) {
			text_add_string_member(&check->differences, known->path,
					       !was_there                         ? "new"
					       : known->fact.kind == FACT_NOTHING ? "gone"
										  : "changed");
			count++;
		}
	}
}

/* Finds what is known about each item, once for all the rounds that a manifest takes. */
static bool fill_row(struct check *check)
{
	struct bytes items = check->items;

	for (struct manifest_item item; !check->row.failed && manifest_next(&items, &item);) {
		struct known *known =
			knowledge_of(&check->known, item.base,
				     folders_prefix(check->folders, item.base), item.path);

		text_add_bytes(&check->row, (struct bytes){ (const char *)&known, sizeof(void *) });
		check->row.failed |= !known;
	}
	return !check->row.failed;
}

/* Compares what is known, and plans errands for the rest. False when out of memory. */
static bool compare(struct check *check)
{
	struct bytes items = check->items;
	/* No item for a file is smaller than its digest. */
	struct sighting *files = calloc(items.size / sizeof(struct digest) + 1, sizeof(*files));
	bool ok = files != NULL;
	size_t file_count = 0;
	unsigned index = 0;
	bool open = false;

	check->matches = true;
	for (struct manifest_item item; ok && check->matches && manifest_next(&items, &item);
	     index++) {
		struct known *known = known_in_row(check, index);

		if (known->state == COMPLETE) {
			check->matches = agrees(&item, &known->fact);
			if (item.kind == ITEM_FILE)
				files[file_count++] =
					(struct sighting){ &known->fact, index, item.twin };
		} else {
			if (item.base == BASE_TOOLKIT || check->is_at_once || !open)
				ok = add_to_errand(item.base == BASE_TOOLKIT ? &check->for_toolkit
									     : &check->for_client,
						   known);
			open = true;
		}
	}
	if (ok && check->matches && !open)
		check->matches = !items.size && same_twins(files, file_count);
	if (!check->matches)
		check->for_client.count = check->for_toolkit.count = 0;
	free(files);
	return ok;
}

/* All that a round computes. It may run on another thread. */
static void weigh(struct chore *chore)
{
	struct check *check = CONTAINER(chore, struct check, weighing);

	check->fault = take_findings(check, check->user);
	check->has_memory =
		check->fault || ((check->row.size || fill_row(check)) && compare(check));
}

static bool has_errands(const struct check *check)
{
	return check->for_client.count || check->for_toolkit.count;
}

/* In a parallel build the loop would be the limit, so then other threads do the weighing. */
static enum progress run_rounds(struct check *check, struct context *context)
{
	do {
		if (check->weighing.state == CHORE_NEW)
			AWAIT(run_errands(check, context));
		AWAIT(chore_run(&check->weighing, &context->task,
				checks_in_hand > 1 ? check->items.size * 4 : check->items.size / 8,
				weigh));
		check->weighing = (struct chore){ 0 };
		AWAIT(end_round(check, check->fault, &context->error));
		if (!check->has_memory)
			return FAIL_NO_MEMORY(&context->error);
	} while (has_errands(check));
	return DONE;
}

static void put_down(struct check *check)
{
	checks_in_hand -= check->items.data != NULL;
	check->items = (struct bytes){ 0 };
	text_truncate(&check->row, 0);
}

/* False if it cannot hold, whatever the files are. */
static bool pick_up(struct check *check, struct context *context, struct bytes encoded, bool is_own)
{
	struct manifest manifest;

	if (!manifest_open(encoded, &manifest))
		return false;

	const struct digest folders = folders_digest(check->folders, manifest.pinned);

	if (!digest_equal(&folders, &manifest.folders)) {
		check->folders_differed = true;
		return false;
	}
	checks_in_hand++;
	check->items = manifest.items;
	check->user = context->peer->user;
	check->is_at_once = is_own || check->asks_at_once;
	if (check->is_at_once && !check->known.first)
		ask_ahead(check, context);
	return true;
}

enum progress check_manifest(struct check *check, struct context *context, struct bytes encoded,
			     bool is_own, bool *matches)
{
	*matches = false;
	if (!check->items.data && !pick_up(check, context, encoded, is_own))
		return DONE;
	AWAIT(run_rounds(check, context));
	*matches = check->matches;
	if (!check->matches && !check->differences.size)
		note_differences(check, check->items);
	put_down(check);
	return DONE;
}

struct known *check_want(struct check *check, struct bytes path)
{
	return knowledge_of(&check->known, BASE_NONE, bytes_of(""), path);
}

enum progress check_gather(struct check *check, struct context *context)
{
	do {
		AWAIT(run_errands(check, context));
		AWAIT(end_round(check, take_findings(check, context->peer->user), &context->error));
		for (struct known *known = check->known.first; known; known = known->hh.next)
			if (known->state != COMPLETE && !add_to_errand(&check->for_client, known))
				return FAIL_NO_MEMORY(&context->error);
	} while (has_errands(check));
	return DONE;
}

void check_hash(const struct check *check, struct hasher *hasher)
{
	const struct digest folders =
		folders_digest(check->folders, check->folders_differed ? ALL_PINS : 0);

	hasher_add(hasher, "folders", digest_bytes(&folders));
	knowledge_hash(&check->known, check->folders, hasher);
}

void check_fini(struct check *check)
{
	put_down(check);
	knowledge_fini(&check->known);
	question_fini(&check->question);
	free(check->for_client.paths);
	free(check->for_toolkit.paths);
	text_fini(&check->differences);
	text_fini(&check->row);
}
