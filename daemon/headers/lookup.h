/*
 * The way to a result that depends on files: an earlier one whose manifest holds, or else a run
 * that callers share, and whose manifest each of them then checks.
 */
#pragma once

#include "daemon/headers/results.h"

/* Starts as {}, and then gets `check.folders`, `results.key` and `remote.key`. */
struct lookup {
	struct check check;
	struct results results;
	struct results remote; /* the farm's */
	bool shares;           /* its own run may go to the farm */
	unsigned joins;
	/* May be null. Gives the keys of more lists on this host, from 0 on, and false after the
	 * last. */
	bool (*other_key)(const struct lookup *lookup, size_t index, struct digest *out);
	struct results other;
	size_t place; /* of the search: 0 for the own list */
	struct ticket job;
	struct ticket result; /* never joins a job itself */
	bool may_differ;      /* another caller's failure need not be this one's */
	bool alone;           /* another caller's run has failed */
};

/* Looks in the own list, the others and the farm's. Done when `result` is, or when nothing is left.
 */
enum progress lookup_find(struct lookup *lookup, struct context *context);
/* Once it is alone, it joins only those with the same `self`. */
void lookup_join(struct lookup *lookup, struct context *context, const struct digest *self,
		 bool (*is_stalled)(const struct ticket *ticket));
/* Takes a result that holds for this caller. */
void lookup_take(struct lookup *lookup, uid_t user, const struct entry *entry, enum keep keep,
		 enum origin origin);
/* Takes the finished job's result if it holds, and closes the job's ticket either way. */
enum progress lookup_conclude(struct lookup *lookup, struct context *context);
void lookup_fini(struct lookup *lookup, bool cancel);
