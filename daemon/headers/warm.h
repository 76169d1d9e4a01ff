/*
 * Warm headers: NVRTC's precompiled headers, made in the background after a compile that would have
 * gained from them. NVRTC would use one whatever has changed, so each has a manifest that is
 * checked like any other. They hold addresses, and so last only as long as the workers' parent.
 */
#pragma once

#include "daemon/headers/check.h"
#include "daemon/headers/relay.h"

/* A request's search for warm headers. Starts as { .key = KEY }. */
struct warm_choice {
	struct digest key;
	uint64_t serial;  /* of the candidate; at first 0 */
	uint64_t readied; /* how many sets had become ready when it began */
	struct entry entry;
	bool chosen;
};

/* Empties the folder, which is within the cache's. */
void warm_start(const char *cache_folder);
void warm_stop(void);

/* A user's own folder for them, which is made if need be. Valid until the next call. */
const char *warm_folder(uid_t user);

enum progress warm_choose(struct warm_choice *choice, struct check *check, struct context *context);

/* Tells the worker of the chosen ones, if there are any. */
void warm_add_to_work(const struct warm_choice *choice, struct work *work);

/* The chosen ones did not work. */
void warm_discard(const struct warm_choice *choice);

/* Whether to make some now, for a request that has found none. */
bool warm_is_due(const struct warm_choice *choice, uid_t user);

/* Makes them. Takes over the work, whose source is the prefix, and the client's answers. */
void warm_make(const struct digest *key, struct work *work, struct answers *answers);

/* Appends the members `ready`, `making` and `bytes`. */
void warm_write_status(struct text *out);
