#include "daemon/worker/source_text.h"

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
	const char *closer = nullptr; /* of the comment or string that is open */

	for (struct bytes rest = source; rest.size;) {
		unsigned char c = (unsigned char)rest.data[0];
		bool in_string = closer && closer[0] == '"';
		size_t size = 1;

		if (c >= 0x80 && !closer)
			return refuse_byte(source, rest.data, log);
		if (closer && bytes_start_with(rest, closer)) {
			size = strlen(closer);
			closer = nullptr;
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
	if (!bytes_are_ascii(source, 0))
		return make_ascii(source, out, log);
	text_add_bytes(out, source);
	return true;
}

static struct bytes without_ends(struct bytes text)
{
	text = bytes_without_bom(text);
	while (text.size && !text.data[text.size - 1])
		text.size--;
	return text;
}

static const char *source_flaw(struct bytes text)
{
	text = without_ends(text);
	if (memchr(text.data, '\0', text.size))
		return "holds NUL bytes, so it is not UTF-8 text; if it is UTF-16, save it as "
		       "UTF-8";
	/* The compilers would see one line, and a leading comment would hide it all. */
	if (!bytes_find(text, "\n") && bytes_find(bytes_trim(text), "\r"))
		return "has lines that end in a lone CR; save it with LF or CRLF";
	return nullptr;
}

bool source_text(struct bytes source, struct bytes *out, struct text *log)
{
	const char *flaw = bytes_trim(without_ends(source)).size ? source_flaw(source) : "is empty";

	if (flaw)
		text_format(log, "jitd error: the source %s\n", flaw);
	else
		*out = without_ends(source);
	return !flaw;
}

int header_check(const char *name, struct bytes text, struct error *err)
{
	const char *flaw = source_flaw(text);

	return flaw ? FAIL(err, JITD_FAILED, "the header %s %s", name, flaw) : 0;
}
