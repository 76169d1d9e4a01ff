#include "daemon/headers/check.h"

#include "daemon/cache/memo.h"
#include "daemon/headers/twins.h"
#include "protocol/facts.h"

#define TOOLKIT_USER ((uid_t)-1)

enum {
	LOOK_US = 1500, /* about how long a client takes to look at its files */
	LARGE_FILE = 256 << 10
};

static void write_path(const struct check *check, const struct manifest_item *item,
		       struct text *path)
{
	text_truncate(path, 0);
	text_add_bytes(path, folders_prefix(check->folders, item->base));
	text_add_bytes(path, item->path);
}

static struct known *known_for(struct check *check, const struct manifest_item *item,
			       struct text *path)
{
	struct known *known;

	write_path(check, item, path);
	if (path->failed)
		return NULL;
	HASH_FIND(hh, check->known, text_string(path), path->size, known);
	if (!known && (known = calloc(1, sizeof(*known) + path->size + 1))) {
		known->base = item->base;
		memcpy(known->path, text_string(path), path->size);
		HASH_ADD(hh, check->known, path, path->size, known);
	}
	return known;
}

/* A stamp that was seen before stands for its digest. */
void check_absorb(struct known *known, uid_t user)
{
	struct fact *fact = &known->fact;
	const struct bytes stamp = { (const char *)&fact->stamp, sizeof(fact->stamp) };

	if (fact->kind == FACT_FILE && fact->stamp.ctime && fact->has_digest)
		memo_put(user, stamp, &fact->digest, fact->stamp.size >= LARGE_FILE);
	else if (fact->kind == FACT_FILE && fact->stamp.ctime)
		fact->has_digest = memo_get(user, stamp, &fact->digest);
	known->state = fact->kind != FACT_FILE || fact->has_digest ? COMPLETE : STAMPED;
}

static void look_at_toolkit(struct chore *chore)
{
	const struct errand *errand = &CONTAINER(chore, struct check, chore)->for_toolkit;

	struct looker looker = { 0 };

	for (size_t i = 0; i < errand->count; i++)
		errand->paths[i]->fact =
			looker_fact_of(&looker, errand->paths[i]->path, errand->for_digests);
	looker_fini(&looker);
}

/* Frees `paths`, which are the items of a JSON array. */
static void ask_client(struct check *check, struct context *context, struct text *paths)
{
	struct text members = { .failed = paths->failed };

	text_add_bool_member(&members, "digests", check->for_client.for_digests);
	text_add(&members, ",\"paths\":[");
	text_add_bytes(&members, text_bytes(paths));
	text_add(&members, "]");
	question_ask(&check->question, context, "files", &members);
	loop_stay_awake(LOOK_US);
	text_fini(&members);
	text_fini(paths);
}

static void ask_for_errand(struct check *check, struct context *context)
{
	struct text paths = { 0 };

	for (size_t i = 0; i < check->for_client.count; i++) {
		text_add_comma(&paths);
		text_add_json(&paths, bytes_of(check->for_client.paths[i]->path));
	}
	ask_client(check, context, &paths);
}

/* With nothing known, the errand will be every path of the client's. It looks while that is
 * planned. */
static void ask_ahead(struct check *check, struct context *context, struct bytes items)
{
	struct text paths = { 0 };
	struct text path = { 0 };

	for (struct manifest_item item; manifest_next(&items, &item);) {
		if (item.base == BASE_TOOLKIT)
			continue;
		write_path(check, &item, &path);
		text_add_comma(&paths);
		text_add_json(&paths, text_bytes(&path));
	}
	paths.failed |= path.failed;
	text_fini(&path);
	if (paths.size || paths.failed)
		ask_client(check, context, &paths);
}

static int take_answer(struct check *check, struct context *context)
{
	const struct errand *errand = &check->for_client;
	struct span_walk walk = span_walk(check->question.answer->result, '[');

	for (size_t i = 0; i < errand->count; i++) {
		struct bytes item;

		if (!span_next(&walk, NULL, &item) || !fact_parse(item, &errand->paths[i]->fact))
			return FAIL(&context->error, JITD_INVALID,
				    "the answer to 'files' must have an item for each path");
		check_absorb(errand->paths[i], context->peer->user);
		if (errand->for_digests && errand->paths[i]->state != COMPLETE)
			return FAIL(&context->error, JITD_INVALID,
				    "the answer to 'files' lacks a digest");
	}
	return 0;
}

/* The client and the daemon look at their files at the same time. */
static enum progress run_errands(struct check *check, struct context *context)
{
	struct errand *toolkit = &check->for_toolkit;

