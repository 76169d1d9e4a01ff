#include "daemon/stages/build.h"

#include "daemon/stages/assemble.h"

static bool is_cuda(const struct build *build)
{
	return build->language == JITD_CUDA;
}

static enum progress default_target(struct build *build, struct context *context,
				    const char *wanted, struct arch *out)
{
	if (is_cuda(build)) {
		AWAIT(gpus_choose_target(&build->gpus, context, wanted, (struct arch){}, out));
		return out->number ? DONE
				   : FAIL(&context->error, JITD_INVALID,
					  "name a target, such as --arch sm_90, since there is no "
					  "GPU to take it from: %s",
					  build->gpus.reason);
	}
	if (!build->source.target.number)
		AWAIT(source_fetch(&build->source, context));
	AWAIT(gpus_choose_target(&build->gpus, context, wanted, build->source.target, out));
	/* Old PTX compiles for any newer GPU, and the compiler can say what is wrong with bad PTX.
	 */
	if (!json_array_size(build->gpus.list) && out->number < assemble_oldest_target().number)
		*out = assemble_oldest_target();
	return DONE;
}

enum progress build_settle_target(struct build *build, struct context *context)
{
	const char *wanted = options_get(&build->options, &ptx_family, "gpu_name");
	struct arch target = {};

	if (build->target.number)
		return DONE;
	AWAIT(tool_identify(&ptx_tool, &context->task, &context->error));
	if (!wanted || !arch_parse(bytes_of(wanted), &target)) {
		AWAIT(default_target(build, context, wanted, &target));

		const struct arch_name name = arch_name(target);

		AWAIT(options_put(&build->options, &ptx_family, "gpu_name", name.text,
				  &context->error));
	}
	AWAIT(assemble_check_target(target, &context->error));
	AWAIT(options_settle_emit(&build->options, &build->emit, &context->error));
	AWAIT(options_resolve(&build->options, &context->error));
	build->target = target;
	return DONE;
}

int build_check_ptx_version(const struct build *build, struct bytes ptx, struct error *err)
{
	const unsigned allowed = options_number(&build->options, &request_family, "ptx_version", 0);
	const struct bytes version = ptx_header_value(ptx, ".version");
	struct arch as_number = {};

	/* 9.0 is 90 here too. */
	if (!allowed || !arch_parse(version, &as_number) || as_number.number <= allowed)
		return 0;
	return FAIL(
		err, JITD_INVALID,
		"the PTX has version %.*s, and ptx_version allows only %u.%u; emit a cubin, which "
		"any driver of this CUDA's major version loads",
		BYTES_ARGS(version), allowed / 10, allowed % 10);
}

static enum progress assemble(struct build *build, struct context *context)
{
	struct ticket *ticket = &build->assembly;

	if (ticket->state == TICKET_NEW)
		assemble_open(ticket, context, &build->options, build_ptx_digest(build));
	if (ticket->state == TICKET_ASKED) {
		AWAIT(context_may_run(context));
		if (!is_cuda(build))
			AWAIT(source_fetch(&build->source, context));
		assemble_submit(ticket, context, &build->options, build_ptx(build));
	}
	return ticket_result(ticket, &context->error);
}

enum progress build_advance(struct build *build, struct context *context)
{
	if (build->language == JITD_BINARY)
		return source_identify(&build->source, context);
	AWAIT(build_is_detailed(build) ? source_fetch(&build->source, context)
				       : source_identify(&build->source, context));
	AWAIT(build_settle_target(build, context));
	if (!is_cuda(build))
		return assemble(build, context);
	build->translate.input.options = &build->options;
	build->translate.input.emit = build->emit;
	AWAIT(translate_advance(&build->translate, &build->source, context));
	if (build->emit == JITD_EMIT_PTX)
		return build_check_ptx_version(build, build_ptx(build).bytes, &context->error);
	return build->emit == JITD_EMIT_CUBIN && build->translate.lookup.result.entry.ok
		       ? assemble(build, context)
		       : DONE;
}

void build_fini(struct build *build, bool cancel)
{
	ticket_close(&build->assembly, cancel);
	translate_fini(&build->translate, cancel);
	gpus_fini(&build->gpus);
	options_fini(&build->options);
	source_fini(&build->source);
}

struct slice build_ptx(const struct build *build)
{
	return is_cuda(build) ? entry_slice(&build->translate.lookup.result.entry, PART_OUTPUT)
			      : blob_slice(build->source.bytes);
}

const struct digest *build_ptx_digest(const struct build *build)
{
	return is_cuda(build) ? &build->translate.lookup.result.entry.output_digest
			      : &build->source.digest;
}

struct slice build_output(const struct build *build)
{
	return build->language == JITD_BINARY
		       ? blob_slice(build->source.bytes)
		       : entry_slice(&build_result(build)->entry, PART_OUTPUT);
}

const struct digest *build_output_digest(const struct build *build)
{
	return build->language == JITD_BINARY ? &build->source.digest
					      : &build_result(build)->entry.output_digest;
}

const struct ticket *build_result(const struct build *build)
{
	return build->assembly.entry.blob ? &build->assembly : &build->translate.lookup.result;
}

enum origin build_origin(const struct build *build)
{
	return build->assembly.origin > build->translate.lookup.result.origin
		       ? build->assembly.origin
		       : build->translate.lookup.result.origin;
}

bool build_is_detailed(const struct build *build)
{
	return options_is(&build->options, &request_family, "log_level", "debug") ||
	       options_is(&build->options, &request_family, "log_level", "trace");
}
