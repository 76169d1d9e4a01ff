/*
 * A result of one stage. The worker encodes it, and memory, SQLite and replies all use those same
 * bytes.
 *
 *   entry := ok:u32 count:u32 spent-ms:u64 sha256-of-output:32 size:u64{count} part{count}
 *
 * Numbers are little-endian. The parts come in the order of `enum entry_part`; those past `count`
 * are empty.
 */
#pragma once

#include "protocol/digest.h"

enum entry_part {
	PART_OUTPUT,
	PART_LOG,
	PART_VERBOSE_LOG,
	PART_FIELDS, /* JSON about the output, in the form in which it goes into a reply */
	PART_MANIFEST,
	PART_INDEX, /* if the output is several in a row: a JSON object of their names and sizes */
	PART_COUNT,
};

/* A view of an encoded entry. Copy one with entry_ref(). Empty while `blob` is null. */
struct entry {
	struct blob *blob;
	bool ok;           /* false: the input does not compile or load */
	uint64_t spent_ms; /* on making it */
	struct digest output_digest;
	struct bytes parts[PART_COUNT];
};

/* A source's list is an entry whose output is these in a row. */
struct result_record {
	uint32_t user, failed; /* little-endian */
	struct digest key;
};

/* How long a result stays true. */
enum keep {
	KEEP_NEVER,
	KEEP_MINUTE,
	KEEP_ALWAYS
};

/* Encodes `ok` and the parts. Null when out of memory. */
struct blob *entry_encode(const struct entry *entry);

/* Takes a reference of its own to `blob`. False if that is not an entry. */
bool entry_decode(struct blob *blob, struct entry *out);
struct entry entry_ref(const struct entry *entry);
void entry_fini(struct entry *entry);

static inline struct slice entry_slice(const struct entry *entry, enum entry_part part)
{
	return (struct slice){ entry->blob, entry->parts[part] };
}
