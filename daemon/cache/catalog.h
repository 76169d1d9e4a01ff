/*
 * The store as people look at it: who has used which entry, and what for. These run on the store's
 * thread, and each does a bounded part of the work, so that hits are served in between.
 */
#pragma once

#include "daemon/cache/store.h"

/* Why an entry is only its user's. */
enum privacy {
	NOT_PRIVATE,
	PRIVATE_RUN,
	PRIVATE_IMPORT
};

/* Notes that `user` has used `key`. `blob` is the description, and `size` the privacy. */
store_call catalog_note;
/* Appends the next keys after `key` to `text`, in order. That fails if any may be missing. */
store_call catalog_keys;
/* The rest read `params`, and append members to `text`. `user` is the caller. */
/* With `contents`, `blob` gets the packed entries in a row. */
store_call catalog_list;
/* The user's descriptions from before the time `size`, with the name or the source of `params`. */
store_call catalog_find_alike;
/* These put the keys that went into `blob`. */
store_call catalog_remove, catalog_collect, catalog_verify;
