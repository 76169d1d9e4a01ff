/* The methods of the ptxas and nvcc drop-ins, and of any other client that runs its own tool. */
#include "daemon/stages/claim.h"

#include "config.h"
#include "daemon/server/history.h"
#include "daemon/server/reply.h"
#include "daemon/settings.h"

/* The client's own words for its job. */
static void describe(const void *params, struct text *out)
{
	static const char *const members[] = { "name",     "arch",    "source",
					       "compiler", "options", "names" };

	text_add_string_member(out, "tool", json_text(params, "tool"));
	for (size_t i = 0; i < COUNT(members); i++) {
		const json_t *value = json_object_get(json_object_get(params, "about"), members[i]);

		if (value) {
			text_add_key(out, members[i]);
			text_add_tree(out, value);
		}
	}
}

static enum progress advance_claim(struct call *call)
{
	struct claim *claim = (struct claim *)call->state;
	const struct ticket *result = &claim->lookup.result;

	if (!claim->tool) {
		claim->tool = json_text(call->params, "tool");
		claim->lease_ms = json_int(call->params, "lease_ms") > 0
					  ? (uint64_t)json_int(call->params, "lease_ms")
					  : settings.jobs_timeout_ms;
		if (!*claim->tool ||
		    !digest_parse(bytes_of(json_text(call->params, "key")), &claim->key))
			return FAIL(&call->context.error, JITD_INVALID,
				    "a claim needs a tool, and a key of 64 hex digits");
	}
	AWAIT(claim_advance(claim, &call->context));
	if (result->origin == FROM_RUN)
		history_note_miss(call, &claim->lookup.check, describe, call->params);
	history_note(call, result, claim->tool, &claim->lookup.remote.key, describe, call->params);
	reply_begin(call, result->entry.ok, result->origin);
	text_add_digest_member(&call->reply, "key", &result->key);
	if (result->origin != FROM_RUN || json_object_get(call->params, "echo") != json_false())
		reply_add_outputs(call, &result->entry);
	text_add(&call->reply, "}");
	return DONE;
}

static void release_claim(struct call *call)
{
	claim_fini((struct claim *)call->state);
}

const struct method claim_method = {
	"claim",
	(const char *const[]){ "tool", "key", "lease_ms", "echo", "about", "background", nullptr },
	.counted = true,
	.state_size = sizeof(struct claim),
	.advance = advance_claim,
	.release = release_claim,
};

/* The workers stand for the very ptxas that came with their library, and for no other. */
static enum progress has_ptxas(struct call *call)
{
	struct check *check = (struct check *)call->state;

	check->folders = &no_folders;
	if (!check_want(check, bytes_of(json_text(call->params, "path"))))
		return FAIL_NO_MEMORY(&call->context.error);
	AWAIT(check_gather(check, &call->context));

	const struct digest_hex hex = digest_hex(&check->known.first->fact.digest);

	text_add(&call->reply, "{");
	text_add_bool_member(&call->reply, "same", strcmp(hex.text, PTXAS_SHA256) == 0);
	text_add(&call->reply, "}");
	return DONE;
}

static void release_check(struct call *call)
{
	check_fini((struct check *)call->state);
}

const struct method has_ptxas_method = {
	"has_ptxas",
	(const char *const[]){ "path", nullptr },
	.state_size = sizeof(struct check),
	.advance = has_ptxas,
	.release = release_check,
};
