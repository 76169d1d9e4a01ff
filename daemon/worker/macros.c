#include "daemon/worker/macros.h"

#include "protocol/words.h"

/* The name of the macro whose definition holds the place `at`; empty if it is in none. */
static struct bytes defining_macro(struct bytes text, const char *at)
{
	const char *start = at;

	for (; start > text.data; start--) {
		const char *before = start - 1 - (start - 1 > text.data && start[-2] == '\r');

		if (start[-1] == '\n' && (before == text.data || before[-1] != '\\'))
			break;
	}

	struct bytes line = bytes_trim(bytes_between(start, at + 1));

	if (!bytes_start_with(line, "#") ||
	    !bytes_start_with(line = bytes_trim(bytes_after(line, 1)), "define"))
		return bytes_of("");
	line = bytes_trim(bytes_after(line, strlen("define")));
	return word_at(bytes_between(line.data, text.data + text.size));
}

static bool add_one(struct macros *macros, struct bytes name)
{
	const struct bytes known = text_bytes(&macros->names);

	if (!name.size || word_find(known, known.data, name))
		return false;
	text_format(&macros->names, " %.*s", BYTES_ARGS(name));
	return !macros->names.failed;
}

void macros_add(struct macros *macros, struct bytes names)
{
	for (struct bytes name; bytes_split(&names, ' ', &name);)
		add_one(macros, name);
}

bool macros_learn(struct macros *macros, struct bytes text)
{
	struct bytes names = text_bytes(&macros->names);
	struct macros found = { 0 };
	const size_t before = macros->names.size;

	for (struct bytes name; bytes_split(&names, ' ', &name);)
		for (const char *at = text.data; name.size && (at = word_find(text, at, name));
		     at++)
			add_one(&found, defining_macro(text, at));
	macros_add(macros, text_bytes(&found.names));
	macros->names.failed |= found.names.failed;
	text_fini(&found.names);
	return macros->names.size > before;
}

bool macros_used(const struct macros *macros, struct bytes text, bool even_defined)
{
	struct bytes names = text_bytes(&macros->names);

	for (struct bytes name; bytes_split(&names, ' ', &name);)
		for (const char *at = text.data; name.size && (at = word_find(text, at, name));
		     at++)
			if (even_defined || !defining_macro(text, at).size)
				return true;
	return macros->names.failed;
}
