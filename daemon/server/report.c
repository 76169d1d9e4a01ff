/* What a reply says about the builds behind it. */
#include "daemon/server/reply.h"
#include "daemon/stages/assemble.h"

static bool level_is(const struct build *build, const char *level)
{
	return options_is(&build->options, &request_family, "log_level", level);
}

static bool has_translation(const struct build *build)
{
	return build->translate.lookup.result.entry.blob != nullptr;
}

/* The assembler's or the linker's log. With a name, it is as ptxas would print it for such a file.
 */
static void add_tool_log(const struct build *build, const struct entry *entry, const char *name,
			 struct text *log)
{
	bool verbose = options_get(&build->options, &ptx_family, "verbose");
	struct bytes rest = entry->parts[verbose ? PART_VERBOSE_LOG : PART_LOG];

	for (struct bytes line; bytes_split(&rest, '\n', &line);) {
		if (!verbose && level_is(build, "warn") && bytes_start_with(line, "ptxas info"))
			continue;
		text_add_replacing(log, line, *name ? "application ptx input" : "", name);
		text_add(log, "\n");
	}
}

/* A fatbin's targets mostly say the same. */
static void add_build_log(const struct build *build, struct text *log)
{
	struct text own = {};

	folders_expand(&build->translate.input.folders,
		       build->translate.lookup.result.entry.parts[PART_LOG], &own);
	add_tool_log(build, &build->assembly.entry, has_translation(build) ? "" : build->name,
		     &own);
	if (own.size && !bytes_find(text_bytes(log), own.data))
		text_add_bytes(log, text_bytes(&own));
	log->failed |= own.failed;
	text_fini(&own);
}

static void write_log(const struct product *product, struct text *out)
{
	struct text log = {};

	if (!product_result(product)->entry.ok || !level_is(&product->lead, "error")) {
		driver_write_notes(&product->lead.options, &log);
		for (size_t i = 0; i < product->count; i++)
			add_build_log(&product->builds[i], &log);
		add_tool_log(&product->lead, &product->joint.entry, "", &log);
	}
	text_add(out, ",\"log\":");
	text_add_json(out, text_bytes(&log));
	out->failed |= log.failed;
	text_fini(&log);
}

/* Copies the kernels, giving each the smallest grid that fills `sm_count` multiprocessors. */
static void write_kernels(const struct build *build, const struct ticket *ticket, struct text *out)
{
	const struct bytes fields = ticket->entry.parts[PART_FIELDS];
	uint64_t sm_count = options_number(&build->options, &request_family, "sm_count", 0);

	text_add(out, ",\"kernels\":");
	if (!sm_count || !fields.size) {
		text_add_bytes(out, fields.size ? fields : bytes_of("[]"));
		return;
	}

	struct span_walk walk = span_walk(fields, '[');

	text_add(out, "[");
	for (struct bytes kernel; span_next(&walk, nullptr, &kernel);) {
		uint64_t blocks = 0;

		text_add_comma(out);
		text_add_bytes(out, (struct bytes){ kernel.data, kernel.size - 1 });
		if (span_number(span_member(kernel, "blocks_per_sm"), &blocks))
			text_add_number_member(out, "min_grid", blocks * sm_count);
		text_add(out, "}");
	}
	text_add(out, "]");
}

static void begin_stage(const struct build *build, const char *name, const struct ticket *ticket,
			struct text *out)
{
	text_add_comma(out);
	text_add(out, "{");
	text_add_string_member(out, "stage", name);
	text_add_digest_member(out, "key", &ticket->key);
	reply_write_origin(out, ticket->origin);
	if (level_is(build, "trace"))
		text_add_number_member(out, "time_us", ticket->spent_us);
}

static void add_stages(const struct build *build, struct text *out)
{
	const struct translate *translate = &build->translate;

	if (has_translation(build)) {
		begin_stage(build, "cuda", &translate->lookup.result, out);
		cuda_write_flags(&translate->input, &translate->lookup.results.key, out);
		if (build->assembly.entry.blob) {
			text_add_key(out, "output");
			text_add_json(out, build_ptx(build).bytes);
		}
		text_add(out, "}");
	}
	if (build->assembly.entry.blob) {
		begin_stage(build, "ptx", &build->assembly, out);
		assemble_write_flags(&build->options, build_ptx(build).bytes, out);
		text_add(out, "}");
	}
}

