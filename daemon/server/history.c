#include "daemon/server/history.h"

#include "daemon/cache/cache.h"
#include "daemon/cache/catalog.h"
#include "daemon/counters.h"
#include "protocol/io.h"

constexpr int LONGEST_DESCRIPTION = 64 * 1024;

static struct miss {
	uid_t user;
	struct text json;
} misses[512];
static size_t miss_count;

static void describe_compiler(const char *name, const struct digest *identity, struct text *out)
{
	const struct digest_hex hex = digest_hex(identity);

	text_add_key(out, "compiler");
	text_format(out, "\"%s, build %.8s\"", name, hex.text);
}

static void describe_cuda(const struct cuda_input *input, struct text *out)
{
	const json_t *expression;
	size_t i;

	describe_compiler("NVRTC", &input->identity, out);
	text_add(out, ",\"inputs\":{");
	for (i = 0; i < input->header_count; i++)
		text_add_digest_member(out, input->headers[i].name,
				       &input->headers[i].source.digest);
	text_add(out, "},\"name_expressions\":[");
	json_array_foreach(input->expressions, i, expression) {
		text_add_comma(out);
		text_add_json(out, json_bytes(expression));
	}
	text_add(out, "]");
}

void describe_build(const void *subject, struct text *out)
{
	const struct build *build = subject;

	text_add_string_member(out, "tool", language_names[build->language]);
	text_add_string_member(out, "name", build->name ? build->name : "");
	text_add_string_member(out, "arch", build_target(build) ? build_target(build) : "");
	text_add_digest_member(out, "source", &build->source.digest);
	options_write_canonical(&build->options, out);
	if (build->translate.context)
		describe_cuda(&build->translate.input, out);
	else
		describe_compiler("nvPTXCompiler", &ptx_tool.identity, out);
}

void describe_exact(const void *subject, struct text *out)
{
	const struct translate *translate = subject;
	const char *arch = options_get(translate->input.options, &ptx_family, "gpu_name");

	text_add_string_member(out, "tool", "nvrtc");
	text_add_string_member(out, "name", translate->input.name);
	text_add_string_member(out, "arch", arch ? arch : "");
	text_add_digest_member(out, "source", &translate->source_digest);
	options_write_canonical(translate->input.options, out);
	describe_cuda(&translate->input, out);
}

void history_note(const struct call *call, const struct ticket *ticket, const char *stage,
		  const struct digest *list, describer *describe, const void *subject)
{
	struct text about = {};

	if (!ticket->entry.blob || !ticket->entry.ok)
		return;
	counters.saved_ms += ticket->origin != FROM_RUN ? ticket->entry.spent_ms : 0;
	if (!cache_is_new_to(&ticket->key, call->context.peer->user))
		return;
	text_add(&about, "{");
	text_add_string_member(&about, "stage", stage);
	text_add_digest_member(&about, list ? "list" : "key", list ? list : &ticket->key);

	const size_t least = about.size;

	describe(subject, &about);
	text_truncate(&about, about.size > LONGEST_DESCRIPTION ? least : about.size);
	text_add(&about, "}");
	if (!about.failed)
		store_post((struct store_op){
			STORE_CALL, catalog_note, ticket->key, blob_copy(text_bytes(&about)),
			.size = call->method == &claim_method ? PRIVATE_RUN : NOT_PRIVATE,
			.user = call->context.peer->user });
	text_fini(&about);
}

static void write_miss(uint64_t at_us, const struct check *check, describer *describe,
		       const void *subject, struct text *out)
{
	text_add(out, "{");
	text_add_number_member(out, "at_us", at_us);
	text_format(out, ",\"files\":{%s}", check ? text_string(&check->differences) : "");
	text_add_bool_member(out, "moved", check && check->folders_differed);
	text_add(out, ",\"request\":{");
	describe(subject, out);
	text_add(out, "}}");
}

static struct text *next_miss(const struct call *call)
{
	struct miss *miss = &misses[miss_count++ % COUNT(misses)];

	text_fini(&miss->json);
	miss->user = call->context.peer->user;
	return &miss->json;
}

void history_note_miss(const struct call *call, const struct check *check, describer *describe,
		       const void *subject)
{
	struct text *json = next_miss(call);

	write_miss(wall_clock_us(), check, describe, subject, json);
	if (json->size > LONGEST_DESCRIPTION)
		text_fini(json);
}

json_t *history_describe_miss(uint64_t at_us, const struct check *check, describer *describe,
			      const void *subject)
{
	struct text text = {};

	write_miss(at_us, check, describe, subject, &text);

	json_t *json = span_parse(text_bytes(&text), nullptr);

	text_fini(&text);
	return json;
}

/* A miss comes first, so that its own entries are later than it. */
void history_note_product(const struct call *call, const struct product *product)
{
	for (const struct build *build = product->builds; build < product->builds + product->count;
	     build++) {
		const struct lookup *lookup = &build->translate.lookup;

		if (build_origin(build) == FROM_RUN)
			history_note_miss(
				call, lookup->result.origin == FROM_RUN ? &lookup->check : nullptr,
				describe_build, build);
		history_note(call, &lookup->result, "cuda", &lookup->remote.key, describe_build,
			     build);
		history_note(call, &build->assembly, "ptx", nullptr, describe_build, build);
	}
	history_note(call, &product->joint, product->kind == PRODUCT_LINK ? "link" : "fatbin",
		     nullptr, describe_build, &product->builds[0]);
}

void history_note_bypass(const struct call *call, const char *reason, const char *detail)
{
	struct text *json = next_miss(call);

	text_add(json, "{");
	text_add_number_member(json, "at_us", wall_clock_us());
	text_add_string_member(json, "bypassed", reason);
	text_add_key(json, "detail");
	text_add_json(json, (struct bytes){ detail, strnlen(detail, 1024) });
	text_add(json, "}");
}

json_t *history_recent(uid_t user, size_t most)
{
	json_t *recent = json_array();

	for (size_t back = 1;
	     back <= miss_count && back <= COUNT(misses) && json_array_size(recent) < most;
	     back++) {
		const struct miss *miss = &misses[(miss_count - back) % COUNT(misses)];

		if (miss->user == user)
			json_array_append_new(recent, span_parse(text_bytes(&miss->json), nullptr));
	}
	return recent;
}
