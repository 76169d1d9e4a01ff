#include "daemon/worker/source_text.h"

static bool is_ascii(struct bytes bytes)
{
	unsigned char all = 0;

	for (size_t i = 0; i < bytes.size; i++)
		all |= (unsigned char)bytes.data[i];
	return all < 0x80;
}

static bool refuse_byte(struct bytes source, const char *at, struct text *log)
{
	size_t line = 1;

	for (const char *before = source.data; before < at; before++)
		line += *before == '\n';
	text_format(log,
		    "ptxas application ptx input, line %zu; fatal   : byte 0x%02X is not ASCII, "
		    "and stands outside comments and strings\n",
		    line, (unsigned char)*at);
	return false;
}

static bool make_ascii(struct bytes source, struct text *out, struct text *log)
{
	const char *closer = NULL; /* of the comment or string that is open */

	for (struct bytes rest = source; rest.size;) {
		unsigned char c = (unsigned char)rest.data[0];
		bool in_string = closer && closer[0] == '"';
		size_t size = 1;

		if (c >= 0x80 && !closer)
			return refuse_byte(source, rest.data, log);
		if (closer && bytes_start_with(rest, closer)) {
			size = strlen(closer);
			closer = NULL;
		} else if (in_string &&
			   (bytes_start_with(rest, "\\\"") || bytes_start_with(rest, "\\\\"))) {
			size = 2;
		} else if (!closer && c == '"') {
			closer = "\"";
		} else if (!closer &&
			   (bytes_start_with(rest, "//") || bytes_start_with(rest, "/*"))) {
			closer = rest.data[1] == '/' ? "\n" : "*/";
			size = 2;
		}
		if (c >= 0x80)
			text_format(out, in_string ? "\\%03o" : " ", c);
		else
			text_add_bytes(out, (struct bytes){ rest.data, size });
		rest = bytes_after(rest, size);
	}
	return true;
}

bool ptx_clean(struct bytes source, struct text *out, struct text *log)
{
	if (!source_text(source, &source, log))
		return false;
	if (!is_ascii(source))
		return make_ascii(source, out, log);
	text_add_bytes(out, source);
	return true;
}

bool source_text(struct bytes source, struct bytes *out, struct text *log)
{
	source = bytes_without_bom(source);
	while (source.size && !source.data[source.size - 1])
		source.size--;
	if (!bytes_trim(source).size) {
		text_add(log, "jitd error: the source is empty\n");
		return false;
	}
	if (memchr(source.data, '\0', source.size)) {
		text_add(log, "jitd error: the source holds NUL bytes, so it is not UTF-8 text; "
			      "if it is UTF-16, save it as UTF-8\n");
		return false;
	}
	/* The compilers would see one line, and a leading comment would hide it all. */
	if (!bytes_find(source, "\n") && bytes_find(bytes_trim(source), "\r")) {
		text_add(log, "jitd error: the source's lines end in a lone CR; save it with LF or "
			      "CRLF\n");
		return false;
	}
	*out = source;
	return true;
}
