#include "client/lib/record.h"

#include <fcntl.h>
#include <unistd.h>

#include "protocol/io.h"

void record_add_source(struct bytes source, struct text *line)
{
	if (is_utf8(source) && !memchr(source.data, 0, source.size)) {
		text_add_key(line, "source");
		text_add_json(line, source);
		return;
	}
	text_add_key(line, "base64");
	text_add_base64(line, source);
}

void record_line(const char *path, struct text *line)
{
	const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	text_add(line, "}\n");
	if (fd >= 0 && !line->failed)
		io_write_all(fd, text_bytes(line));
	if (fd >= 0)
		close(fd);
	text_fini(line);
}

static void add_request(const struct jitd_request *request, struct text *line)
{
	if (request->name)
		text_add_string_member(line, "name", request->name);
	if (!request->input_count)
		text_add_string_member(line, "language", language_names[request->language]);
	if (request->emit)
		text_add_string_member(line, "emit", emit_names[request->emit]);
	if (request->no_files)
		text_add_bool_member(line, "no_files", true);
	line->failed |= request_write_options(request, line, &(struct error){}) < 0;
	request_write_expressions(request, line);
	for (size_t i = 0; i < request->header_count; i++) {
		text_add(line, i ? "" : ",\"headers\":{");
		text_add_key(line, request->headers[i].name);
		text_add(line, "{");
		record_add_source(request_header(request, i), line);
		text_add(line, i + 1 < request->header_count ? "}" : "}}");
	}
	if (!request->input_count)
		record_add_source(request_source(request), line);
}

void record_request(const char *path, const struct call_spec *spec)
{
	const struct jitd_request *request = spec->request;
	struct text line = {};

	if (!request ||
	    (strcmp(spec->method, "compile") != 0 && strcmp(spec->method, "nvrtc") != 0))
		return;
	text_add(&line, "{");
	if (spec->working_folder)
		text_add_string_member(&line, "cwd", spec->working_folder);
	for (size_t i = 0; i < request->input_count; i++) {
		struct jitd_request input;

		text_add_comma(&line);
		text_add(&line, i ? "{" : "\"inputs\":[{");
		if (request_adopt_input(request, i, &input, &(struct error){}) == 0)
			add_request(&input, &line);
		text_add(&line, i + 1 < request->input_count ? "}" : "}]");
	}
	add_request(request, &line);
	if (spec->members)
		text_format(&line, ",%s", spec->members);
	record_line(path, &line);
}
