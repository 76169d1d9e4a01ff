#include "daemon/stages/claim.h"

#include "daemon/cache/key.h"
#include "daemon/counters.h"
#include "daemon/settings.h"

static struct digest key_for(const struct claim *claim, uid_t user)
{
	struct hasher hasher;

	key_begin(&hasher, "client", &claim->key);
	hasher_add(&hasher, "name", bytes_of(claim->tool));
	hasher_add(&hasher, "user", (struct bytes){ (const char *)&user, sizeof(user) });
	return hasher_finish(&hasher);
}

/* What the owner has imported, and the results of each user that the administrator vouches for. */
static bool trusted_key(const struct lookup *lookup, size_t index, struct digest *out)
{
	if (index > settings.share_trusted.count)
		return false;
	*out = index ? key_for(CONTAINER(lookup, struct claim, lookup),
			       settings.share_trusted.ids[index - 1])
		     : lookup->remote.key;
	return true;
}

static bool has_lapsed(const struct ticket *ticket)
{
	const struct claim *claim = CONTAINER(ticket, struct claim, lookup.job);
	const struct peer *peer = claim->context->peer;

	return !peer || (claim->run.id && loop_now() - claim->run.asked_at >= claim->lease_ms &&
			 loop_now() - peer->channel.heard_at >= claim->lease_ms);
}

static int read_facts(struct claim *claim, struct context *context)
{
	const struct bytes files = span_member(claim->run.answer->result, "files");
	struct span_walk walk = span_walk(files, '{');
	struct text name = {};
	int result = 0;
	size_t count = 0;

	claim->published.folders = &no_folders;
	/* No member is shorter than "":null. */
	if (!(claim->stamps = calloc(files.size / 7 + 1, sizeof(*claim->stamps))))
		return FAIL_NO_MEMORY(&context->error);
	for (struct bytes bare = {}, value; result == 0 && span_next(&walk, &bare, &value);) {
		text_truncate(&name, 0);
		span_string((struct bytes){ bare.data - 1, bare.size + 2 }, &name);

		struct known *known = check_want(&claim->published, text_bytes(&name));

		if (!known || name.failed) {
			result = FAIL_NO_MEMORY(&context->error);
		} else if (known->state != UNASKED || !fact_parse(value, &known->fact)) {
			result = FAIL(&context->error, JITD_INVALID,
				      "'files' has %s twice, or with no stamp", known->path);
		} else {
			claim->stamps[count++] = known->fact.stamp;
			known_absorb(known, context->peer->user);
		}
	}
	text_fini(&name);
	return result == 0 && walk.broken
		       ? FAIL(&context->error, JITD_INVALID, "'files' must be an object")
		       : result;
}

/* A digest that was asked for later counts only if the file is still the one that the tool read. */
static bool has_same_files(const struct claim *claim)
{
	const struct stamp *stamp = claim->stamps;

	for (const struct known *at = claim->published.known.first; at; at = at->hh.next, stamp++)
		if (!stamps_equal(stamp, &at->fact.stamp))
			return false;
	return true;
}

/* The index goes into others' replies, so it is written anew. */
static int read_index(struct claim *claim, struct error *err)
{
	const struct message *answer = claim->run.answer;
	json_t *outputs = span_parse(span_member(answer->result, "outputs"), nullptr);
	size_t left = answer->attachment_count == 1 ? answer->attachments[0]->size : 0;
	bool is_sound = json_is_object(outputs) && answer->attachment_count == 1;
	const char *name;
	json_t *size;

	text_add(&claim->index, "{");
	json_object_foreach(outputs, name, size) {
		is_sound &= (size_t)json_integer_value(size) <= left;
		left -= (size_t)json_integer_value(size);
		text_add_number_member(&claim->index, name, (uint64_t)json_integer_value(size));
	}
	text_add(&claim->index, "}");
	json_decref(outputs);
	return is_sound && !left ? 0
				 : FAIL(err, JITD_INVALID,
					"the sizes in 'outputs' must add up to the one attachment");
}

