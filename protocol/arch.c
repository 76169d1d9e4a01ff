#include "protocol/arch.h"

#include <stdio.h>
#include <strings.h>

#include "protocol/span.h"

static bool take_word(struct bytes *text, const char *word)
{
	size_t size = strlen(word);

	if (text->size < size || strncasecmp(text->data, word, size) != 0)
		return false;
	*text = bytes_after(*text, size);
	return true;
}

bool arch_parse(struct bytes text, struct arch *out)
{
	struct bytes major;
	uint64_t number;
	uint64_t minor;
	char suffix = 0;

	take_word(&text, "cu_target_");
	if ((take_word(&text, "sm") || take_word(&text, "compute")) && !take_word(&text, "_"))
		take_word(&text, "-");
	if (text.size && strchr("aAfF", text.data[text.size - 1]))
		suffix = (char)(text.data[--text.size] | 0x20);
	if (!bytes_split(&text, '.', &major) || !span_number(major, &number) || number > 999)
		return false;
	if (text.size) {
		if (text.size > 1 || !span_number(text, &minor))
			return false;
		number = number * 10 + minor;
	}
	if (number < 10 || number > 999)
		return false;
	*out = (struct arch){ (unsigned)number, suffix };
	return true;
}

struct arch_name arch_name(struct arch arch)
{
	struct arch_name name;

	snprintf(name.text, sizeof(name.text), "sm_%u%c", arch.number, arch.suffix);
	return name;
}

bool arch_runs_on(struct arch target, unsigned gpu)
{
	if (target.suffix == 'a')
		return target.number == gpu;
	return target.number / 10 == gpu / 10 && target.number <= gpu;
}

/* Takes the next word, past white space, commas and comments. */
static struct bytes next_word(struct bytes *ptx)
{
	while (ptx->size) {
		const char *closer = bytes_start_with(*ptx, "//")   ? "\n"
				     : bytes_start_with(*ptx, "/*") ? "*/"
								    : nullptr;
		size_t skip = 1;

		if (closer) {
			const char *end = bytes_find(bytes_after(*ptx, 2), closer);

			skip = end ? (size_t)(end - ptx->data) + strlen(closer) : ptx->size;
		} else if (!strchr(" \t\r\n\f\v,", ptx->data[0])) {
			break;
		}
		*ptx = bytes_after(*ptx, skip);
	}

	struct bytes word = { ptx->data, 0 };

	while (word.size < ptx->size && !strchr(" \t\r\n\f\v,/", word.data[word.size]))
		word.size++;
	*ptx = bytes_after(*ptx, word.size);
	return word;
}

struct bytes ptx_header_value(struct bytes ptx, const char *directive)
{
	/* A module must begin with .version and .target, and the latter may list other words. */
	constexpr int HEADER_WORDS = 6;

	ptx = bytes_without_bom(ptx);
	for (int i = 0; i < HEADER_WORDS; i++)
		if (bytes_are(next_word(&ptx), directive))
			return next_word(&ptx);
	return bytes_of("");
}

struct arch ptx_target(struct bytes ptx)
{
	struct arch target = {};

	arch_parse(ptx_header_value(ptx, ".target"), &target);
	return target;
}
