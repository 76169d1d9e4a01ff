#include "protocol/includes.h"

#include "protocol/message.h"

/* Beyond these, any folder may be named. */
constexpr int MOST_ROUNDS = 32; /* of following macros to further ones */
constexpr int MOST_READINGS =
	64; /* of a text, where signs that may start a directive share a line */

enum directive {
	DEFINE,
	IF,
	ELIF,
	/* The rest take a header's name. */
};

static const char *const directives[] = { "define",       "if",     "elif",  "include",
					  "include_next", "import", "embed", nullptr };

static bool skip(struct bytes *text, const char *start)
{
	const bool is_there = bytes_start_with(*text, start);

	*text = bytes_after(*text, is_there ? strlen(start) : 0);
	return is_there;
}

void skip_comments(struct bytes *text)
{
	for (const char *end;;) {
		*text = bytes_trim(*text);
		if (!bytes_start_with(*text, "/*") ||
		    !(end = bytes_find(bytes_after(*text, 2), "*/")))
			return;
		*text = bytes_between(end + 2, text->data + text->size);
	}
}

static bool is_relative_name(struct bytes text)
{
	return (skip(&text, "\"") || skip(&text, "<")) && !bytes_start_with(text, "/");
}

/* In a string or a header's name, what looks like a comment or a parameter is neither. */
static bool has_literal(struct bytes text)
{
	return memchr(text.data, '"', text.size) || memchr(text.data, '\'', text.size) ||
	       bytes_find(text, "</");
}

/* Adds the words of `text`, but not those of its comments, nor the `parameters`. */
static void add_words(struct words *words, struct bytes text, struct bytes parameters)
{
	const bool is_all = has_literal(text);

	for (struct bytes word; text.size; text = bytes_after(text, word.size ? word.size : 1)) {
		if (!is_all)
			skip_comments(&text);
		if (!text.size || (!is_all && (skip(&text, "//") || skip(&text, "/*"))))
			return;
		word = word_at(text);
		if (word.size && (is_all || !word_find(parameters, parameters.data, word)))
			words_add(words, word);
	}
}

static void add_macro(struct words *words, struct bytes macro)
{
	struct bytes body = bytes_after(macro, word_at(macro).size);
	struct bytes parameters = { body.data, 0 };

	if (bytes_start_with(body, "(") && bytes_split(&body, ')', &parameters) &&
	    bytes_find(parameters, "/*"))
		add_words(words, macro, bytes_of(""));
	else
		add_words(words, body, parameters);
}

bool skip_directive_sign(struct bytes *text)
{
	return skip(text, "#") || skip(text, "%:") || skip(text, "?\?=");
}

static void read_directive(struct includes *includes, struct bytes line)
{
	if (!skip_directive_sign(&line))
		return;
	skip_comments(&line);

	const struct bytes word = word_at(line);
	const int directive = name_index(directives, word);

	line = bytes_after(line, word.size);
	skip_comments(&line);
	if (directive == DEFINE && !memchr(line.data, '\0', line.size))
		text_add_word(&includes->macros, line);
	else if (directive >= 0 && (directive <= ELIF || !is_relative_name(line)))
		add_words(&includes->words, line, bytes_of(""));
}

/* The part of a line before the backslash that joins the next one to it. */
static bool find_splice(struct bytes line, struct bytes *before)
{
	const struct bytes rest = bytes_trim(line);
	const char *end = rest.data + rest.size;
	const size_t size = rest.size && end[-1] == '\\'                        ? 1
			    : rest.size >= 3 && memcmp(end - 3, "?\?/", 3) == 0 ? 3
										: 0;

	*before = bytes_between(line.data, end - size);
	return size;
}

/* Cuts a line off `rest`. If backslashes join several, the result lies in `room`. */
static struct bytes take_line(struct bytes *rest, char line_end, struct text *room)
{
	struct bytes line = { rest->data, 0 };

