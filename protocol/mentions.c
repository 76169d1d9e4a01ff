#include "protocol/mentions.h"

#include <stdlib.h>

void texts_add(struct texts *texts, struct bytes text)
{
	struct bytes *grown = array_grow(texts->all, texts->count, sizeof(*grown));

	texts->failed |= !grown;
	if (grown)
		(texts->all = grown)[texts->count++] = text;
}

bool texts_mention(const struct texts *texts, struct bytes word)
{
	for (size_t i = 0; i < texts->count; i++)
		if (bytes_find_bytes(texts->all[i], word))
			return true;
	return texts->failed;
}

static bool names_header(struct bytes text)
{
	for (const char *at; (at = bytes_find(text, "include"));) {
		const char *end = text.data + text.size;
		const char *before = at;

		while (before > text.data && (before[-1] == ' ' || before[-1] == '\t'))
			before--;

		const bool asks = (before > text.data && before[-1] == '#') ||
				  (at - text.data >= 6 && memcmp(at - 6, "__has_", 6) == 0);

		while (at < end && is_word_character(*at))
			at++;
		while (at < end && (*at == ' ' || *at == '\t' || *at == '('))
			at++;
		if (asks && at < end && (is_word_character(*at) || *at == '\\' || *at == '/'))
			return true;
		text = bytes_between(at, end);
	}
	return false;
}

bool texts_compute_includes(const struct texts *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		if (names_header(texts->all[i]))
			return true;
	return false;
}

bool texts_mention_pieces(const struct texts *texts, struct bytes path)
{
	if (texts_mention(texts, (struct bytes){ path.data, 1 + strcspn(path.data + 1, "/") }))
		return true;
	for (struct bytes name; bytes_split(&path, '/', &name);)
		if (!texts_mention(texts, name))
			return false;
	return true;
}

void ptx_decode_arrays(struct bytes ptx, struct text *out)
{
	for (const char *at; (at = bytes_find(ptx, "] = {"));) {
		char *end = (char *)at + strlen("] = ");

		do {
			const char byte = (char)strtoul(end + 1, &end, 10);

			text_add_bytes(out, (struct bytes){ &byte, 1 });
		} while (*end == ',');
		ptx = bytes_between(end, ptx.data + ptx.size);
	}
}
