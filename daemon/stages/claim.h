/*
 * A client-run job. The daemon finds its result, or lets one of those who want it run their own
 * tool, in a slot of the pool, and stores what that one publishes. Results lie under their
 * publisher's id.
 */
#pragma once

#include "daemon/headers/lookup.h"

/* Starts as {}, and then gets its tool, key and lease. */
struct claim {
	const char *tool;
	struct digest key;
	uint64_t lease_ms;

	struct context *context;
	struct lookup lookup;
	struct question run;
	struct check published;
	struct stamp *stamps; /* of `published`, as the client gave them */
	bool is_sound;        /* for others, and for later */
	struct chore encoding;
	struct text manifest, index;
	struct blob *encoded;
};

/* Done when `lookup.result` is. */
enum progress claim_advance(struct claim *claim, struct context *context);
void claim_fini(struct claim *claim);
