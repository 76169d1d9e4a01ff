/* A set of words, which tells whether a longer one can be put together from them. */
#pragma once

#include "protocol/text.h"

/* Starts as {}. */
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

/* The first place in `text`, from `at` on, where `word` stands by itself; or null. */
const char *word_find(struct bytes text, const char *at, struct bytes word);

void words_add(struct words *words, struct bytes word);

/* Whether each word of `text` is made of these and of digits. If in doubt, it is. */
bool words_spell(const struct words *words, struct bytes text);

/* A few more words, as far as they are parts of one name of at most LONGEST_IN_PIECES. */
constexpr int LONGEST_IN_PIECES = 64;

/* Starts as {}. */
struct pieces {
	uint64_t ends[LONGEST_IN_PIECES]; /* by start, a bit for each last place */
};

void pieces_add(struct pieces *pieces, struct bytes name, struct bytes word);

/* As words_spell(), but of two parts or more. `more` may be null. */
bool words_paste(const struct words *words, const struct pieces *more, struct bytes name);

void words_fini(struct words *words);
