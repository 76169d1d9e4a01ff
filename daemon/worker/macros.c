#include "daemon/worker/macros.h"

#include "daemon/worker/tokens.h"
#include "protocol/message.h"
#include "protocol/words.h"

/* Each name is searched for in each text. */
constexpr int MOST_NAME_BYTES = 16 * 1024;

static void add_one(struct macros *macros, struct bytes name)
{
	const struct bytes known = text_bytes(&macros->names);

	if (name.size && !macros->failed && !word_find(known, known.data, name))
		text_format(&macros->names, " %.*s", BYTES_ARGS(name));
	macros->failed |= macros->names.failed || macros->names.size > MOST_NAME_BYTES;
}

void macros_begin(struct macros *macros, const char *builtins)
{
	macros_add(macros, bytes_of(builtins));
	macros->followed = macros->names.size;
}

void macros_add(struct macros *macros, struct bytes names)
{
	for (struct bytes name; bytes_split(&names, ' ', &name);)
		add_one(macros, name);
}

static bool has_one(const struct macros *macros, struct bytes text)
{
	struct bytes names = text_bytes(&macros->names);

	for (struct bytes name; word_next(&names, &name);)
		if (word_find(text, text.data, name))
			return true;
	return false;
}

bool macros_learn(struct macros *macros, const struct macros *known, struct bytes text)
{
	const size_t before = macros->names.size;

	if (!has_one(known, text))
		return false;
	macros->failed |= tokens_span_lines(text);
	text = bytes_without_bom(text);
	for (struct bytes definition;
	     !macros->failed && tokens_next_definition(&text, &definition);)
		if (has_one(known, definition))
			add_one(macros, word_at(definition));
	return macros->names.size > before;
}

void macros_add_enclosed(struct macros *macros, const struct macros *known, struct bytes text)
{
	const struct bytes names = text_bytes(&known->names);
	struct bytes last = {};
	ptrdiff_t open = 0;

	if (!has_one(known, text))
		return;
	for (struct bytes token; token_next(&text, &token);) {
		open += (*token.data == '(') - (*token.data == ')');
		if (is_word_character(*token.data) && word_find(names, names.data, token))
			last = token;
		/* A macro may have opened a parenthesis that is closed once too often. */
		if (open < 0 || (open && last.data == token.data))
			add_one(macros, last);
	}
}

bool macros_follow(struct macros *macros, struct bytes definitions)
{
	const size_t before = macros->names.size;
	struct text name = {};

	for (; macros->followed < macros->names.size && !name.failed;
	     macros->followed += 1 + name.size) {
		text_truncate(&name, 0);
		text_add_bytes(&name, word_at(bytes_after(text_bytes(&macros->names),
							  macros->followed + 1)));
		for (const char *at = definitions.data;
		     name.size && (at = word_find(definitions, at, text_bytes(&name))); at++) {
			const char *end =
				memrchr(definitions.data, '\0', (size_t)(at - definitions.data));

			add_one(macros,
				word_at(bytes_between(end ? end + 1 : definitions.data, at)));
		}
	}
	macros->failed |= name.failed;
	text_fini(&name);
	return macros->names.size > before;
}

bool macros_used(const struct macros *macros, struct bytes text)
{
	if (!has_one(macros, text))
		return false;
	text = bytes_without_bom(text);
	for (struct bytes rest = text, definition; tokens_next_definition(&rest, &definition);
	     text = rest)
		if (has_one(macros, bytes_between(text.data, definition.data)))
			return true;
	return has_one(macros, text);
}
