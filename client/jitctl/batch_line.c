#include <errno.h>
#include <regex.h>

#include "client/jitctl/batch.h"
#include "protocol/io.h"
#include "protocol/options/set.h"
#include "protocol/places.h"

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

struct reading {
	struct batch_line *line;
	const char *arch;
	struct error *err;
	struct text scratch;
};

static char *keep(struct reading *reading, struct bytes bytes)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): glibc's macro aligns so. */
	return obstack_copy0(&reading->line->memory, bytes.data, (int)bytes.size);
}

static int read_bytes(struct reading *reading, struct bytes name, struct bytes json,
		      struct bytes *out)
{
	text_truncate(&reading->scratch, 0);
	if (!span_string(json, &reading->scratch))
		return FAIL(reading->err, JITD_INVALID, "%.*s must be a string", BYTES_ARGS(name));
	if (reading->scratch.failed)
		return FAIL_NO_MEMORY(reading->err);
	*out = text_bytes(&reading->scratch);
	if (out->size < LARGE_SOURCE || reading->line->large.size) {
		out->data = keep(reading, *out);
	} else {
		reading->line->large = reading->scratch;
		reading->scratch = (struct text){};
	}
	return 0;
}

static int read_string(struct reading *reading, struct bytes name, struct bytes json,
		       const char **out)
{
	struct bytes bytes = {};
	const int result = read_bytes(reading, name, json, &bytes);

	*out = bytes.data;
	return result;
}

static int read_word(struct reading *reading, struct bytes name, struct bytes json,
		     const char *const *names)
{
	return name_parse(names, span_unquote(json), keep(reading, name), reading->err);
}

/* Room for the items of an array or the members of an object, and two more. Null for another type.
 */
static void *make_room(struct reading *reading, struct bytes name, struct bytes json, char opener,
		       size_t size)
{
	struct span_walk walk = span_walk(json, opener);
	size_t count = 2;

	for (struct bytes key, value; span_next(&walk, &key, &value);)
		count++;
	if (!walk.broken)
		/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): as above. */
		return memset(obstack_alloc(&reading->line->memory, (int)(count * size)), 0,
			      count * size);
	error_set(reading->err, JITD_INVALID, "%.*s must be an %s", BYTES_ARGS(name),
		  opener == '[' ? "array" : "object");
	return nullptr;
}

static int read_strings(struct reading *reading, struct bytes name, struct bytes json,
			const char ***out)
{
	struct span_walk walk = span_walk(json, '[');
	const char **next = *out = make_room(reading, name, json, '[', sizeof(char *));

	for (struct bytes item; next && span_next(&walk, nullptr, &item);)
		if (read_string(reading, bytes_of("each item"), item, next++) < 0)
			return -1;
	return next ? 0 : -1;
}

static int read_source(struct reading *reading, struct bytes plain, struct bytes encoded,
		       struct bytes *out)
{
	if (!encoded.size)
		return read_bytes(reading, bytes_of("source"), plain, out);
	if (read_bytes(reading, bytes_of("base64"), encoded, out) < 0)
		return -1;

	struct blob *decoded = base64_decode(*out);

	if (!decoded)
		return FAIL(reading->err, JITD_INVALID, "base64 is not Base64");
	*out = (struct bytes){ keep(reading, blob_bytes(decoded)), decoded->size };
	blob_unref(decoded);
	return 0;
}

static int read_headers(struct reading *reading, struct bytes name, struct bytes json,
			struct jitd_request *request)
{
	struct jitd_header *headers = make_room(reading, name, json, '{', sizeof(*headers));
	struct span_walk walk = span_walk(json, '{');

	request->headers = headers;
	for (struct bytes key, value, source; headers && span_next(&walk, &key, &value);) {
		struct jitd_header *header = &headers[request->header_count++];

		if (read_string(reading, name, (struct bytes){ key.data - 1, key.size + 2 },
				&header->name) < 0 ||
		    (*value.data == '{' ? read_source(reading, span_member(value, "source"),
						      span_member(value, "base64"), &source)
					: read_bytes(reading, key, value, &source)) < 0)
			return -1;
		header->source = source.data;
		header->source_size = source.size;
	}
	return headers ? 0 : -1;
}

