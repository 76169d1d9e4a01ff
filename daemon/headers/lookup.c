#include "daemon/headers/lookup.h"

/* Callers share a run if their files agree as far as is known. */
void lookup_join(struct lookup *lookup, struct context *context, const struct digest *self,
		 bool (*is_stalled)(const struct ticket *ticket))
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, "source", digest_bytes(&lookup->results.key));
	check_hash(&lookup->check, &hasher);
	if (lookup->alone)
		hasher_add(&hasher, "self", digest_bytes(self));

	const struct digest key = hasher_finish(&hasher);

	ticket_join(&lookup->job, &key, &context->task, is_stalled);
}

void lookup_take(struct lookup *lookup, uid_t user, const struct entry *entry, enum keep keep,
		 enum origin origin)
{
	lookup->result = (struct ticket){ .state = TICKET_DONE,
					  .key = results_add(&lookup->results, user, entry, keep),
					  .entry = entry_ref(entry),
					  .origin = origin };
}

enum progress lookup_conclude(struct lookup *lookup, struct context *context)
{
	struct ticket *job = &lookup->job;
	const uid_t user = context->peer->user;
	bool matches = job->supplied;

	if (ticket_result(job, &context->error) == FAILED) {
		if (job->supplied || lookup->alone || !lookup->may_differ)
			return FAILED;
		lookup->alone = true;
	} else if (!matches) {
		AWAIT(check_manifest(&lookup->check, context, job->entry.parts[PART_MANIFEST],
				     job->user == user, &matches));
	}
	if (matches)
		lookup_take(lookup, user, &job->entry, job->keep, job->origin);
	ticket_close(job, false);
	return DONE;
}

void lookup_fini(struct lookup *lookup, bool cancel)
{
	ticket_close(&lookup->job, cancel);
	ticket_close(&lookup->result, false);
	results_fini(&lookup->results);
	check_fini(&lookup->check);
}
