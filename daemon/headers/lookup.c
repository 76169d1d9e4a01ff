#include "daemon/headers/lookup.h"

#include "daemon/cache/cache.h"
#include "daemon/cache/key.h"
#include "daemon/settings.h"

/* A run from the farm that does not hold here usually changes the next key, but need not. */
constexpr int MOST_FARM_JOINS = 3;

static enum progress find_remote(struct lookup *lookup, struct context *context)
{
	struct ticket found = {};

	if (!farm_is_up() && !lookup->remote.is_remote)
		return DONE;
	lookup->remote.is_remote = true;
	AWAIT(results_find(&lookup->remote, &lookup->check, context, &found));
	if (found.entry.blob)
		lookup_take(lookup, context->peer->user, &found.entry, KEEP_ALWAYS, FROM_FARM);
	entry_fini(&found.entry);
	return DONE;
}

/* After the own list come the caller's imports, the read-only tier, and those of `other_key`. */
static size_t next_place(struct lookup *lookup, uid_t user)
{
	struct digest *key = &lookup->other.key;
	size_t place = lookup->place + 1;

	place += place == 1 && !cache_has_importer(user);
	place += place == 2 && !*settings.cache_read_only;
	for (; place > 2; place++) {
		if (!lookup->other_key || !lookup->other_key(lookup, place - 3, key))
			return SIZE_MAX;
		if (!digest_equal(key, &lookup->results.key))
			return place;
	}
	*key = key_for_user(&lookup->remote.key, place == 1 ? user : SHELF_USER);
	return place;
}

enum progress lookup_find(struct lookup *lookup, struct context *context)
{
	while (lookup->place != SIZE_MAX && !lookup->result.entry.blob) {
		AWAIT(results_find(lookup->place ? &lookup->other : &lookup->results,
				   &lookup->check, context, &lookup->result));
		results_fini(&lookup->other);
		lookup->other = (struct results){ .is_vouched_for = true };
		lookup->place = next_place(lookup, context->peer->user);
	}
	if (!lookup->result.entry.blob)
		AWAIT(find_remote(lookup, context));
	lookup->place = 0;
	return DONE;
}

/* Callers share a run if their files agree as far as is known. */
static struct digest join_key(const struct lookup *lookup, const struct digest *source,
			      const struct digest *self)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, "source", digest_bytes(source));
	check_hash(&lookup->check, &hasher);
	if (lookup->alone)
		hasher_add(&hasher, "self", digest_bytes(self));
	return hasher_finish(&hasher);
}

void lookup_join(struct lookup *lookup, struct context *context, const struct digest *self,
		 bool (*is_stalled)(const struct ticket *ticket))
{
	struct farm_key on_farm = { FARM_NONE };

	lookup->alone |= lookup->joins++ > MOST_FARM_JOINS && farm_is_up();
	if (lookup->shares && !lookup->alone && farm_is_up())
		on_farm =
			(struct farm_key){ FARM_RUN, join_key(lookup, &lookup->remote.key, self) };

	const struct digest key = join_key(lookup, &lookup->results.key, self);

	ticket_join(&lookup->job, &key, &on_farm, &context->task, is_stalled);
}

void lookup_take(struct lookup *lookup, uid_t user, const struct entry *entry, enum keep keep,
		 enum origin origin)
{
	const struct digest manifest = entry->blob == lookup->remote.candidate.blob
					       ? lookup->remote.manifest
					       : results_manifest_digest(entry);

	lookup->result =
		(struct ticket){ .state = TICKET_DONE,
				 .key = results_add(&lookup->results, user, entry, &manifest, keep),
				 .entry = entry_ref(entry),
				 .origin = origin };
	/* Also after another host's run, which may have been one that was offered, and has no list.
	 */
	if (lookup->shares && keep == KEEP_ALWAYS &&
	    (origin == FROM_RUN || (origin == FROM_JOINED && lookup->job.user == FARM_USER)))
		results_share(&lookup->remote.key, user, entry, &manifest);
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
	results_fini(&lookup->remote);
	results_fini(&lookup->other);
	check_fini(&lookup->check);
}