	if (check->for_client.count && !check->question.id)
		ask_for_errand(check, context);
	if (toolkit->count) {
		AWAIT(chore_run(&check->chore, &context->task,
				toolkit->for_digests ? SIZE_MAX : toolkit->count * 2048,
				look_at_toolkit));
		for (size_t i = 0; i < toolkit->count; i++)
			check_absorb(toolkit->paths[i], TOOLKIT_USER);
		check->chore = (struct chore){ 0 };
		toolkit->count = 0;
	}
	if (check->for_client.count) {
		AWAIT(question_await(&check->question, &context->error));
		AWAIT(take_answer(check, context));
		question_fini(&check->question);
		check->for_client.count = 0;
	}
	return DONE;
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
static bool fill_row(struct check *check, struct bytes items)
{
	struct text path = { 0 };

	for (struct manifest_item item; !check->row.failed && manifest_next(&items, &item);) {
		struct known *known = known_for(check, &item, &path);

		text_add_bytes(&check->row, (struct bytes){ (const char *)&known, sizeof(void *) });
		check->row.failed |= !known;
	}
	text_fini(&path);
	return !check->row.failed;
}

/* Compares what is known, and plans errands for the rest. False when out of memory. */
static bool compare(struct check *check, struct bytes items, bool at_once, bool *matches)
{
	/* No item for a file is smaller than its digest. */
	struct sighting *files = calloc(items.size / sizeof(struct digest) + 1, sizeof(*files));
	bool ok = files != NULL;
	size_t file_count = 0;
	unsigned index = 0;
	bool open = false;

	*matches = true;
	for (struct manifest_item item; ok && *matches && manifest_next(&items, &item); index++) {
		struct known *known = known_in_row(check, index);

		if (known->state == COMPLETE) {
			*matches = agrees(&item, &known->fact);
			if (item.kind == ITEM_FILE)
				files[file_count++] =
					(struct sighting){ &known->fact, index, item.twin };
		} else {
			if (item.base == BASE_TOOLKIT || at_once || !open)
				ok = add_to_errand(item.base == BASE_TOOLKIT ? &check->for_toolkit
									     : &check->for_client,
						   known);
			open = true;
		}
	}
	if (ok && *matches && !open)
		*matches = !items.size && same_twins(files, file_count);
	if (!*matches)
		check->for_client.count = check->for_toolkit.count = 0;
	free(files);
	return ok;
}

enum progress check_manifest(struct check *check, struct context *context, struct bytes encoded,
			     bool is_own, bool *matches)
{
	const bool at_once = is_own || check->asks_at_once;
	struct manifest manifest;

	*matches = false;
	if (!manifest_open(encoded, &manifest))
		return DONE;

	const struct digest folders = folders_digest(check->folders, manifest.pinned);

	if (!digest_equal(&folders, &manifest.folders)) {
		check->folders_differed = true;
		return DONE;
	}
	if (!check->known && at_once)
		ask_ahead(check, context, manifest.items);
	if (!check->row.size && !fill_row(check, manifest.items))
		return FAIL_NO_MEMORY(&context->error);
	do {
		AWAIT(run_errands(check, context));
		if (!compare(check, manifest.items, at_once, matches))
			return FAIL_NO_MEMORY(&context->error);
	} while (check->for_client.count || check->for_toolkit.count);
	if (!*matches && !check->differences.size)
		note_differences(check, manifest.items);
	text_truncate(&check->row, 0);
	return DONE;
}

struct known *check_want(struct check *check, struct bytes path)
{
	struct text scratch = { 0 };
	struct known *known = known_for(
		check, &(struct manifest_item){ .base = BASE_NONE, .path = path }, &scratch);

	text_fini(&scratch);
	return known;
}

enum progress check_gather(struct check *check, struct context *context)
{
	do {
		AWAIT(run_errands(check, context));
		for (struct known *known = check->known; known; known = known->hh.next)
			if (known->state != COMPLETE && !add_to_errand(&check->for_client, known))
				return FAIL_NO_MEMORY(&context->error);
	} while (check->for_client.count);
	return DONE;
}

static int by_folder(const struct known *a, const struct known *b)
{
	const struct bytes first = path_folder(a->path);
	const struct bytes second = path_folder(b->path);

	return first.size == second.size  ? strcmp(a->path, b->path)
	       : first.size < second.size ? -1
					  : 1;
}

void check_write_manifest(struct check *check, struct text *out)
{
	/* A client looks at the files of one folder more quickly in a row. */
	HASH_SORT(check->known, by_folder);
	const size_t count = HASH_COUNT(check->known);
	struct sighting *files = calloc(count + 1, sizeof(*files));
	unsigned *twins = calloc(count + 1, sizeof(*twins));
	size_t file_count = 0;
	unsigned index = 0;

	out->failed |= !files || !twins;
	for (const struct known *at = files && twins ? check->known : NULL; at;
	     at = at->hh.next, index++)
		if (at->fact.kind == FACT_FILE)
			files[file_count++] = (struct sighting){ &at->fact, index };
	twins_find(files, file_count);
	for (size_t i = 0; i < file_count; i++)
		twins[files[i].index] = files[i].first;
	manifest_begin(out, check->folders, 0);
	index = 0;
	for (const struct known *at = twins ? check->known : NULL; at; at = at->hh.next)
		manifest_add(out,
			     &(struct manifest_item){ at->fact.kind == FACT_FILE     ? ITEM_FILE
						      : at->fact.kind == FACT_FOLDER ? ITEM_FOLDER
										     : ITEM_NOTHING,
						      BASE_NONE, bytes_of(at->path), twins[index++],
						      at->fact.digest });
	free(files);
	free(twins);
}

void check_hash(const struct check *check, struct hasher *hasher)
{
	const struct digest folders =
		folders_digest(check->folders, check->folders_differed ? ALL_PINS : 0);

	hasher_add(hasher, "folders", digest_bytes(&folders));
	for (const struct known *known = check->known; known; known = known->hh.next) {
		if (known->state != COMPLETE)
			continue;
		hasher_add(
			hasher, "path",
			bytes_of(known->path + folders_prefix(check->folders, known->base).size));
		hasher_add(hasher, known->fact.kind == FACT_FOLDER ? "folder" : "file",
			   digest_bytes(&known->fact.digest));
	}
}

void check_fini(struct check *check)
{
	struct known *known = check->known;

	HASH_CLEAR(hh, check->known);
	for (struct known *next; known; known = next) {
		next = known->hh.next;
		free(known);
	}
	question_fini(&check->question);
	free(check->for_client.paths);
	text_fini(&check->differences);
	text_fini(&check->row);
	free(check->for_toolkit.paths);
}
