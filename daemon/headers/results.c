#include "daemon/headers/results.h"

#include <endian.h>

#include "daemon/counters.h"

constexpr int MAX_RECORDS = 32;

static size_t records_of(const struct results *results, struct result_record *records)
{
	const struct bytes list = results->list.parts[PART_OUTPUT];
	size_t count = list.size / sizeof(*records) < MAX_RECORDS ? list.size / sizeof(*records)
								  : MAX_RECORDS;

	if (count)
		memcpy(records, list.data, count * sizeof(*records));
	return count;
}

/* Others add to the list while this request waits. */
static bool refresh_list(struct results *results)
{
	const struct entry *list = results->is_remote ? nullptr : cache_find(&results->key);

	if (list) {
		entry_fini(&results->list);
		results->list = entry_ref(list);
	}
	return list != nullptr;
}

/* Puts a record first. Of the failures only the latest stays, and never on disk. */
static void put_first(struct results *results, struct result_record first)
{
	struct result_record records[MAX_RECORDS + 1] = { first };
	size_t kept = 1;
	struct entry list;

	refresh_list(results);

	const size_t count = records_of(results, records + 1);

	if (count && memcmp(&records[1], &first, sizeof(first)) == 0 && !first.failed)
		return;
	for (size_t i = 1; i <= count && kept < MAX_RECORDS; i++)
		if (!records[i].failed && memcmp(&records[i], &first, sizeof(first)) != 0)
			records[kept++] = records[i];

	struct blob *encoded = entry_encode(&(struct entry){
		.ok = true,
		.parts[PART_OUTPUT] = { (const char *)records, kept * sizeof(first) } });

	if (encoded && entry_decode(encoded, &list)) {
		cache_put(&results->key, &list, first.failed ? KEEP_MINUTE : KEEP_ALWAYS);
		entry_fini(&list);
	}
	blob_unref(encoded);
}

struct digest results_manifest_digest(const struct entry *entry)
{
	return digest_of(entry->parts[PART_MANIFEST]);
}

static struct digest key_of(const struct digest *source, const struct digest *manifest)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, "source", digest_bytes(source));
	hasher_add(&hasher, "manifest", digest_bytes(manifest));
	return hasher_finish(&hasher);
}

void results_share(const struct digest *source, uid_t user, const struct entry *entry,
		   const struct digest *manifest)
{
	if (!farm_may_write())
		return;

	const struct result_record record = { htole32(user), 0, key_of(source, manifest) };

	farm_put(&(struct farm_key){ FARM_ENTRY, record.key }, entry, false);
	farm_add_to_set(source, (struct bytes){ (const char *)&record, sizeof(record) },
			MAX_RECORDS);
}

struct digest results_add(struct results *results, uid_t user, const struct entry *entry,
			  const struct digest *manifest, enum keep keep)
{
	const struct digest key = key_of(&results->key, manifest);

	if (keep == KEEP_NEVER)
		return key;
	if (!cache_find(&key))
		cache_put(&key, entry, keep);
	put_first(results, (struct result_record){ htole32(user), htole32(!entry->ok), key });
	return key;
}

static bool was_tried(const struct results *results, const struct digest *key)
{
	for (size_t at = 0; at < results->tried.size; at += sizeof(*key))
		if (memcmp(results->tried.data + at, key, sizeof(*key)) == 0)
			return true;
	return results->tried.failed;
}

/* The user's own come first: they are the likeliest, and the cheapest to check. */
static bool choose_record(struct results *results, uid_t user)
{
	struct result_record records[MAX_RECORDS];

	refresh_list(results);

	const size_t count = records_of(results, records);

	for (size_t i = 0; i < 2 * count; i++) {
		const struct result_record *record = &records[i % count];

		if ((i >= count || le32toh(record->user) == user) &&
		    !was_tried(results, &record->key)) {
			results->record = *record;
			results->is_late = i >= MAX_RECORDS / 4;
			text_add_bytes(&results->tried, digest_bytes(&record->key));
			return true;
		}
	}
	return false;
}

/* The list is not sealed. A result's key shows whether it belongs to this source. */
static enum progress fetch_remote(struct results *results, const struct digest *key,
				  struct task *task, struct entry *out)
{
	const bool is_list = out == &results->list;

	if (!results->fetch)
		results->fetch = is_list ? farm_get_set(key, sizeof(struct result_record), task)
					 : farm_get(&(struct farm_key){ FARM_ENTRY, *key }, task);
	if (!results->fetch->done)
		return WAITING;

	const struct farm_op *op = results->fetch;

	if (op->members) {
		*out = (struct entry){ blob_ref(op->members),
				       .parts[PART_OUTPUT] = blob_bytes(op->members) };
	} else if (op->entry.blob) {
		results->manifest = results_manifest_digest(&op->entry);

		const struct digest own = key_of(&results->key, &results->manifest);

		if (digest_equal(&own, key))
			*out = entry_ref(&op->entry);
		counters.farm_rejected += !out->blob;
	}
	farm_release(results->fetch);
	results->fetch = nullptr;
	return DONE;
}

static enum progress fetch(struct results *results, const struct digest *key, struct task *task,
			   struct entry *out, bool *from_disk)
{
	if (results->is_remote)
		return fetch_remote(results, key, task, out);

	const struct entry *entry = results->read ? nullptr : cache_find(key);

	*from_disk = !entry;
	if (!entry)
		return cache_read(key, task, &results->read, out);
	*out = entry_ref(entry);
	return DONE;
}

enum progress results_load(struct results *results, struct task *task)
{
	if (!results->list_read)
		AWAIT(fetch(results, &results->key, task, &results->list,
			    &results->list_from_disk));
	results->list_read = true;
	return DONE;
}

enum progress results_find(struct results *results, struct check *check, struct context *context,
			   struct ticket *found)
{
	const uid_t user = context->peer->user;
	bool matches = false;

	AWAIT(results_load(results, &context->task));
	while (!matches) {
		if (!results->choosing && !(results->choosing = choose_record(results, user)))
			return DONE;
		if (!results->candidate.blob)
			AWAIT(fetch(results, &results->record.key, &context->task,
				    &results->candidate, &results->candidate_from_disk));
		AWAIT(check_manifest(check, context, results->candidate.parts[PART_MANIFEST],
				     results->is_vouched_for ||
					     le32toh(results->record.user) == user,
				     &matches));
		results->choosing = false;
		if (!matches)
			entry_fini(&results->candidate);
	}
	*found =
		(struct ticket){ .state = TICKET_DONE,
				 .key = results->record.key,
				 .entry = entry_ref(&results->candidate),
				 .origin = results->candidate_from_disk ? FROM_DISK : FROM_MEMORY };
	if (!results->is_remote && !results->is_vouched_for && !results->record.failed &&
	    (results->is_late || le32toh(results->record.user) != user))
		put_first(results, (struct result_record){ htole32(user), 0, results->record.key });
	return DONE;
}

void results_fini(struct results *results)
{
	store_release(results->read);
	farm_release(results->fetch);
	entry_fini(&results->list);
	entry_fini(&results->candidate);
	text_fini(&results->tried);
}