	text_truncate(room, 0);
	while (bytes_split(rest, line_end, &line) && find_splice(line, &line) && rest->size)
		text_add_bytes(room, line);
	if (!room->size)
		return line;
	text_add_bytes(room, line);
	return text_bytes(room);
}

static bool ends_in_comment(struct bytes line)
{
	const char *end = line.data + line.size;

	for (const char *at = end; (at = memrchr(line.data, '*', (size_t)(at - line.data)));) {
		if (at > line.data && at[-1] == '/')
			return true;
		if (at + 1 < end && at[1] == '/')
			return false;
	}
	return false;
}

/* Reads the directive that `rest` may start with, and returns how far it had to look. */
static size_t read_at(struct includes *includes, struct bytes rest, char line_end)
{
	const char *start = rest.data;
	struct text room = {};
	struct text whole = {};
	struct bytes line = take_line(&rest, line_end, &room);

	/* It goes on after a comment of several lines. */
	if (ends_in_comment(line))
		text_add_bytes(&whole, line);
	for (bool in_comment = whole.size; in_comment && rest.size;) {
		line = take_line(&rest, line_end, &room);

		const char *closed = bytes_find(line, "*/");

		if (closed) {
			line = bytes_between(closed, line.data + line.size);
			text_format(&whole, " %.*s", BYTES_ARGS(line));
			in_comment = ends_in_comment(bytes_after(line, 2));
		}
	}
	read_directive(includes, whole.size ? text_bytes(&whole) : line);
	includes->words.failed |= room.failed || whole.failed;
	text_fini(&room);
	text_fini(&whole);
	return (size_t)(rest.data - start);
}

bool may_start_directive(struct bytes text, const char *at)
{
	while (at > text.data && strchr(" \t\v\f", at[-1]))
		at--;
	return at == text.data || at[-1] == '\n' || at[-1] == '\r' || at[-1] == '/';
}

void includes_read(struct includes *includes, struct bytes text)
{
	const char line_end = memchr(text.data, '\n', text.size) ? '\n' : '\r';
	const char *end = text.data + text.size;
	size_t effort = 0;

	text = bytes_without_bom(text);
	for (const char *sign = "#%?"; *sign; sign++) {
		for (const char *at = text.data;
		     !includes->words.failed && (at = memchr(at, *sign, (size_t)(end - at)));
		     at++) {
			if (may_start_directive(text, at))
				effort += read_at(includes, bytes_between(at, end), line_end);
			includes->words.failed |= effort > MOST_READINGS * text.size;
		}
	}
}

bool includes_follow(struct words *words, struct bytes macros, struct words *found)
{
	struct text waiting[2] = {};
	struct bytes rest = macros;
	bool is_done = false;

	for (int round = 0; round < MOST_ROUNDS && !is_done; round++) {
		struct text *left = &waiting[round % 2];

		is_done = true;
		text_truncate(left, 0);
		/* Backwards, since a macro mostly uses earlier ones. */
		for (struct bytes macro; bytes_split_last_word(&rest, &macro);) {
			if (words_spell(words, word_at(macro))) {
				add_macro(words, macro);
				if (found)
					add_macro(found, macro);
				is_done = false;
			} else {
				text_add_word(left, macro);
			}
		}
		rest = text_bytes(left);
	}
	is_done &= !waiting[0].failed && !waiting[1].failed;
	text_fini(&waiting[0]);
	text_fini(&waiting[1]);
	return is_done;
}

pins includes_find_bases(struct includes *includes, const struct folders *folders)
{
	const bool is_known =
		includes_follow(&includes->words, text_bytes(&includes->macros), nullptr) &&
		!includes->macros.failed;
	pins found = 0;

	for (unsigned i = 0; i < folders->count; i++) {
		const struct bytes path = folders_prefix(folders, i);

		if (folders->all[i].base == i && bytes_start_with(path, "/") &&
		    (!is_known || words_spell(&includes->words, path)))
			found |= pin_of(i);
	}
	return found;
}

void includes_fini(struct includes *includes)
{
	words_fini(&includes->words);
	text_fini(&includes->macros);
}