static void write_stages(const struct product *product, struct text *out)
{
	text_add(out, ",\"stages\":[");
	for (size_t i = 0; i < product->count; i++)
		add_stages(&product->builds[i], out);
	if (product->joint.entry.blob) {
		begin_stage(&product->lead, product->kind == PRODUCT_LINK ? "link" : "fatbin",
			    &product->joint, out);
		text_add(out, ",\"flags\":[");
		if (product->kind == PRODUCT_LINK)
			link_write_flags(&product->lead.options, out);
		text_add(out, "]}");
	}
	text_add(out, "]");
}

/* The client's own files that were read. `seen` has those that are listed already. */
static void add_dependencies(const struct translate *translate, json_t *seen, struct text *out)
{
	struct manifest manifest = {};
	struct text path = {};

	manifest_open(translate->lookup.result.entry.parts[PART_MANIFEST], &manifest);

	for (struct manifest_item item; manifest_next(&manifest.items, &item);) {
		if (item.kind != ITEM_FILE || item.base == BASE_TOOLKIT)
			continue;
		text_truncate(&path, 0);
		text_add_bytes(&path, folders_prefix(&translate->input.folders, item.base));
		text_add_bytes(&path, item.path);
		if (json_object_get(seen, text_string(&path)))
			continue;
		json_object_set_new_nocheck(seen, text_string(&path), json_null());
		text_add_comma(out);
		text_add_json(out, text_bytes(&path));
	}
	out->failed |= path.failed;
	text_fini(&path);
}

static void write_dependencies(const struct product *product, struct text *out)
{
	json_t *seen = json_object();

	text_add(out, ",\"dependencies\":[");
	for (size_t i = 0; i < product->count; i++)
		add_dependencies(&product->builds[i].translate, seen, out);
	text_add(out, "]");
	json_decref(seen);
}

/* All targets of a fatbin have the same. */
static void write_lowered_names(const struct product *product, struct text *out)
{
	text_add(out, ",\"lowered_names\":{");
	for (size_t i = 0; i < (product->kind == PRODUCT_LINK ? product->count : 1); i++) {
		const struct bytes names =
			product->builds[i].translate.lookup.result.entry.parts[PART_FIELDS];

		if (names.size > 2) {
			text_add_comma(out);
			text_add_bytes(out, (struct bytes){ names.data + 1, names.size - 2 });
		}
	}
	text_add(out, "}");
}

static void write_targets(const struct product *product, struct text *out)
{
	text_add(out, ",\"targets\":[");
	for (const struct build *build = product->builds; build < product->builds + product->count;
	     build++) {
		text_add_comma(out);
		text_add(out, "{");
		text_add_string_member(out, "arch", build_target(build));
		reply_write_origin(out, build_origin(build));
		write_kernels(build, &build->assembly, out);
		text_add(out, "}");
	}
	text_add(out, "]");
}

void reply_add_product(struct call *call, const struct product *product)
{
	const struct build *lead = &product->lead;
	const unsigned threads =
		options_number(&lead->options, &driver_family, "threads_per_block", 0);
	struct text *out = &call->reply;

	text_add_digest_member(out, "key", &product_result(product)->key);
	text_add_string_member(out, "arch", build_target(lead));
	text_add_string_member(out, "emit", emit_names[lead->emit]);
	write_log(product, out);
	write_kernels(lead,
		      product->kind == PRODUCT_LINK ? &product->joint
						    : &product->builds[0].assembly,
		      out);
	if (lead->language == JITD_CUDA)
		write_lowered_names(product, out);
	if (product->kind == PRODUCT_FATBIN)
		write_targets(product, out);
	if (threads)
		text_add_number_member(out, "threads_per_block", driver_block_reached(threads));
	if (json_flag(call->params, "dependencies"))
		write_dependencies(product, out);
	if (build_is_detailed(lead))
		write_stages(product, out);
}