static bool says(const struct claim *claim, const char *member)
{
	return bytes_are(span_member(claim->run.answer->result, member), "true");
}

static void encode(struct chore *chore)
{
	struct claim *claim = CONTAINER(chore, struct claim, encoding);

	knowledge_write_manifest(&claim->published.known, &no_folders, &claim->manifest);
	if (!claim->manifest.failed && !claim->index.failed)
		claim->encoded = entry_encode(&(struct entry){
			.ok = says(claim, "ok"),
			.spent_ms = claim->run.answered_at - claim->run.asked_at,
			.parts = { [PART_OUTPUT] = blob_bytes(claim->run.answer->attachments[0]),
				   [PART_MANIFEST] = text_bytes(&claim->manifest),
				   [PART_INDEX] = text_bytes(&claim->index) } });
}

/* A failure may have been the machine's, so each caller that waited for one runs the tool itself.
 */
static enum progress publish(struct claim *claim, struct context *context)
{
	struct entry entry;

	AWAIT(question_await(&claim->run, &context->error));
	if (!claim->stamps &&
	    (read_facts(claim, context) < 0 || read_index(claim, &context->error) < 0))
		return FAILED;
	if (claim->encoding.state == CHORE_NEW && says(claim, "ok") && says(claim, "store")) {
		AWAIT(check_gather(&claim->published, context));
		claim->is_sound = has_same_files(claim);
	}
	AWAIT(chore_run(&claim->encoding, &context->task, claim->run.answer->size, encode));
	if (!claim->encoded || !entry_decode(claim->encoded, &entry))
		return FAIL_NO_MEMORY(&context->error);

	lookup_take(&claim->lookup, context->peer->user, &entry,
		    claim->is_sound ? KEEP_ALWAYS : KEEP_NEVER, FROM_RUN);
	ticket_publish(&claim->lookup.job, claim->is_sound ? &entry : nullptr);
	entry_fini(&entry);
	return DONE;
}

static enum progress turn(struct claim *claim, struct context *context)
{
	struct lookup *lookup = &claim->lookup;
	struct text members = {};

	if (claim->run.id)
		return publish(claim, context);
	if (lookup->job.state == TICKET_NEW) {
		AWAIT(lookup_find(lookup, context));
		if (lookup->result.entry.blob)
			return DONE;

		const struct digest self =
			digest_of((struct bytes){ (const char *)&claim, sizeof(void *) });

		lookup_join(lookup, context, &self, has_lapsed);
	}
	if (lookup->job.state == TICKET_ASKED)
		ticket_submit(&lookup->job, &(struct work){ .tool = &client_tool,
							    .counter = &counters.compiles,
							    .user = context->peer->user });
	if (!ticket_has_slot(&lookup->job))
		return lookup->job.state == TICKET_DONE ? lookup_conclude(lookup, context)
							: WAITING;
	text_add_number_member(&members, "max_size", settings.limits_request);
	question_ask(&claim->run, context, "run", &members);
	text_fini(&members);
	return DONE;
}

enum progress claim_advance(struct claim *claim, struct context *context)
{
	if (!claim->context) {
		claim->context = context;
		claim->lookup.check.folders = &no_folders;
		claim->lookup.check.asks_at_once = true;
		claim->lookup.results.key = key_for(claim, context->peer->user);
		claim->lookup.may_differ = true;
		claim->lookup.other_key = trusted_key;
		claim->lookup.remote.key = key_for(claim, FARM_USER);
		for (size_t i = 0; i < settings.share_trusted.count; i++)
			claim->lookup.shares |=
				settings.share_trusted.ids[i] == context->peer->user;
	}
	while (!claim->lookup.result.entry.blob)
		AWAIT(turn(claim, context));
	return DONE;
}

void claim_fini(struct claim *claim)
{
	lookup_fini(&claim->lookup, true);

	question_fini(&claim->run);
	check_fini(&claim->published);
	free(claim->stamps);
	text_fini(&claim->manifest);
	text_fini(&claim->index);
	blob_unref(claim->encoded);
}
