#include "daemon/headers/prefix.h"

#include "protocol/includes.h"
#include "protocol/message.h"

constexpr int LONGEST_PREFIX = 64 * 1024;
constexpr int MOST_DECLARATIONS = 64;

enum directive {
	INCLUDE,
	ENDIF,
	IF,
	IFDEF,
	IFNDEF
};

static const char *const directives[] = { "include", "endif", "if",     "ifdef", "ifndef",
					  "elif",    "else",  "define", "undef", nullptr };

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

/* One that gives no code and no warning, and so means the same in a header. */
static bool is_declaration(struct bytes line)
{
	line = bytes_trim(line);
	if (!bytes_are(word_at(line), "typedef") && !bytes_are(word_at(line), "using"))
		return false;
	for (size_t i = 0; i + 1 < line.size; i++)
		if (!is_word_character(line.data[i]) && !strchr(" \t:<>,*&=[]", line.data[i]))
			return false;
	return line.data[line.size - 1] == ';';
}

static size_t count_lines(struct bytes text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.size; i++)
		count += text.data[i] == '\n';
	return count;
}

void prefix_extract(struct bytes source, bool with_declarations, struct prefix *out)
{
	struct bytes rest = bytes_without_bom(source);
	struct text *text = &out->text;
	const char *counted = rest.data;
	size_t source_lines = 0;
	size_t own_lines = 0;
	size_t complete = 0;
	size_t declarations = 0;
	bool has_include = false;
	int depth = 0;

	for (skip_to_code(&rest); rest.size && text->size < LONGEST_PREFIX; skip_to_code(&rest)) {
		const struct bytes line = take_line(&rest);
		const bool declares = with_declarations && is_declaration(line) &&
				      ++declarations <= MOST_DECLARATIONS;
		const int directive = directive_of(line);

		depth += directive >= IF && directive <= IFNDEF ? 1 : directive == ENDIF ? -1 : 0;
		if ((directive < 0 && !declares) || depth < 0)
			break;
		/* A later warning may name the line of a #define or a declaration. */
		source_lines += count_lines(bytes_between(counted, line.data));
		counted = line.data;
		for (; (declares || directive > IFNDEF) && own_lines < source_lines; own_lines++)
			text_add(text, "\n");
		text_format(text, "%.*s\n", BYTES_ARGS(line));
		own_lines += count_lines(line) + 1;
		has_include |= directive == INCLUDE;
		if (has_include && depth == 0) {
			complete = text->size;
			out->plain_size = declarations ? out->plain_size : complete;
			has_include = false;
		}
	}
	text_truncate(text, complete);
}

size_t prefix_hide_declarations(struct bytes source, size_t most, struct text *out,
				struct text *headers)
{
	struct bytes rest = bytes_without_bom(source);
	const char *copied = source.data;
	size_t line_number = 1;
	size_t count = 0;

	for (skip_to_code(&rest); rest.size && count < most; skip_to_code(&rest)) {
		const struct bytes line = take_line(&rest);

		if (!is_declaration(line))
			continue;
		line_number += count_lines(bytes_between(copied, line.data));
		text_add_bytes(out, bytes_between(copied, line.data));
		text_format(out, "#include <" DECLARATION_HEADER "%zu>", count);
		text_format(headers, DECLARATION_HEADER "%zu%c#line %zu\n%.*s\n%c", count++, 0,
			    line_number, BYTES_ARGS(line), 0);
		copied = line.data + line.size;
	}
	text_add_bytes(out, bytes_between(copied, source.data + source.size));
	return count;
}
