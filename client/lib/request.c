#include "client/lib/request.h"

#include <errno.h>

#include "client/lib/claim.h"
#include "protocol/arch.h"
#include "protocol/io.h"
#include "protocol/options/set.h"
#include "protocol/places.h"

constexpr int MAX_OPTION_FILES = 64;
constexpr int MAX_OPTION_FILE_SIZE = 1 << 20;

static bool is_named(const char *const *names, unsigned value)
{
	for (unsigned i = 0; names[i]; i++)
		if (i == value)
			return true;
	return false;
}

int request_adopt(const struct jitd_request *given, struct jitd_request *out, struct error *err)
{
	if (given->size < offsetof(struct jitd_request, flags))
		return FAIL(err, JITD_INVALID, "the request did not start from JITD_REQUEST_INIT");
	for (size_t i = sizeof(*out); i < given->size; i++)
		if (((const char *)given)[i])
			return FAIL(err, JITD_INVALID, "the request needs a newer libjitd");
	*out = (struct jitd_request){};
	memcpy(out, given, given->size < sizeof(*out) ? given->size : sizeof(*out));
	if (out->input_count && !out->inputs)
		return FAIL(err, JITD_INVALID, "the request counts inputs, and has none");
	if (out->input_count)
		out->source = "";
	if (!out->source)
		return FAIL(err, JITD_INVALID, "the request has no source");
	if (!is_named(language_names, out->language) || !is_named(emit_names, out->emit) ||
	    !is_named(load_names, out->load))
		return FAIL(err, JITD_INVALID,
			    "the request's language, emit or load is out of range");
	for (size_t i = 0; i < out->header_count; i++)
		if (!out->headers || !out->headers[i].name || !out->headers[i].source)
			return FAIL(err, JITD_INVALID,
				    "header %zu of the request lacks its name or source", i);
	if (!out->source_size || out->input_count)
		out->source_size = strlen(out->source);
	return 0;
}

int request_adopt_input(const struct jitd_request *link, size_t index, struct jitd_request *out,
			struct error *err)
{
	return request_adopt(
		(const void *)((const char *)link->inputs + index * link->inputs->size), out, err);
}

int request_find_input(const struct jitd_request *request, uint64_t input, struct bytes *out,
		       struct error *err)
{
	const uint64_t part = input / INPUTS_APART;
	const uint64_t header = input % INPUTS_APART;
	struct jitd_request owner = *request;

	if (part && part <= request->input_count &&
	    request_adopt_input(request, part - 1, &owner, err) < 0)
		return -1;
	if (part > request->input_count || header > owner.header_count)
		return FAIL(err, JITD_INVALID, "the request has no input %lu", input);
	*out = header ? request_header(&owner, header - 1) : request_source(&owner);
	return 0;
}

/* Appends the words of each file in a list with commas. */
static int read_option_files(struct bytes list, struct text *words, struct error *err)
{
	for (struct bytes name; bytes_split(&list, ',', &name);) {
		struct path path;
		struct blob *file = path_format(&path, "%.*s", BYTES_ARGS(name))
					    ? io_read_file(path.text, MAX_OPTION_FILE_SIZE)
					    : nullptr;

		if (!file)
			return FAIL(err, JITD_INVALID, "cannot read the options file '%s': %s",
				    path.text, strerror(errno));

		int result = split_words(blob_bytes(file), words, err);

		blob_unref(file);
		if (result < 0) {
			error_prefix(err, path.text);
			return -1;
		}
	}
	return 0;
}

/* Replaces the first --options-file with the words of its files. Returns 1 if there was one. */
static int expand_one(struct text *words, struct error *err)
{
	struct bytes rest = text_bytes(words);

	for (struct bytes word, flag; bytes_split(&rest, '\0', &word);) {
		struct bytes files = word;
		struct text expanded = {};

		if (!bytes_split(&files, '=', &flag) ||
		    (!bytes_are(flag, "--options-file") && !bytes_are(flag, "-optf")))
			continue;
		if (!files.size && !bytes_split(&rest, '\0', &files))
			return FAIL(err, JITD_INVALID, "option options_file takes a file's name");
		text_add_bytes(&expanded, bytes_between(text_bytes(words).data, word.data));

		int result = read_option_files(files, &expanded, err);

		text_add_bytes(&expanded, rest);
		text_fini(words);
		*words = expanded;
		return result < 0 ? -1 : 1;
	}
	return 0;
}

int request_flags(const struct jitd_request *request, struct text *words, struct error *err)
{
	if (request->options && options_are_flags(bytes_of(request->options)) &&
	    split_words(bytes_of(request->options), words, err) < 0)
		return -1;
	for (const char *const *flag = request->flags; flag && *flag; flag++)
		text_add_word(words, bytes_of(*flag));
	for (int files = 0; files < MAX_OPTION_FILES; files++) {
		int result = words->failed ? FAIL_NO_MEMORY(err) : expand_one(words, err);

		if (result <= 0)
			return result;
	}
	return FAIL(err, JITD_INVALID, "more than %d options files: does one name itself?",
		    MAX_OPTION_FILES);
}

