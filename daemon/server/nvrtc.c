/*
 * The methods of the NVRTC drop-in. One call of the caller's own NVRTC is repeated as it was: with
 * its flags as they were spelled, none of the toolkit's headers, and in one stage.
 */
#include <unistd.h>

#include "daemon/jobs/nvrtcs.h"
#include "daemon/server/history.h"
#include "daemon/server/reply.h"
#include "daemon/stages/translate.h"

struct nvrtc_call {
	bool is_read, is_identified;
	struct option_set options;
	struct source source;
	struct translate translate;
	struct check libraries;
};

static int read_params(struct nvrtc_call *state, json_t *params, struct context *context)
{
	struct cuda_input *input = &state->translate.input;
	const json_t *libraries = json_object_get(params, "libraries");
	const json_t *path;
	size_t i;

	state->is_read = true;

	state->libraries.folders = &no_folders;
	options_init(&state->options, JITD_CUDA);
	input->options = &state->options;
	input->name = json_text(params, "name");
	if (json_array_size(libraries) != 2)
		return FAIL(&context->error, JITD_INVALID,
			    "libraries must be the paths of NVRTC's builtins and of NVRTC");
	json_array_foreach(libraries, i, path)
		if (!check_want(&state->libraries, json_bytes(path)))
			return FAIL_NO_MEMORY(&context->error);
	if (cuda_input_take_flags(input, &state->options, json_object_get(params, "flags"),
				  &context->error) < 0 ||
	    cuda_input_parse(input, params, params, context) < 0)
		return -1;
	return source_init(&state->source, json_object_get(params, "source"), context);
}

/* As a worker identifies its own libraries. A hit needs no more than that. */
static enum progress identify(struct nvrtc_call *state, struct context *context)
{
	struct hasher hasher;

	AWAIT(check_gather(&state->libraries, context));
	hasher_init(&hasher);
	for (const struct known *at = state->libraries.known.first; at; at = at->hh.next) {
		if (at->fact.kind != FACT_FILE)
			return FAIL(&context->error, JITD_INVALID, "%s is not a file", at->path);
		hasher_add(&hasher, "library", digest_bytes(&at->fact.digest));
	}
	state->translate.input.identity = hasher_finish(&hasher);
	state->is_identified = true;
	return DONE;
}

static enum progress advance(struct call *call)
{
	struct nvrtc_call *state = (struct nvrtc_call *)call->state;
	const struct ticket *result = &state->translate.lookup.result;
	struct text log = {};

	if (!state->is_read)
		AWAIT(read_params(state, call->params, &call->context));
	if (!state->is_identified)
		AWAIT(identify(state, &call->context));
	AWAIT(translate_advance(&state->translate, &state->source, &call->context));
	if (result->origin == FROM_RUN)
		history_note_miss(call, &state->translate.lookup.check, describe_exact,
				  &state->translate);
	history_note(call, result, "nvrtc", &state->translate.lookup.remote.key, describe_exact,
		     &state->translate);
	reply_begin(call, result->entry.ok, result->origin);
	text_add_digest_member(&call->reply, "key", &result->key);
	reply_add_outputs(call, &result->entry);
	text_format(&call->reply, ",\"lowered_names\":%.*s,\"log\":{\"attachment\":1}}",
		    BYTES_ARGS(result->entry.parts[PART_FIELDS]));
	/* A log need not be UTF-8. */
	folders_expand(&state->translate.input.folders, result->entry.parts[PART_LOG], &log);
	call->reply.failed |= log.failed;
	call_attach_copy(call, text_bytes(&log));
	text_fini(&log);
	return DONE;
}

static void release(struct call *call)
{
	struct nvrtc_call *state = (struct nvrtc_call *)call->state;

	translate_fini(&state->translate, call->context.cancelled);
	check_fini(&state->libraries);
	source_fini(&state->source);
	options_fini(&state->options);
}

const struct method nvrtc_method = {
	"nvrtc",
	(const char *const[]){ "source", "name", "flags", "headers", "name_expressions",
			       "libraries", "files", "cwd", "language", "output", "background",
			       nullptr },
	.counted = true,
	.state_size = sizeof(struct nvrtc_call),
	.advance = advance,
	.release = release,
};

static enum progress add_nvrtc(struct call *call)
{
	const json_t *libraries = json_object_get(call->params, "libraries");

	/* Root's drop-in would otherwise have a service load whatever its own container has at that
	 * path. */
	if (call->context.peer->user != geteuid())
		return FAIL(&call->context.error, JITD_DENIED,
			    "only the daemon's own user may add an NVRTC; others have the setting "
			    "cuda.nvrtc");
	AWAIT(nvrtcs_add(json_bytes(json_array_get(libraries, 1)).data,
			 json_bytes(json_array_get(libraries, 0)).data, &call->context.error));
	text_add(&call->reply, "{\"ok\":true}");
	return DONE;
}

const struct method add_nvrtc_method = { "add_nvrtc", (const char *const[]){ "libraries", nullptr },
					 .advance = add_nvrtc };
