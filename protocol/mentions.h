/* Whether a folder's own path may have reached a compile other than through its flags. */
#pragma once

#include "protocol/text.h"

/* All the texts that a user's compile read. Starts as { 0 }, and the caller frees `all`. */
struct texts {
	struct bytes *all;
	size_t count;
	bool failed;
};

void texts_add(struct texts *texts, struct bytes text);
bool texts_mention(const struct texts *texts, struct bytes word);
/* Whether a macro may name a header in one of them. */
bool texts_compute_includes(const struct texts *texts);
/* Whether macros may spell an absolute path: its start is there, or each of its names. */
bool texts_mention_pieces(const struct texts *texts, struct bytes path);
/* Appends the bytes of the arrays in PTX, which is how it spells strings. A NUL follows `ptx`. */
void ptx_decode_arrays(struct bytes ptx, struct text *out);

static inline bool is_word_character(char c)
{
	return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}
