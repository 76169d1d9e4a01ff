/* The stage that links the builds' outputs. */
#include "daemon/cache/key.h"
#include "daemon/counters.h"
#include "daemon/stages/product.h"
#include "protocol/places.h"

/* The linker names its inputs in warnings, so their base names are in the key, and no more of them.
 */
static const char *name_of(const struct build *build)
{
	return *build->name ? path_base(build->name) : "input";
}

static enum progress submit(struct product *product, const struct text *flags,
			    struct context *context)
{
	const struct option_set *options = &product->lead.options;
	enum progress all = DONE;

	for (size_t i = 0; i < product->count && all != FAILED; i++) {
		enum progress one = product->builds[i].language == JITD_BINARY
					    ? source_fetch(&product->builds[i].source, context)
					    : DONE;

		all = one == DONE ? all : one;
	}
	AWAIT(all);

	struct work work = { .tool = &link_tool,
			     .identity = link_tool.identity,
			     .method = "link",
			     .is_portable = true,
			     .counter = &counters.compiles,
			     .user = context->peer->user,
			     .mode = digest_of(text_bytes(flags)),
			     .threads = options_number(options, &link_family, "split_compile", 1) };

	text_format(&work.params, "\"flags\":[%s],\"names\":[", text_string(flags));
	for (size_t i = 0; i < product->count; i++) {
		text_add_comma(&work.params);
		text_add_json(&work.params, bytes_of(name_of(&product->builds[i])));
		work_add_input(&work, build_output(&product->builds[i]));
	}
	text_add(&work.params, "]");
	text_add_string_member(&work.params, "target", build_target(&product->lead));
	text_add_bool_member(&work.params, "ptx", product->lead.emit == JITD_EMIT_PTX);
	ticket_submit(&product->joint, &work);
	return DONE;
}

static enum progress begin(struct product *product, const struct text *flags,
			   struct context *context)
{
	if (flags->failed)
		return FAIL_NO_MEMORY(&context->error);
	if (product->joint.state == TICKET_NEW) {
		struct hasher hasher;

		AWAIT(tool_identify(&link_tool, &context->task, &context->error));
		key_begin(&hasher, "link", &link_tool.identity);
		hasher_add(&hasher, "flags", text_bytes(flags));
		for (size_t i = 0; i < product->count; i++) {
			hasher_add(&hasher, "name", bytes_of(name_of(&product->builds[i])));
			hasher_add(&hasher, "input",
				   digest_bytes(build_output_digest(&product->builds[i])));
		}

		struct digest key = hasher_finish(&hasher);

		ticket_open(&product->joint, &key, context->peer->user, &context->task);
	}
	return product->joint.state == TICKET_ASKED ? submit(product, flags, context) : DONE;
}

enum progress link_advance(struct product *product, struct context *context)
{
	struct text flags = {};

	link_write_flags(&product->lead.options, &flags);

	enum progress progress = begin(product, &flags, context);

	text_fini(&flags);
	AWAIT(progress);
	AWAIT(ticket_result(&product->joint, &context->error));
	return product->lead.emit == JITD_EMIT_PTX
		       ? build_check_ptx_version(&product->lead,
						 product->joint.entry.parts[PART_OUTPUT],
						 &context->error)
		       : DONE;
}
