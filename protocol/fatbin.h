/* Reads the directory of a fatbin. */
#pragma once

#include <stdint.h>

#include "protocol/arch.h"

struct fatbin_entry {
	enum {
		FATBIN_PTX = 1,
		FATBIN_CUBIN = 2
	} kind; /* there are others */
	enum {
		FATBIN_PLAIN,
		FATBIN_LZ4,
		FATBIN_ZSTD
	} compression;
	struct arch arch;
	struct bytes stored;
	uint64_t size; /* when it is not compressed */
};

bool is_fatbin(struct bytes bytes);

/* The size that a fatbin claims, for one that comes without a length. */
size_t fatbin_claimed_size(const void *fatbin);

/* False unless the fatbin and each of its entries is whole. */
bool fatbin_open(struct bytes fatbin, struct bytes *entries);

/* Cuts the next entry off `entries`. */
bool fatbin_next(struct bytes *entries, struct fatbin_entry *out);

/* A cubin for just this target; else the newest PTX or cubin that serves it, as preferred. */
bool fatbin_choose(struct bytes entries, struct arch target, bool prefer_cubin,
		   struct fatbin_entry *out);
