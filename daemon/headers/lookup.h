/*
 * The way to a result that depends on files: an earlier one whose manifest holds, or else a run
 * that callers share, and whose manifest each of them then checks.
 */
#pragma once

#include "daemon/headers/results.h"

/* Starts as { 0 }, and then gets `check.folders` and `results.key`. */
struct lookup {
	struct check check;
	struct results results;
	struct ticket job;
	struct ticket result; /* never joins a job itself */
	bool may_differ;      /* another caller's failure need not be this one's */
	bool alone;           /* another caller's run has failed */
};

/* Once it is alone, it joins only those with the same `self`. */
void lookup_join(struct lookup *lookup, struct context *context, const struct digest *self,
		 bool (*is_stalled)(const struct ticket *ticket));
/* Takes a result that holds for this caller. */
void lookup_take(struct lookup *lookup, uid_t user, const struct entry *entry, enum keep keep,
		 enum origin origin);
/* Takes the finished job's result if it holds, and closes the job's ticket either way. */
enum progress lookup_conclude(struct lookup *lookup, struct context *context);
void lookup_fini(struct lookup *lookup, bool cancel);
