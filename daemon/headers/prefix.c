#include "daemon/headers/prefix.h"

#include "protocol/includes.h"
#include "protocol/message.h"

enum {
	LONGEST_PREFIX = 64 * 1024
};

enum directive {
	INCLUDE,
	ENDIF,
	IF,
	IFDEF,
	IFNDEF
};

static const char *const directives[] = { "include", "endif", "if",     "ifdef", "ifndef",
					  "elif",    "else",  "define", "undef", NULL };

/* Cuts off a line together with those that backslashes join to it. */
static struct bytes take_line(struct bytes *rest)
{
	const char *start = rest->data;
	struct bytes part = { start, 0 };

	while (bytes_split(rest, '\n', &part)) {
		part.size -= part.size && part.data[part.size - 1] == '\r';
		if (!part.size || part.data[part.size - 1] != '\\')
			break;
	}
	return bytes_between(start, part.data + part.size);
}

static void skip_to_code(struct bytes *rest)
{
	for (skip_comments(rest); bytes_start_with(*rest, "//"); skip_comments(rest))
		take_line(rest);
}

/* -1 for a line that ends the prefix, which is also any that could mean more than it seems to. */
static int directive_of(struct bytes line)
{
	if (!bytes_start_with(line, "#") || bytes_find(line, "/*") || bytes_find(line, "R\"") ||
	    bytes_find(line, "__LINE__"))
		return -1;
	return name_index(directives, word_at(bytes_trim(bytes_after(line, 1))));
}

static size_t count_lines(struct bytes text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.size; i++)
		count += text.data[i] == '\n';
	return count;
}

void prefix_extract(struct bytes source, struct text *out)
{
	struct bytes rest = bytes_without_bom(source);
	const char *counted = rest.data;
	size_t source_lines = 0;
	size_t own_lines = 0;
	size_t complete = 0;
	bool has_include = false;
	int depth = 0;

	for (skip_to_code(&rest); rest.size && out->size < LONGEST_PREFIX; skip_to_code(&rest)) {
		const struct bytes line = take_line(&rest);
		const int directive = directive_of(line);

		depth += directive >= IF && directive <= IFNDEF ? 1 : directive == ENDIF ? -1 : 0;
		if (directive < 0 || depth < 0)
			break;
		/* A later warning may name the line of a #define. */
		source_lines += count_lines(bytes_between(counted, line.data));
		counted = line.data;
		for (; directive > IFNDEF && own_lines < source_lines; own_lines++)
			text_add(out, "\n");
		text_format(out, "%.*s\n", BYTES_ARGS(line));
		own_lines += count_lines(line) + 1;
		has_include |= directive == INCLUDE;
		if (has_include && depth == 0) {
			complete = out->size;
			has_include = false;
		}
	}
	text_truncate(out, complete);
}
