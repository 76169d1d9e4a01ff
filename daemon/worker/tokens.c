#include "daemon/worker/tokens.h"

#include "protocol/includes.h"

constexpr int LONGEST_DELIMITER = 16; /* of a raw string */

static struct bytes without_splices(struct bytes text)
{
	while (bytes_start_with(text, "\\\n") || bytes_start_with(text, "\\\r\n"))
		text = bytes_after(text, text.data[1] == '\n' ? 2 : 3);
	return text;
}

static bool belong_together(char a, char b)
{
	return (is_word_character(a) && is_word_character(b)) ||
	       ((a == '*' || a == '/') && (b == '*' || b == '/'));
}

bool tokens_span_lines(struct bytes text)
{
	const char *end = text.data + text.size;

	for (const char *at = text.data; (at = memchr(at, '\\', (size_t)(end - at)));) {
		const struct bytes rest = without_splices(bytes_between(at, end));

		if (at > text.data && rest.data > at && rest.size &&
		    belong_together(at[-1], *rest.data))
			return true;
		at = rest.data > at ? rest.data : at + 1;
	}
	return bytes_find(text, "?\?/");
}

/* Goes past the first `closer`, or up to the first line end, that no backslash escapes. */
static void skip_in_line(struct bytes *rest, char closer)
{
	while ((*rest = without_splices(*rest)).size && *rest->data != '\n') {
		const char c = *rest->data;

		*rest = bytes_after(*rest, 1);
		if (c == closer)
			return;
		if (c == '\\' && closer != '\n' && (*rest = without_splices(*rest)).size &&
		    *rest->data != '\n')
			*rest = bytes_after(*rest, 1);
	}
}

static void skip_past(struct bytes *rest, struct bytes closer)
{
	const char *at = bytes_find_bytes(*rest, closer);

	*rest = bytes_after(*rest, at ? (size_t)(at - rest->data) + closer.size : rest->size);
}

/* `rest` starts with the quote. */
static void skip_raw_string(struct bytes *rest)
{
	char closer[LONGEST_DELIMITER + 2] = ")";
	size_t size = 1;

	for (; size <= LONGEST_DELIMITER && size < rest->size && rest->data[size] != '('; size++)
		closer[size] = rest->data[size];
	closer[size] = '"';
	skip_past(rest, (struct bytes){ closer, size + 1 });
}

static bool opens_raw_string(struct bytes word)
{
	return bytes_are(word, "R") || bytes_are(word, "LR") || bytes_are(word, "uR") ||
	       bytes_are(word, "UR") || bytes_are(word, "u8R");
}

static struct bytes take_word(struct bytes *rest)
{
	const struct bytes word = word_at(*rest);

	*rest = bytes_after(*rest, word.size);
	if (bytes_start_with(*rest, "\"") && opens_raw_string(word))
		skip_raw_string(rest);
	/* In 1'000 the quote opens nothing. */
	while (*word.data >= '0' && *word.data <= '9' && bytes_start_with(*rest, "'") &&
	       word_at(bytes_after(*rest, 1)).size)
		*rest = bytes_after(*rest, 1 + word_at(bytes_after(*rest, 1)).size);
	return word;
}

/* Also gives each line's end, and the quote that opens a literal. */
static bool take_token(struct bytes *rest, struct bytes *token)
{
	while (rest->size) {
		const char c = *rest->data;

		if (is_word_character(c)) {
			*token = take_word(rest);
			return true;
		}
		if (c == '\\' && without_splices(*rest).size < rest->size) {
			*rest = without_splices(*rest);
			continue;
		}
		*token = (struct bytes){ rest->data, 1 };
		*rest = bytes_after(*rest, 1);
		if (c == '"' || c == '\'')
			skip_in_line(rest, c);
		if (c == '/' && bytes_start_with(*rest, "/")) {
			skip_in_line(rest, '\n');
		} else if (c == '/' && bytes_start_with(*rest, "*")) {
			*rest = bytes_after(*rest, 1);
			skip_past(rest, bytes_of("*/"));
		} else if (c == '\n' || ((unsigned char)c > ' ' && c != '\\')) {
			return true;
		}
	}
	return false;
}

bool token_next(struct bytes *rest, struct bytes *token)
{
	while (take_token(rest, token))
		if (*token->data != '\n' && *token->data != '"' && *token->data != '\'')
			return true;
	return false;
}

static bool take_token_in_line(struct bytes *rest, struct bytes *token)
{
	return take_token(rest, token) && *token->data != '\n';
}

/* Cuts off a line. If that is a #define, `*name` gets the place of the macro's name. */
static void take_line(struct bytes *rest, const char **name)
{
	const char *end = rest->data + rest->size;
	struct bytes token;

	if (!take_token_in_line(rest, &token))
		return;

	struct bytes directive = bytes_between(token.data, end);

	if (skip_directive_sign(&directive)) {
		*rest = directive;
		if (!take_token_in_line(rest, &token))
			return;

		const bool defines = bytes_are(token, "define");

		if (!take_token_in_line(rest, &token))
			return;
		*name = defines ? token.data : nullptr;
	}
	while (take_token_in_line(rest, &token))
		continue;
}

bool tokens_next_definition(struct bytes *rest, struct bytes *definition)
{
	const char *name = nullptr;

	while (rest->size && !name)
		take_line(rest, &name);
	if (name)
		*definition = bytes_between(name, rest->data);
	return name;
}
