/*
 * A file of cache entries, which is written and read as a stream.
 *
 *   bundle := "jitd bundle 1\n" record* end
 *   record := about-size:u64 packed-size:u64 key:32 checksum:32 about packed       (little-endian)
 *   end    := 0:u64 count-of-records:u64 zero:64
 *
 * `about` is JSON, `packed` is the entry as the store has it under `key`, and the checksum is
 * SHA-256 of the key, `about` and `packed`.
 */
#pragma once

#include <stdio.h>

#include "protocol/digest.h"
#include "protocol/error.h"

struct bundle_record {
	struct digest key;
	struct bytes about, packed;
	uint64_t packed_at; /* in the file */
};

/* Starts as { FILE }. */
struct bundle {
	FILE *file;
	uint64_t count, offset;
	struct blob *last;
};

/* These leave errors to the caller's ferror(). */
void bundle_write_start(struct bundle *bundle);
void bundle_write(struct bundle *bundle, const struct bundle_record *record);
void bundle_write_end(struct bundle *bundle);

/*
 * 1: a record, valid until the next call. 0: the end. An error names the place. With `skims`,
 * `packed` is passed over and has only its size, and the checksum is not checked.
 */
int bundle_read(struct bundle *bundle, bool skims, struct bundle_record *out, struct error *err);
void bundle_fini(struct bundle *bundle);
