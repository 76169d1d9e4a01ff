/* Checks manifests against the files as they are now: the client's, and the toolkit's. */
#pragma once

#include "daemon/cache/manifest.h"
#include "daemon/headers/errands.h"

/* Serves one request, and asks about each path once. Starts as { .folders = FOLDERS }. */
struct check {
	const struct folders *folders;
	struct knowledge known;
	bool folders_differed;
	struct text differences; /* from the first manifest that had some: paths and words, as JSON
				    members */
	bool asks_at_once;       /* even about another user's manifest, since that user shares it */

	struct errands errands;

	/* The manifest in hand. */
	struct bytes items;
	struct text row; /* a `struct known *` for each item */
	uid_t user;
	bool is_at_once;
	struct chore weighing; /* gives the rest */
	const char *fault;
	bool has_memory, matches;
};

/*
 * Call it with the same manifest until it is done. One that is not the user's own is asked in
 * order, so that it names no path that the caller's own compile would not have reached.
 */
enum progress check_manifest(struct check *check, struct context *context, struct bytes encoded,
			     bool is_own, bool *matches);

/* Adds a path of the client's to `known`. Null when out of memory. */
struct known *check_want(struct check *check, struct bytes path);

/* Done when all that is known is complete. */
enum progress check_gather(struct check *check, struct context *context);

/* Hashes all that was learned, which tells this caller from one with other files. */
void check_hash(const struct check *check, struct hasher *hasher);
void check_fini(struct check *check);
