/*
 * The results that one source has had with different headers. Under the source's key is a short
 * list of their keys, and each result carries its manifest.
 */
#pragma once

#include "daemon/cache/cache.h"
#include "daemon/headers/check.h"
#include "daemon/jobs/job.h"

/* Starts as { .key = KEY }. */
struct results {
	struct digest key;
	bool list_read, list_from_disk;
	struct entry list;
	struct text tried; /* keys */
	bool choosing;
	bool is_late; /* in the list, so that it would soon drop out */
	struct result_record record;
	struct entry candidate;
	bool candidate_from_disk;
	struct store_op *read;
	bool is_vouched_for; /* by the administrator or the caller, so it is asked at once, and only
				read */
	bool is_remote;      /* it is the farm's list, and not this host's */
	struct farm_op *fetch;
	struct digest manifest; /* of the candidate, if that is the farm's */
};

/* Done when the list has been read. */
enum progress results_load(struct results *results, struct task *task);
/* Done when `found` is done, or when no result is left to try. It may be asked again later. */
enum progress results_find(struct results *results, struct check *check, struct context *context,
			   struct ticket *found);

/* A result's key is made of its source's key and this, which is `manifest` below. */
struct digest results_manifest_digest(const struct entry *entry);
/* Stores a result that holds for this user, and gives its key. */
struct digest results_add(struct results *results, uid_t user, const struct entry *entry,
			  const struct digest *manifest, enum keep keep);
/* Puts a result into the farm's list for a source. */
void results_share(const struct digest *source, uid_t user, const struct entry *entry,
		   const struct digest *manifest);
void results_fini(struct results *results);
