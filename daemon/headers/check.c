#include "daemon/headers/check.h"

#include <assert.h>

#include "daemon/headers/twins.h"

static size_t checks_in_hand;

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

static void note_differences(struct check *check)
{
	struct bytes items = check->items;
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
	bool ok = files != nullptr;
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
				ok = errand_add(item.base == BASE_TOOLKIT
							? &check->errands.for_toolkit
							: &check->errands.for_client,
						known);
			open = true;
		}
	}
	if (ok && check->matches && !open)
		check->matches = !items.size && same_twins(files, file_count);
	if (!check->matches)
		check->errands.for_client.count = check->errands.for_toolkit.count = 0;
	free(files);
	return ok;
}

/* All that a round computes. It may run on another thread. */
static void weigh(struct chore *chore)
{
	struct check *check = CONTAINER(chore, struct check, weighing);

	check->fault = errands_take_findings(&check->errands, check->user);
	check->has_memory =
		check->fault || ((check->row.size || fill_row(check)) && compare(check));
}

/* In a parallel build the loop would be the limit, so then other threads do the weighing. */
static enum progress run_rounds(struct check *check, struct context *context)
{
	do {
		if (check->weighing.state == CHORE_NEW)
			AWAIT(errands_run(&check->errands, context, checks_in_hand <= 1));
		AWAIT(chore_run(&check->weighing, &context->task,
				checks_in_hand > 1 ? check->items.size * 4 : check->items.size / 8,
				weigh));
		check->weighing = (struct chore){};
		AWAIT(errands_end_round(&check->errands, check->fault, &context->error));
		if (!check->has_memory)
			return FAIL_NO_MEMORY(&context->error);
	} while (errands_are_planned(&check->errands));
	return DONE;
}

static void put_down(struct check *check)
{
	checks_in_hand -= check->items.data != nullptr;
	check->items = (struct bytes){};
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
	/* With nothing known, the client can look at all its paths while they are listed here. */
	if (check->is_at_once && !check->known.first)
		errands_ask_ahead(&check->errands, context, check->folders, check->items);
	return true;
}

enum progress check_manifest(struct check *check, struct context *context, struct bytes encoded,
			     bool is_own, bool *matches)
{
	*matches = false;
	if (!check->items.data && !pick_up(check, context, encoded, is_own))
		return DONE;
	assert(check->items.data + check->items.size == encoded.data + encoded.size);
	AWAIT(run_rounds(check, context));
	*matches = check->matches;
	if (!check->matches && !check->differences.size)
		note_differences(check);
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
		AWAIT(errands_run(&check->errands, context, checks_in_hand <= 1));
		AWAIT(errands_end_round(&check->errands,
					errands_take_findings(&check->errands, context->peer->user),
					&context->error));
		for (struct known *known = check->known.first; known; known = known->hh.next)
			if (known->state != COMPLETE &&
			    !errand_add(&check->errands.for_client, known))
				return FAIL_NO_MEMORY(&context->error);
	} while (errands_are_planned(&check->errands));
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
	errands_fini(&check->errands);
	text_fini(&check->differences);
	text_fini(&check->row);
}
