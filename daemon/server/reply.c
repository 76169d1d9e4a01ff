#include "daemon/server/reply.h"

#include <nettle/base64.h>

#include "daemon/counters.h"
#include "daemon/stages/assemble.h"

enum {
	NEXT_HIT_US = 40
};

const char *const output_names[] = { "base64", "attachment", "none", NULL };

static void write_origin(struct text *out, enum origin origin)
{
	static const char *const members[] = {
		[FROM_MEMORY] = ",\"cache\":\"hit\",\"tier\":\"memory\"",
		[FROM_DISK] = ",\"cache\":\"hit\",\"tier\":\"disk\"",
		[FROM_JOINED] = ",\"cache\":\"joined\"",
		[FROM_RUN] = ",\"cache\":\"miss\"",
	};

	text_add(out, members[origin]);
}

void reply_begin(struct call *call, bool ok, enum origin origin)
{
	counters.hits += origin <= FROM_DISK;
	counters.memory_hits += origin == FROM_MEMORY;
	counters.disk_hits += origin == FROM_DISK;
	counters.joined += origin == FROM_JOINED;
	counters.misses += origin == FROM_RUN;
	/* Hits come in runs, and waking up costs more than a hit. */
	if (origin == FROM_MEMORY)
		loop_stay_awake(NEXT_HIT_US);
	text_add(&call->reply, ok ? "{\"ok\":true" : "{\"ok\":false");
	write_origin(&call->reply, origin);
}

void reply_add_output(struct call *call, const struct entry *entry, enum output_form form)
{
	const struct bytes output = entry->parts[PART_OUTPUT];
	struct text *out = &call->reply;

	if (!entry->ok)
		return;
	text_add_number_member(out, "size", output.size);
	if (form == OUTPUT_ATTACHMENT) {
		text_add(out, ",\"output\":{\"attachment\":0}");
		call->attachment = entry_slice(entry, PART_OUTPUT);
	} else if (form == OUTPUT_BASE64) {
		text_add(out, ",\"output\":\"");

		char *room = text_extend(out, BASE64_ENCODE_RAW_LENGTH(output.size));

		if (room)
			base64_encode_raw(room, output.size, (const uint8_t *)output.data);
		text_add(out, "\"");
	}
}

static bool level_is(const struct build *build, const char *level)
{
	return options_is(&build->options, &request_family, "log_level", level);
}

static bool has_translation(const struct build *build)
{
	return build->translate.result.entry.blob != NULL;
}

/* The assembler's log, as ptxas would print it for a file of the caller's name. */
static void add_assembler_log(const struct build *build, struct text *log)
{
	bool verbose = options_get(&build->options, &ptx_family, "verbose");
	struct bytes rest = build->assembly.entry.parts[verbose ? PART_VERBOSE_LOG : PART_LOG];

	for (struct bytes line; bytes_split(&rest, '\n', &line);) {
		if (!verbose && level_is(build, "warn") && bytes_start_with(line, "ptxas info"))
			continue;
		text_add_replacing(log, line,
				   *build->name && !has_translation(build) ? "application ptx input"
									   : "",
				   build->name);
		text_add(log, "\n");
	}
}

static void write_log(const struct build *build, struct text *out)
{
	struct text log = { 0 };

	if (!build_result(build)->entry.ok || !level_is(build, "error")) {
		folders_expand(&build->translate.input.folders,
			       build->translate.result.entry.parts[PART_LOG], &log);
		add_assembler_log(build, &log);
	}
	text_add(out, ",\"log\":");
	text_add_json(out, text_bytes(&log));
	out->failed |= log.failed;
	text_fini(&log);
}

/* Copies the kernels, giving each the smallest grid that fills `sm_count` multiprocessors. */
static void write_kernels(const struct build *build, struct text *out)
{
	const struct bytes fields = build->assembly.entry.parts[PART_FIELDS];
	uint64_t sm_count = options_number(&build->options, &request_family, "sm_count", 0);

	text_add(out, ",\"kernels\":");
	if (!sm_count || !fields.size) {
		text_add_bytes(out, fields.size ? fields : bytes_of("[]"));
		return;
	}

	struct span_walk walk = span_walk(fields, '[');

	text_add(out, "[");
	for (struct bytes kernel; span_next(&walk, NULL, &kernel);) {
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
	write_origin(out, ticket->origin);
	if (level_is(build, "trace"))
		text_add_number_member(out, "time_us", ticket->spent_us);
}

static void write_stages(const struct build *build, struct text *out)
{
	const struct translate *translate = &build->translate;

	text_add(out, ",\"stages\":[");
	if (has_translation(build)) {
		begin_stage(build, "cuda", &translate->result, out);
		cuda_write_flags(&translate->input, &translate->results.key, out);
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
	text_add(out, "]");
}

/* The client's own files that were read. */
static void write_dependencies(const struct translate *translate, struct text *out)
{
	struct manifest manifest = { 0 };
	struct text path = { 0 };

	manifest_open(translate->result.entry.parts[PART_MANIFEST], &manifest);
	text_add(out, ",\"dependencies\":[");
	for (struct manifest_item item; manifest_next(&manifest.items, &item);) {
		if (item.kind != ITEM_FILE || item.base == BASE_TOOLKIT)
			continue;
		text_truncate(&path, 0);
		text_add_bytes(&path, folders_prefix(&translate->input.folders, item.base));
		text_add_bytes(&path, item.path);
		text_add_comma(out);
		text_add_json(out, text_bytes(&path));
	}
	text_add(out, "]");
	out->failed |= path.failed;
	text_fini(&path);
}

void reply_add_build(struct call *call, const struct build *build)
{
	struct text *out = &call->reply;

	text_add_digest_member(out, "key", &build_result(build)->key);
	text_add_string_member(out, "arch", options_get(&build->options, &ptx_family, "gpu_name"));
	write_log(build, out);
	write_kernels(build, out);
	if (has_translation(build)) {
		const struct bytes names = build->translate.result.entry.parts[PART_FIELDS];

		text_add_string_member(out, "emit", emit_names[build->emit]);
		text_add_key(out, "lowered_names");
		text_add_bytes(out, names.size ? names : bytes_of("{}"));
	}
	if (json_flag(call->params, "dependencies"))
		write_dependencies(&build->translate, out);
	if (build_is_detailed(build))
		write_stages(build, out);
}
