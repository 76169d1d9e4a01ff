/*
 * All that a compile learned about files, in the order in which it asked.
 *
 *   manifest := pins:u64 digest-of-pinned-folders:32 item*                     (little-endian)
 *   item     := kind:u16 base:u16 twin:u32 size:u32 sha256:32? path{size}      (sha256 for a file)
 */
#pragma once

#include "protocol/folders.h"

struct manifest_item {
	enum {
		ITEM_NO_FILE,
		ITEM_NO_FOLDER,
		ITEM_FILE,
		ITEM_FOLDER,
		ITEM_NOTHING
	} kind;
	unsigned base;
	struct bytes path; /* after the base */
	unsigned twin;     /* the first item that is the same file, which #pragma once depends on */
	struct digest digest;
};

struct manifest {
	pins pinned;
	struct digest folders;
	struct bytes items;
};

void manifest_begin(struct text *out, const struct folders *folders, pins pinned);
void manifest_add(struct text *out, const struct manifest_item *item);

bool manifest_open(struct bytes encoded, struct manifest *out);

/* Cuts the next item off `items`. */
bool manifest_next(struct bytes *items, struct manifest_item *out);
