/* The methods that take kernels: compile, link and load, and those that prepare for them. */
#include "daemon/server/history.h"
#include "daemon/server/reply.h"
#include "daemon/stages/load.h"
#include "protocol/io.h"

struct compile {
	uint64_t began_us; /* 0 until the params are read */
	enum output_form output;
	struct product product;
	struct load load;
};

const char *const compile_params[] = { "source",       "options",    "output",  "language",
				       "name",         "flags",      "emit",    "load",
				       "cwd",          "files",      "headers", "name_expressions",
				       "dependencies", "background", nullptr };

static const char *const link_params[] = { "inputs",       "options",    "output", "flags",
					   "emit",         "load",       "cwd",    "files",
					   "dependencies", "background", nullptr };

static enum progress plan(struct call *call, struct compile *compile)
{
	struct error *err = &call->context.error;

	if (!compile->began_us) {
		int load = param_word(call->params, "load", load_names, JITD_LOAD_NEVER, err);
		int output = param_word(call->params, "output", output_names, OUTPUT_BASE64, err);

		if (load < 0 || output < 0)
			return FAILED;
		compile->began_us = clock_us();
		compile->output = (enum output_form)output;
		compile->load.mode = (enum jitd_load)load;
	}
	return product_plan(&compile->product, call->params, call->method == &link_method,
			    &call->context);
}

static bool needs_linking(const struct option_set *options)
{
	static const char *const names[] = { "compile_only", "extensible_whole_program",
					     "compile_as_tools_patch", "sanitize" };

	for (size_t i = 0; i < COUNT(names) && !options->linking; i++)
		if (options_get(options, &ptx_family, names[i]))
			return true;
	return false;
}

static enum progress load_result(struct compile *compile, struct context *context)
{
	const struct build *lead = &compile->product.lead;
	const struct entry *result = &product_result(&compile->product)->entry;
	const struct arch target = lead->emit == JITD_EMIT_FATBIN ? (struct arch){} : lead->target;
	struct load *load = &compile->load;

	if (load->mode == JITD_LOAD_NEVER)
		return DONE;
	if (!result->ok)
		load_skip(load, "the kernel did not compile");
	else if (lead->emit != JITD_EMIT_CUBIN && lead->emit != JITD_EMIT_FATBIN)
		load_skip(load, "only a cubin or a fatbin can be loaded");
	else if (load->mode == JITD_LOAD_AUTO && needs_linking(&lead->options))
		load_skip(load, "this code has to be linked first");
	AWAIT(load_look_up(load, context, &result->output_digest, target));
	if (load->ticket.state != TICKET_ASKED)
		return DONE;
	load_submit(load, context, entry_slice(result, PART_OUTPUT), target);
	return WAITING;
}

static enum progress advance_compile(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;
	struct product *product = &compile->product;

	AWAIT(plan(call, compile));
	AWAIT(product_advance(product, &call->context));
	AWAIT(load_result(compile, &call->context));

	const struct entry *result = &product_result(product)->entry;

	reply_begin(call, result->ok && load_ok(&compile->load), product_origin(product));
	reply_add_output(call, result, compile->output);
	reply_add_product(call, product);
	if (options_get(&product->lead.options, &driver_family, "wall_time"))
		text_format(&call->reply, ",\"wall_time_ms\":%.3f",
			    (double)(clock_us() - compile->began_us) / 1000);
	load_write(&compile->load, &call->reply);
	text_add(&call->reply, "}");
	return DONE;
}

static enum progress advance_load(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;
	struct source *binary = &compile->product.lead.source;
	struct context *context = &call->context;
	struct load *load = &compile->load;
	const struct arch any = {};

	if (load->mode == JITD_LOAD_NEVER)
		AWAIT(source_init(binary, json_object_get(call->params, "source"), context));
	load->mode = JITD_LOAD_ALWAYS;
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

static enum progress advance_target(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;

	AWAIT(plan(call, compile));
	text_add(&call->reply, "{");
	text_add_string_member(&call->reply, "arch", build_target(&compile->product.lead));
	text_add(&call->reply, "}");
	return DONE;
}

static enum progress advance_fingerprint(struct call *call)
{
	struct digest digest;

	AWAIT(source_learn_fingerprint(json_bytes(json_object_get(call->params, "umac")),
				       json_bytes(json_object_get(call->params, "sha256")), &digest,
				       &call->context));
	text_add(&call->reply, "{\"ok\":true}");
	return DONE;
}

static void note_product(struct call *call)
{
	history_note_product(call, &((struct compile *)call->state)->product);
}

static void release(struct call *call)
{
	struct compile *compile = (struct compile *)call->state;

	load_fini(&compile->load, call->context.cancelled);
	product_fini(&compile->product, call->context.cancelled);
}

#define STATE .state_size = sizeof(struct compile), .release = release

const struct method compile_method = { "compile",
				       compile_params,
				       .counted = true,
				       STATE,
				       .advance = advance_compile,
				       .after_reply = note_product };
const struct method link_method = { "link",
				    link_params,
				    .counted = true,
				    STATE,
				    .advance = advance_compile,
				    .after_reply = note_product };
const struct method load_method = { "load", (const char *const[]){ "source", nullptr },
				    .counted = true, STATE, .advance = advance_load };
const struct method target_method = { "target", compile_params, STATE, .advance = advance_target };
const struct method fingerprint_method = { "fingerprint",
					   (const char *const[]){ "umac", "sha256", nullptr },
					   .advance = advance_fingerprint };
