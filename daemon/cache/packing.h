/*
 * An entry as it rests: compressed, under a checksum that also binds it to its key.
 *
 *   packed := sha256(key, frame):32 zstd-frame
 */
#pragma once

#include <zstd.h>

#include "protocol/digest.h"

/* Starts as {}. One thread at a time. */
struct packer {
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	uint64_t most; /* that it unpacks, if that is less than any entry may have */
};

void packer_fini(struct packer *packer);

/* Null when out of memory. */
struct blob *packer_pack(struct packer *packer, const struct digest *key, struct bytes value);

/* False if `packed` is damaged. Otherwise sets `*out`, which is null when out of memory. */
bool packer_unpack(struct packer *packer, const struct digest *key, struct bytes packed,
		   struct blob **out);