int request_write_options(const struct jitd_request *request, struct text *out, struct error *err)
{
	struct text words = {};
	int result = request_flags(request, &words, err);
	struct bytes rest = text_bytes(&words);

	/* JSON would carry other bytes as U+FFFD, and so name another folder or define another
	 * macro. */
	if (result == 0 &&
	    (!is_utf8(rest) || !is_utf8(bytes_of(request->options ? request->options : "")) ||
	     (request_has_files(request) && request->name && !is_utf8(bytes_of(request->name)))))
		result = FAIL(err, JITD_INVALID, "the options and the source's path must be UTF-8");
	if (request->options && !options_are_flags(bytes_of(request->options)))
		text_add_string_member(out, "options", request->options);
	if (words.size) {
		text_add(out, ",\"flags\":[");
		for (struct bytes word; bytes_split(&rest, '\0', &word);) {
			text_add_comma(out);
			text_add_json(out, word);
		}
		text_add(out, "]");
	}
	text_fini(&words);
	return result;
}

void request_write_digest(struct bytes bytes, struct text *out)
{
	const struct digest digest = digest_of(bytes);

	text_add_digest_member(out, "sha256", &digest);
}

static void write_source(const struct call_spec *spec, const struct jitd_request *request,
			 uint64_t input, struct text *out)
{
	/* No limits.request is lower, so a smaller size need not be announced. */
	constexpr int LEAST_LIMIT = 1024;

	text_add(out, "\"source\":{");
	if (input)
		text_add_number_member(out, "input", input);
	if (spec->source_name.kind)
		text_add_string_member(out, spec->source_name.kind, spec->source_name.hex.text);
	else
		request_write_digest(request_source(request), out);
	if (request->source_size > LEAST_LIMIT)
		text_add_number_member(out, "size", request->source_size);

	struct bytes target = request->language == JITD_PTX
				      ? ptx_header_value(request_source(request), ".target")
				      : bytes_of("");

	if (target.size && target.size < sizeof(struct arch_name)) {
		text_add(out, ",\"target\":");
		text_add_json(out, target);
	}
	text_add(out, "}");
}

static void write_headers(const struct jitd_request *request, uint64_t input, struct text *out)
{
	for (size_t i = 0; i < request->header_count; i++) {
		text_add(out, i ? "" : ",\"headers\":{");
		text_add_key(out, request->headers[i].name);
		text_add(out, "{");
		request_write_digest(request_header(request, i), out);
		text_add_number_member(out, "input", input + i + 1);
		text_add(out, i + 1 < request->header_count ? "}" : "}}");
	}
}

void request_write_expressions(const struct jitd_request *request, struct text *out)
{
	for (const char *const *each = request->name_expressions; each && *each; each++) {
		text_add(out, each == request->name_expressions ? ",\"name_expressions\":[" : ",");
		text_add_json(out, bytes_of(*each));
		text_add(out, each[1] ? "" : "]");
	}
}

/* The members that a compile and each input of a link have. */
static int write_input(const struct call_spec *spec, const struct jitd_request *request,
		       uint64_t input, struct text *out, struct error *err)
{
	write_source(spec, request, input, out);
	write_headers(request, input, out);
	request_write_expressions(request, out);
	if (request->name)
		text_add_string_member(out, "name", request->name);
	if (request->language)
		text_add_string_member(out, "language", language_names[request->language]);
	return request_write_options(request, out, err);
}

static int write_inputs(const struct call_spec *spec, struct text *out, struct error *err)
{
	text_add(out, "\"inputs\":[");
	for (size_t i = 0; i < spec->request->input_count; i++) {
		struct jitd_request input;

		text_add(out, i ? ",{" : "{");
		if (request_adopt_input(spec->request, i, &input, err) < 0 ||
		    write_input(spec, &input, (i + 1) * INPUTS_APART, out, err) < 0)
			return -1;
		text_add(out, "}");
	}
	text_add(out, "]");
	return request_write_options(spec->request, out, err);
}

int request_write_params(const struct call_spec *spec, struct text *out, struct error *err)
{
	const struct jitd_request *request = spec->request;

	text_add(out, "{");
	if (request && spec->source_only) {
		write_source(spec, request, 0, out);
	} else if (request) {
		if ((request->input_count ? write_inputs(spec, out, err)
					  : write_input(spec, request, 0, out, err)) < 0)
			return -1;
		if (request_has_files(request))
			text_add(out, ",\"files\":true");
		if (spec->working_folder)
			text_add_string_member(out, "cwd", spec->working_folder);
		if (spec->dependencies)
			text_add(out, ",\"dependencies\":true");
		if (request->emit)
			text_add_string_member(out, "emit", emit_names[request->emit]);
		if (request->load)
			text_add_string_member(out, "load", load_names[request->load]);
		text_add(out,
			 spec->no_output ? ",\"output\":\"none\"" : ",\"output\":\"attachment\"");
	}
	if (spec->job && spec->job->run)
		claim_write_params(spec->job, out);
	if (spec->members) {
		text_add_comma(out);
		text_add(out, spec->members);
	}
	text_add(out, "}");
	return 0;
}
