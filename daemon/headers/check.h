/* Checks manifests against the files as they are now: the client's, and the toolkit's. */
#pragma once

#include "daemon/cache/manifest.h"
#include "daemon/context.h"
#include "protocol/facts.h"

/* What has been learned about a path. */
struct known {
	enum {
		UNASKED,
		STAMPED,
		COMPLETE
	} state;
	unsigned base;
	struct fact fact;
	UT_hash_handle hh;
	char path[];
};

struct errand {
	struct known **paths;
	size_t count;
	bool for_digests;
};

/* Serves one request, and asks about each path once. Starts as { .folders = FOLDERS }. */
struct check {
	const struct folders *folders;
	struct known *known;
	bool folders_differed;
	struct text differences; /* from the first manifest that had some: paths and words, as JSON
				    members */
	bool asks_at_once;       /* even about another user's manifest, since that user shares it */

	struct text row; /* a `struct known *` for each item of the manifest in hand */
	struct errand for_client, for_toolkit;
	struct question question;
	struct chore chore;
};

/*
 * Call it with the same manifest until it is done. One that is not the user's own is asked in
 * order, so that it names no path that the caller's own compile would not have reached.
 */
enum progress check_manifest(struct check *check, struct context *context, struct bytes encoded,
			     bool is_own, bool *matches);

/* Adds a path of the client's to `known`. NULL when out of memory. */
struct known *check_want(struct check *check, struct bytes path);
/* Takes what a client has said about a path. */
void check_absorb(struct known *known, uid_t user);
/* Done when all that is known is complete. */
enum progress check_gather(struct check *check, struct context *context);
/* Appends a manifest of all that is known. */
void check_write_manifest(struct check *check, struct text *out);
/* Hashes all that was learned, which tells this caller from one with other files. */
void check_hash(const struct check *check, struct hasher *hasher);
void check_fini(struct check *check);
