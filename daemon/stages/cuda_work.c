#include "daemon/stages/cuda_work.h"

#include "daemon/cache/key.h"
#include "daemon/counters.h"
#include "daemon/headers/warm_sets.h"
#include "protocol/places.h"

/* A worker's other attachments are the source, and two for warm headers. */
constexpr int MOST_HEADERS = MESSAGE_MAX_ATTACHMENTS - 3;

static bool is_c_string(const json_t *json)
{
	return json_is_string(json) && strlen(json_string_value(json)) == json_string_length(json);
}

static int parse_headers(struct cuda_input *input, json_t *headers, struct context *context)
{
	const char *name;
	json_t *source;

	if (headers && !json_is_object(headers))
		return FAIL(&context->error, JITD_INVALID,
			    "headers must be an object of names and sources");
	if (json_object_size(headers) > MOST_HEADERS)
		return FAIL(&context->error, JITD_LIMIT,
			    "a request may have %d inline headers at most", MOST_HEADERS);
	if (headers &&
	    !(input->headers = calloc(json_object_size(headers) + 1, sizeof(*input->headers))))
		return FAIL_NO_MEMORY(&context->error);
	json_object_foreach(headers, name, source) {
		struct inline_header *header = &input->headers[input->header_count++];

		header->name = name;
		if (source_init(&header->source, source, context) < 0)
			return -1;
	}
	return 0;
}

int cuda_input_parse(struct cuda_input *input, json_t *own, json_t *params, struct context *context)
{
	const json_t *expression;
	bool sound;
	size_t i;

	input->working_folder = json_text(params, "cwd");
	input->may_ask = json_flag(params, "files");
	input->expressions = json_object_get(own, "name_expressions");
	sound = !input->expressions || json_is_array(input->expressions);
	json_array_foreach(input->expressions, i, expression)
		sound &= is_c_string(expression);
	if (!sound)
		return FAIL(&context->error, JITD_INVALID,
			    "name_expressions must be an array of strings");
	return parse_headers(input, json_object_get(own, "headers"), context);
}

/* `words` are one flag and its value. NVRTC itself judges their spelling, except for these two
 * kinds. */
static int keep_flag(struct cuda_input *input, const struct option_info *option, struct bytes words,
		     struct error *err)
{
	if (option->use == USE_IGNORED)
		return 0;
	if (strcmp(option->name, "include_path") == 0)
		return bytes_find(words, "\"") || bytes_start_with(words, "-I=") ||
				       (!bytes_start_with(words, "-I") &&
					!bytes_start_with(words, "--include-path"))
			       ? FAIL(err, JITD_INVALID, "cannot tell which folder '%s' means",
				      words.data)
			       : 0;
	for (struct bytes word; bytes_split(&words, '\0', &word);) {
		text_add_comma(&input->given);
		text_add_json(&input->given, word);
	}
	return input->given.failed ? FAIL_NO_MEMORY(err) : 0;
}

int cuda_input_take_flags(struct cuda_input *input, struct option_set *options, const json_t *flags,
			  struct error *err)
{
	const struct option_info *option;
	struct text words = {};
	const json_t *flag;
	int result = 0;
	size_t i;

	json_array_foreach(flags, i, flag) {
		if (!is_c_string(flag))
			result = FAIL(err, JITD_INVALID, "flags must be an array of strings");
		text_add_word(&words, json_bytes(flag));
	}
	if (words.failed)
		result = FAIL_NO_MEMORY(err);
	for (struct bytes rest = text_bytes(&words), word;
	     result == 0 && bytes_split(&rest, '\0', &word);) {
		if (!(word = bytes_trim(word)).size)
			continue;
		result = options_add_flag(options, word, &rest, &option, err);
		if (result == 0)
			result = keep_flag(input, option, bytes_between(word.data, rest.data), err);
	}
	text_fini(&words);
	input->is_exact = true;
	return result < 0 ? -1 : options_settle_emit(options, &input->emit, err);
}

int cuda_input_settle(struct cuda_input *input, struct error *err)
{
	const char *named = options_get(input->options, &cuda_family, "name");
	const char *folder;
	size_t at = 0;

	if (named && !input->is_exact)
		input->name = named;
	if (!*input->name)
		input->name = "default_program";
	if (!input->is_exact)
		input->identity = cuda_tool.identity;
	text_add(&input->toolkit,
		 input->is_exact ? NO_TOOLKIT : json_text(cuda_tool.about, "headers"));

	bool ok = !input->toolkit.failed && folders_add(&input->folders, path_folder(input->name));

	while (ok && (folder = options_next(input->options, &cuda_family, "include_path", &at)))
		ok = folders_add(&input->folders, bytes_of(folder));
	folders_settle(&input->folders, text_string(&input->toolkit));
	return ok ? 0 : FAIL_NO_MEMORY(err);
}

void cuda_input_fini(struct cuda_input *input)
{
	for (size_t i = 0; i < input->header_count; i++)
		source_fini(&input->headers[i].source);
	free(input->headers);
	folders_fini(&input->folders);
	text_fini(&input->toolkit);
	text_fini(&input->given);
}

static const char *target_of(const struct cuda_input *input)
{
	const char *target = options_get(input->options, &ptx_family, "gpu_name");

	return target ? target : "";
}

bool cuda_has_line_info(const struct cuda_input *input)
{
	return options_get(input->options, &cuda_family, "generate_line_info") ||
	       options_get(input->options, &cuda_family, "device_debug");
}

