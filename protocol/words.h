/* A set of words, which tells whether a longer one can be put together from them. */
#pragma once

#include "protocol/text.h"

/* Starts as { 0 }. */
struct words {
	uint32_t *starts; /* a hash table of every start of a word */
	size_t count;
	bool failed;
};

static inline bool is_word_character(char c)
{
	return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* The word that `text` starts with, which may be empty. */
struct bytes word_at(struct bytes text);

/* Cuts `rest` off after its next word. False when there is none. */
bool word_next(struct bytes *rest, struct bytes *word);

/* The first place in `text`, from `at` on, where `word` stands by itself; or NULL. */
const char *word_find(struct bytes text, const char *at, struct bytes word);

void words_add(struct words *words, struct bytes word);

/* If in doubt, they have. */
bool words_have(const struct words *words, struct bytes word);

/* Whether each word of `text` is made of these and of digits. If in doubt, it is. */
bool words_spell(const struct words *words, struct bytes text);

void words_fini(struct words *words);
