/* The methods that take a kernel: compile, load, and the target that a compile would get. */
#include "daemon/server/reply.h"
#include "daemon/stages/load.h"

struct compile {
	bool parsed;
	enum output_form output;
	struct build build;
	struct load load;
};

static const char *const compile_params[] = {
	"source", "options", "output",  "language",         "name",         "flags", "emit", "load",
	"cwd",    "files",   "headers", "name_expressions", "dependencies", NULL
};

static int parse_compile(struct call *call, struct compile *compile)
{
	struct build *build = &compile->build;
	struct error *err = &call->context.error;
	const json_t *name = json_object_get(call->params, "name");
	int language = call_word(call, "language", language_names, JITD_PTX);
	int emit = call_word(call, "emit", emit_names, JITD_EMIT_CUBIN);
	int load = call_word(call, "load", load_names, JITD_LOAD_NEVER);
	int output = call_word(call, "output", output_names, OUTPUT_BASE64);

	if (language < 0 || emit < 0 || load < 0 || output < 0)
		return -1;
	if (name && !json_is_null(name) &&
	    (!json_is_string(name) || strlen(json_string_value(name)) != json_string_length(name)))
		return FAIL(err, JITD_INVALID, "name must be a string without NULs");
	compile->parsed = true;
	compile->output = (enum output_form)output;
	compile->load.mode = (enum jitd_load)load;
	build->emit = (enum jitd_emit)emit;
	build->name = json_bytes(name).data;
	options_init(&build->options, (enum jitd_language)language);
	if (options_add_json(&build->options, json_object_get(call->params, "options"), err) < 0 ||
	    options_add_json(&build->options, json_object_get(call->params, "flags"), err) < 0)
		return -1;
	build->translate.input.name = build->name;
	if (language == JITD_CUDA &&
	    cuda_input_parse(&build->translate.input, call->params, &call->context) < 0)
		return -1;
	if (language != JITD_CUDA && (json_object_get(call->params, "headers") ||
				      json_object_get(call->params, "name_expressions")))
		return FAIL(err, JITD_INVALID,
			    "headers and name expressions are only for CUDA C++");
	return source_init(&build->source, json_object_get(call->params, "source"), &call->context);
}

static enum progress load_result(struct compile *compile, struct context *context)
{
	const struct build *build = &compile->build;
	const struct entry *result = &build_result(build)->entry;
	struct load *load = &compile->load;

	if (load->mode == JITD_LOAD_NEVER)
		return DONE;
	if (!result->ok)
		load_skip(load, "the kernel did not compile");
	else if (build->emit != JITD_EMIT_CUBIN)
		load_skip(load, "only a cubin can be loaded");
	else if (load->mode == JITD_LOAD_AUTO &&
		 (options_get(&build->options, &ptx_family, "compile_only") ||
		  options_get(&build->options, &ptx_family, "extensible_whole_program") ||
		  options_get(&build->options, &ptx_family, "compile_as_tools_patch") ||
		  options_get(&build->options, &ptx_family, "sanitize")))
		load_skip(load, "this cubin has to be linked first");
	AWAIT(load_look_up(load, context, &result->output_digest, build->target));
	if (load->ticket.state != TICKET_ASKED)
		return DONE;
	load_submit(load, context, entry_slice(result, PART_OUTPUT), build->target);
	return WAITING;
}

static enum progress advance_compile(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;

	if (!compile->parsed)
		AWAIT(parse_compile(call, compile));
	AWAIT(build_advance(&compile->build, &call->context));
	AWAIT(load_result(compile, &call->context));

	const struct entry *result = &build_result(&compile->build)->entry;

	reply_begin(call, result->ok && load_ok(&compile->load), build_origin(&compile->build));
	reply_add_output(call, result, compile->output);
	reply_add_build(call, &compile->build);
	load_write(&compile->load, &call->reply);
	text_add(&call->reply, "}");
	return DONE;
}

static void release_compile(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;

	load_fini(&compile->load, call->context.cancelled);
	build_fini(&compile->build, call->context.cancelled);
}

const struct method compile_method = {
	"compile",
	compile_params,
	.counted = true,
	.state_size = sizeof(struct compile),
	.advance = advance_compile,
	.release = release_compile,
};

static enum progress advance_load(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;
	struct source *binary = &compile->build.source;
	struct context *context = &call->context;
	struct load *load = &compile->load;
	const struct arch any = { 0 };

	if (!compile->parsed) {
		compile->parsed = true;
		load->mode = JITD_LOAD_ALWAYS;
		AWAIT(source_init(binary, json_object_get(call->params, "source"), context));
	}
	AWAIT(source_identify(binary, context));
	AWAIT(load_look_up(load, context, &binary->digest, any));
	if (load->ticket.state == TICKET_ASKED) {
		AWAIT(source_fetch(binary, context));
		load_submit(load, context, blob_slice(binary->bytes), any);
		return WAITING;
	}
	reply_begin(call, load_ok(load), load->ticket.entry.blob ? load->ticket.origin : FROM_RUN);
	load_write(load, &call->reply);
	text_add(&call->reply, "}");
	return DONE;
}

const struct method load_method = {
	"load",
	(const char *const[]){ "source", NULL },
	.counted = true,
	.state_size = sizeof(struct compile),
	.advance = advance_load,
	.release = release_compile,
};

static enum progress advance_target(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;

	if (!compile->parsed)
		AWAIT(parse_compile(call, compile));
	AWAIT(build_settle_target(&compile->build, &call->context));
	text_add(&call->reply, "{");
	text_add_string_member(&call->reply, "arch",
			       options_get(&compile->build.options, &ptx_family, "gpu_name"));
	text_add(&call->reply, "}");
	return DONE;
}

const struct method target_method = {
	"target",
	compile_params,
	.state_size = sizeof(struct compile),
	.advance = advance_target,
	.release = release_compile,
};