static void begin_key(const struct cuda_input *input, const char *stage, const char *except,
		      struct hasher *hasher)
{
	key_begin(hasher, stage, &input->identity);
	options_hash(input->options, &cuda_family, except, hasher);
	hasher_add(hasher, "target", bytes_of(target_of(input)));
	if (input->is_exact)
		hasher_add(hasher, "given", text_bytes(&input->given));
	hasher_add(hasher, "files", bytes_of(input->may_ask ? "yes" : "no"));
	folders_hash_layout(&input->folders, hasher);
	for (size_t i = 0; i < input->header_count; i++) {
		hasher_add(hasher, "header", bytes_of(input->headers[i].name));
		hasher_add(hasher, "content", digest_bytes(&input->headers[i].source.digest));
	}
	/* With line information every path reaches the output. */
	if (cuda_has_line_info(input)) {
		const struct digest folders = folders_digest(&input->folders, ALL_PINS);

		hasher_add(hasher, "folders", digest_bytes(&folders));
		hasher_add(hasher, "cwd", bytes_of(input->working_folder));
	}
}

struct digest cuda_key(const struct cuda_input *input, const struct digest *source)
{
	const json_t *expression;
	struct hasher hasher;
	size_t i;

	begin_key(input, "cuda", "include_path", &hasher);
	hasher_add(&hasher, "name", bytes_of(path_base(input->name)));
	hasher_add(&hasher, "input", digest_bytes(source));
	json_array_foreach(input->expressions, i, expression)
		hasher_add(&hasher, "expression", json_bytes(expression));
	return hasher_finish(&hasher);
}

struct digest cuda_warm_key(const struct cuda_input *input, uid_t user)
{
	struct hasher hasher;

	begin_key(input, "warm", "", &hasher);
	hasher_add(&hasher, "user", (struct bytes){ (const char *)&user, sizeof(user) });
	hasher_add(
		&hasher, "parent",
		(struct bytes){ (const char *)&input->tool->serial, sizeof(input->tool->serial) });
	return hasher_finish(&hasher);
}

static void write_list(const struct cuda_input *input, const char *option, const char *before,
		       struct text *out)
{
	struct text item = {};
	size_t at = 0;

	for (const char *each; (each = options_next(input->options, &cuda_family, option, &at));) {
		text_truncate(&item, 0);
		text_format(&item, "%s%s", before, each);
		text_add_comma(out);
		text_add_json(out, text_bytes(&item));
	}
	out->failed |= item.failed;
	text_fini(&item);
}

void cuda_write_flags(const struct cuda_input *input, const struct digest *seed, struct text *out)
{
	text_add_key(out, "flags");
	text_add(out, "[");
	if (input->is_exact) {
		write_list(input, "include_path", "--include-path=", out);
		if (input->given.size)
			text_add_comma(out);
		text_add_bytes(out, text_bytes(&input->given));
	} else {
		text_format(out, "\"--gpu-architecture=compute_%s\"",
			    target_of(input) + strlen("sm_"));
		options_write_flags(input->options, &cuda_family, "", out);
	}
	/* Otherwise the worker's process id would get into the names of internal symbols. */
	if (seed && json_flag(input->tool ? input->tool->about : cuda_tool.about, "can_seed") &&
	    !options_get(input->options, &cuda_family, "frandom_seed")) {
		const struct digest_hex hex = digest_hex(seed);

		text_add_comma(out);
		text_format(out, "\"--frandom-seed=0x%.8s\"", hex.text);
	}
	text_add(out, "]");
}

/*
 * Some of NVRTC's options stick to the process: after one compile with --restrict, the next is
 * restricted too. Only those of the preprocessor may differ between the jobs of one worker.
 */
static struct digest mode_of(const struct cuda_input *input)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, "target", bytes_of(target_of(input)));
	for (size_t i = 0; i < input->options->count; i++) {
		const struct option_value *each = &input->options->values[i];

		if ((input->is_exact ||
		     (each->ref.family == &cuda_family && each->ref.option->use == USE_COMPILER)) &&
		    each->ref.option->type != OPTION_TEXTS)
			hasher_add(&hasher, each->ref.option->name, bytes_of(each->value));
	}
	return hasher_finish(&hasher);
}

struct work cuda_work(const struct cuda_input *input, struct blob *source, const struct digest *key,
		      uid_t user)
{
	struct work work = { .tool = input->tool,
			     .identity = input->identity,
			     .method = "translate",
			     .counter = &counters.compiles,
			     .user = user,
			     .mode = mode_of(input),
			     .scratch = warm_folder };
	struct text *params = &work.params;
	const json_t *expression;
	size_t i;

	work.threads = options_number(input->options, &cuda_family, "split_compile", 1);
	work.threads = work.threads ? work.threads : UINT_MAX;
	work_add_input(&work, blob_slice(source));
	cuda_write_flags(input, key, params);
	text_add_string_member(params, "name", input->name);
	text_add_string_member(params, "cwd", input->working_folder);
	text_add_number_member(params, "emit", input->emit);
	text_add_bool_member(params, "files", input->may_ask);
	text_add_bool_member(params, "pre_includes",
			     options_get(input->options, &cuda_family, "pre_include"));
	text_add_bool_member(params, "exact", input->is_exact);
	text_add(params, ",\"folders\":[");
	write_list(input, "include_path", "", params);
	text_add(params, "],\"definitions\":[");
	write_list(input, "define_macro", "#define ", params);
	text_add(params, "]");
	text_add(params, ",\"headers\":{");
	for (i = 0; i < input->header_count; i++) {
		text_add_number_member(params, input->headers[i].name, work.input_count);
		work_add_input(&work, blob_slice(input->headers[i].source.bytes));
	}
	text_add(params, "},\"expressions\":[");
	json_array_foreach(key ? input->expressions : nullptr, i, expression) {
		text_add_comma(params);
		text_add_json(params, json_bytes(expression));
	}
	text_add(params, "]");
	return work;
}
