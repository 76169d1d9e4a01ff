/*
 * Sets of warm headers: NVRTC's precompiled headers. NVRTC would use one whatever has changed, so
 * each has a manifest. They hold addresses, and so last only as long as the workers' parent.
 */
#pragma once

#include "daemon/headers/relay.h"
#include "protocol/places.h"
#include "protocol/stamp.h"

struct warm {
	struct task task;
	enum {
		SEEN_ONCE,
		MAKING,
		READY,
		IMPOSSIBLE
	} state;
	struct digest key;
	struct blob *prefix;
	uid_t user;
	uint64_t serial, created_at;
	uint64_t readied; /* its place among those that became ready */
	bool used;
	struct run run;          /* has the entry in the end */
	struct relay *relay;     /* of the request that began it, while that lasts */
	struct answers *answers; /* afterwards */
	uint64_t request_ms;     /* how long that request took; until then 0 */
	struct stamp stamp;
	struct warm *prev, *next;
};

extern struct warm *warm_sets; /* the least recently used first */
extern uint64_t warm_readied;  /* how many have become ready */

/* Empties the folder, which is within the cache's. */
void warm_start(const char *cache_folder);
void warm_stop(void);

/* A user's own folder for them, which is made if need be. Valid until the next call. */
const char *warm_folder(uid_t user);
struct path warm_path(const struct warm *warm);

/* Takes over `prefix`. */
struct warm *warm_add(const struct digest *key, struct blob *prefix, uid_t user);
/* Null for 0, or if it has gone. */
struct warm *warm_find(uint64_t serial);
/* Lets go of all but the record that it was tried. */
void warm_empty(struct warm *warm);
void warm_drop(struct warm *warm);

uint64_t warm_max_size(void);
void warm_make_room(void);

/* Appends the members `ready`, `making` and `bytes`. */
void warm_write_status(struct text *out);