static int read_file(struct reading *reading, const char *file, struct bytes *out)
{
	const char *folder = *file == '/' ? nullptr : reading->line->folder;
	struct path path;
	struct blob *blob =
		path_format(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", file)
			? io_read_file(path.text, (size_t)1 << 30)
			: nullptr;

	if (!blob)
		return FAIL(reading->err, JITD_INVALID, "cannot read %s: %s", path.text,
			    strerror(errno));
	*out = (struct bytes){ keep(reading, blob_bytes(blob)), blob->size };
	blob_unref(blob);
	return 0;
}

/* Changes each target in the words, and keeps it real or virtual. Returns how many there were. */
static unsigned retarget(struct reading *reading, const char **words)
{
	static regex_t target;
	unsigned count = 0;

	if (!target.re_nsub &&
	    regcomp(&target, "(^|[=,[])(sm|compute|lto)_([0-9]+[af]?)($|[],])", REG_EXTENDED) != 0)
		return 0;
	for (; words && *words; words++) {
		const char *rest = *words;

		text_truncate(&reading->scratch, 0);
		for (regmatch_t found[4]; !bytes_start_with(bytes_of(*words), "-D") &&
					  regexec(&target, rest, COUNT(found), found, 0) == 0;
		     rest += found[3].rm_eo, count++)
			text_format(&reading->scratch, "%.*s%s", found[3].rm_so, rest,
				    reading->arch + strlen("sm_"));
		text_add(&reading->scratch, rest);
		*words = keep(reading, text_bytes(&reading->scratch));
	}
	return count;
}

static void apply_arch(struct reading *reading, struct jitd_request *request)
{
	const char **flags = (const char **)request->flags;
	size_t count = 0;

	if (retarget(reading, flags) || retarget(reading, reading->line->argv))
		return;
	if (!flags)
		request->flags = flags =
			make_room(reading, bytes_of(""), bytes_of("[]"), '[', sizeof(char *));
	while (flags[count])
		count++;
	text_truncate(&reading->scratch, 0);
	text_format(&reading->scratch, "-arch=%s", reading->arch);
	flags[count] = keep(reading, text_bytes(&reading->scratch));
}

enum member {
	FILE_NAME,
	SOURCE,
	BASE64,
	NAME,
	LANGUAGE,
	EMIT,
	OPTIONS,
	FLAGS,
	HEADERS,
	EXPRESSIONS,
	NO_FILES,
	CWD,
	INPUTS,
	LIBRARIES,
	TOOL,
	ARGV,
	OUTPUT,
	DEPFILE
};

static const char *const member_names[] = {
	"file",  "source",  "base64",           "name",     "language", "emit",   "options",
	"flags", "headers", "name_expressions", "no_files", "cwd",      "inputs", "libraries",
	"tool",  "argv",    "output",           "depfile",  nullptr
};

static int read_member(struct reading *reading, enum member member, struct bytes value,
		       struct jitd_request *request)
{
	const struct bytes name = bytes_of(member_names[member]);
	struct batch_line *line = reading->line;
	int word;

	switch (member) {
	case NAME:
		return read_string(reading, name, value, &request->name);
	case LANGUAGE:
		request->language = word = read_word(reading, name, value, language_names);
		return word;
	case EMIT:
		request->emit = word = read_word(reading, name, value, emit_names);
		return word;
	case OPTIONS:
		request->options = keep(reading, value);
		return *value.data == '"' ? read_string(reading, name, value, &request->options)
					  : 0;
	case FLAGS:
		return read_strings(reading, name, value, (const char ***)&request->flags);
	case HEADERS:
		return read_headers(reading, name, value, request);
	case EXPRESSIONS:
		return read_strings(reading, name, value,
				    (const char ***)&request->name_expressions);
	case NO_FILES:
		request->no_files = bytes_are(value, "true");
		return 0;
	case CWD:
		return read_string(reading, name, value, &line->folder);
	case LIBRARIES:
		line->libraries = (struct bytes){ keep(reading, value), value.size };
		return 0;
	case TOOL:
		return read_string(reading, name, value, &line->tool);
	case ARGV:
		return read_strings(reading, name, value, &line->argv);
	case OUTPUT:
		return read_string(reading, name, value, &line->output);
	case DEPFILE:
		return read_string(reading, name, value, &line->depfile);
	default:
		return 0;
	}
}

/* Leaves the JSON of the member `inputs` to the caller. */
static int read_request(struct reading *reading, struct bytes json, struct jitd_request *request,
			struct bytes *inputs)
{
	struct span_walk walk = span_walk(json, '{');
	struct bytes values[COUNT(member_names)] = {};
	struct bytes source = bytes_of("");
	const char *file = nullptr;

	*request = (struct jitd_request)JITD_REQUEST_INIT;
	for (struct bytes name, value; span_next(&walk, &name, &value);) {
		const int member = name_parse(member_names, name, "a member", reading->err);

		if (member < 0 || read_member(reading, member, value, request) < 0)
			return -1;
		values[member] = value;
	}
	if (walk.broken)
		return FAIL(reading->err, JITD_INVALID, "it is not one JSON object: see column %zu",
			    (size_t)(walk.rest.data - json.data) + 1);
	if (!!values[FILE_NAME].size + !!values[SOURCE].size + !!values[BASE64].size +
		    (inputs && values[INPUTS].size) !=
	    1)
		return FAIL(reading->err, JITD_INVALID,
			    "it needs one of file, source, base64 and inputs");
	if (inputs && values[INPUTS].size)
		*inputs = values[INPUTS];
	else if (values[FILE_NAME].size
			 ? read_string(reading, bytes_of("file"), values[FILE_NAME], &file) < 0 ||
				   read_file(reading, file, &source) < 0
			 : read_source(reading, values[SOURCE], values[BASE64], &source) < 0)
		return -1;
	request->source = source.data;
	request->source_size = source.size;
	request->name = request->name ? request->name : file;
	if (!values[LANGUAGE].size && !values[INPUTS].size)
		request->language = language_of(request->name, source);
	return 0;
}

static int read_inputs(struct reading *reading, struct bytes json, struct jitd_request *link)
{
	struct jitd_request *inputs =
		make_room(reading, bytes_of("inputs"), json, '[', sizeof(*inputs));
	struct span_walk walk = span_walk(json, '[');

	link->inputs = inputs;
	for (struct bytes item; inputs && span_next(&walk, nullptr, &item);)
		if (read_request(reading, item, &inputs[link->input_count++], nullptr) < 0)
			return -1;
	return inputs ? 0 : -1;
}

int batch_line_read(struct batch_line *line, struct bytes json, const char *arch, struct error *err)
{
	struct reading reading = { line, arch, err };
	struct bytes inputs = {};

	*line = (struct batch_line){};
	obstack_begin(&line->memory, (int)(json.size < LARGE_SOURCE ? json.size + 512 : 512));

	int result = read_request(&reading, json, &line->request, &inputs);

	if (result == 0 && inputs.size)
		result = read_inputs(&reading, inputs, &line->request);
	if (result == 0 && line->tool &&
	    (!line->argv || !*line->argv || !line->output || !line->request.name || !line->folder ||
	     (strcmp(line->tool, "nvcc") != 0 && strcmp(line->tool, "ptxas") != 0)))
		result = FAIL(err, JITD_INVALID,
			      "a tool is nvcc or ptxas, and needs argv, cwd, name and output");
	if (result == 0 && arch)
		apply_arch(&reading, &line->request);
	text_fini(&reading.scratch);
	return result;
}

void batch_line_fini(struct batch_line *line)
{
	obstack_free(&line->memory, nullptr);
	text_fini(&line->large);
}
