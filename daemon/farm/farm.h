/*
 * What hosts share through the server. Each name is "jitd:1:", a letter, ":" and a key in hex:
 *
 *   v  an entry, sealed             r  the same for a run whose key has no entry; it expires
 *   l  the lease on such a run      m  a sorted set of the results that one source has had
 *
 * Whatever goes wrong is a miss. Without a farm, or while it is away, nothing here waits.
 */
#pragma once

#include "daemon/cache/entry.h"
#include "daemon/farm/link.h"

enum farm_kind {
	FARM_NONE = 0,
	FARM_ENTRY = 'v',
	FARM_RUN = 'r',
};

struct farm_key {
	enum farm_kind kind;
	struct digest digest;
};

constexpr int LEASE_RENEWAL_MS = 500;

/* Whatever waits for the server. Its holder releases it. */
struct farm_op {
	bool done;
	struct entry entry;
	struct blob *members; /* of a set, in a row, the newest first */
	enum {
		LEASE_UNKNOWN,
		LEASE_OURS,
		LEASE_TAKEN,
		LEASE_FREE
	} lease;

	struct task *waiter;
	struct task task;
	struct chore chore;
	struct farm_key key;
	unsigned replies; /* to come */
	size_t member_size;
	struct blob *sealed, *plain;
	bool was_found;
};

int farm_start(struct error *err);
/* For the offers: null without a farm. */
const struct address *farm_address(void);
struct link *farm_link(void);
bool farm_is_up(void);
bool farm_may_write(void);
/* Whether all that was to be sent has been. */
bool farm_is_idle(void);
/* Appends the members `state`, `server` and `trouble`. */
void farm_write_status(struct text *out);

struct farm_op *farm_get(const struct farm_key *key, struct task *waiter);
/* Gets the entry, and says whether anyone holds the lease. With `takes`, takes one that is free. */
struct farm_op *farm_get_or_lease(const struct farm_key *key, bool takes, struct task *waiter);
struct farm_op *farm_get_set(const struct digest *key, size_t member_size, struct task *waiter);

/* May come before it is done. Takes null. */
void farm_release(struct farm_op *op);

void farm_put(const struct farm_key *key, const struct entry *entry, bool ends_lease);
void farm_add_to_set(const struct digest *key, struct bytes member, unsigned most);
void farm_renew_lease(const struct farm_key *key);
void farm_end_lease(const struct farm_key *key);
