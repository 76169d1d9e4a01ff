/* The stage that packs the builds' cubins, and perhaps PTX for newer GPUs, into a fatbin. */
#include "daemon/cache/key.h"
#include "daemon/counters.h"
#include "daemon/stages/product.h"

/* The build whose PTX serves the most of what comes later. PTX for an "a" or "f" target serves
 * little. */
static struct build *newest_portable(const struct product *product)
{
	struct build *best = &product->builds[0];

	for (struct build *each = best; each < product->builds + product->count; each++)
		if (!each->target.suffix > !best->target.suffix ||
		    (!each->target.suffix == !best->target.suffix &&
		     each->target.number > best->target.number))
			best = each;
	return best;
}

static enum progress add_fallback(struct product *product, struct context *context,
				  struct work *work)
{
	struct build *build = newest_portable(product);
	struct text list = {};
	struct text flags = {};

	if (build->language == JITD_PTX)
		AWAIT(source_fetch(&build->source, context));

	const struct slice ptx = build_ptx(build);
	const struct arch_name target = arch_name(ptx_target(ptx.bytes));

	AWAIT(build_check_ptx_version(build, ptx.bytes, &context->error));
	/* The driver's JIT gets the assembler's options, as words. None of them holds a space or a
	 * quote. */
	options_write_flags(&build->options, &ptx_family, "gpu_name", &list);
	text_add_replacing(&flags, span_unquote(text_bytes(&list)), "\",\"", " ");
	text_add_string_member(&work->params, "ptx_flags", text_string(&flags));
	text_add_string_member(&work->params, "ptx_target", target.text);
	work->params.failed |= list.failed || flags.failed;
	work_add_input(work, ptx);
	text_fini(&list);
	text_fini(&flags);
	return DONE;
}

static enum progress describe(struct product *product, struct context *context, struct work *work,
			      struct digest *key)
{
	const struct build *portable = newest_portable(product);
	struct hasher hasher;

	AWAIT(tool_identify(&pack_tool, &context->task, &context->error));
	*work = (struct work){ .tool = &pack_tool,
			       .identity = pack_tool.identity,
			       .method = "pack",
			       .counter = &counters.compiles,
			       .user = context->peer->user };
	key_begin(&hasher, "fatbin", &pack_tool.identity);
	text_add(&work->params, "\"targets\":[");
	for (size_t i = 0; i < product->count; i++) {
		text_add_comma(&work->params);
		text_add_json(&work->params, bytes_of(build_target(&product->builds[i])));
		work_add_input(work, build_output(&product->builds[i]));
		hasher_add(&hasher, "input",
			   digest_bytes(build_output_digest(&product->builds[i])));
	}
	text_add(&work->params, "]");
	if (options_get(&product->lead.options, &request_family, "fallback_ptx")) {
		AWAIT(add_fallback(product, context, work));
		hasher_add(&hasher, "ptx", digest_bytes(build_ptx_digest(portable)));
	}
	hasher_add(&hasher, "params", text_bytes(&work->params));
	*key = hasher_finish(&hasher);
	return DONE;
}

enum progress pack_advance(struct product *product, struct context *context)
{
	struct ticket *ticket = &product->joint;

	if (ticket->state == TICKET_NEW || ticket->state == TICKET_ASKED) {
		struct work work = {};
		struct digest key;
		enum progress progress = describe(product, context, &work, &key);

		if (progress == DONE && ticket->state == TICKET_NEW)
			ticket_open(ticket, &key, context->peer->user, &context->task);
		if (progress == DONE && ticket->state == TICKET_ASKED)
			progress = context_may_run(context);
		if (progress == DONE && ticket->state == TICKET_ASKED)
			ticket_submit(ticket, &work);
		else
			work_fini(&work);
		AWAIT(progress);
	}
	return ticket_result(ticket, &context->error);
}
