#include "daemon/stages/build.h"

#include "daemon/stages/assemble.h"

static enum progress default_target(struct build *build, struct context *context,
				    const char *wanted, struct arch *out)
{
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
	struct arch target = { 0 };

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
	AWAIT(options_resolve(&build->options, &context->error));
	build->target = target;
	return DONE;
}

enum progress build_advance(struct build *build, struct context *context)
{
	struct ticket *ticket = &build->assembly;

	AWAIT(build_is_detailed(build) ? source_fetch(&build->source, context)
				       : source_identify(&build->source, context));
	AWAIT(build_settle_target(build, context));
	if (ticket->state == TICKET_NEW)
		assemble_open(ticket, context, &build->options, &build->source.digest);
	if (ticket->state == TICKET_ASKED) {
		AWAIT(source_fetch(&build->source, context));
		assemble_submit(ticket, context, &build->options, blob_slice(build->source.bytes));
	}
	return ticket_result(ticket, &context->error);
}

void build_fini(struct build *build, bool cancel)
{
	ticket_close(&build->assembly, cancel);
	gpus_fini(&build->gpus);
	options_fini(&build->options);
	source_fini(&build->source);
}

const struct ticket *build_result(const struct build *build)
{
	return &build->assembly;
}

enum origin build_origin(const struct build *build)
{
	return build->assembly.origin;
}

bool build_is_detailed(const struct build *build)
{
	return options_is(&build->options, &request_family, "log_level", "debug") ||
	       options_is(&build->options, &request_family, "log_level", "trace");
}
