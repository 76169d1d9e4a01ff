#include "protocol/words.h"

#include <stdlib.h>

enum {
	LONGEST = 255 /* a file's name */
};

struct letter {
	char character;
	bool ends_word;
	uint32_t child, sibling; /* 0 for none */
};

struct bytes word_at(struct bytes text)
{
	size_t size = 0;

	while (size < text.size && is_word_character(text.data[size]))
		size++;
	return (struct bytes){ text.data, size };
}

const char *word_find(struct bytes text, const char *at, struct bytes word)
{
	const char *end = text.data + text.size;

	for (; at < end && (at = bytes_find_bytes(bytes_between(at, end), word)); at++)
		if ((at == text.data || !is_word_character(at[-1])) &&
		    (at + word.size == end || !is_word_character(at[word.size])))
			return at;
	return NULL;
}

static bool next_word(struct bytes *rest, struct bytes *word)
{
	while (rest->size && !is_word_character(*rest->data))
		*rest = bytes_after(*rest, 1);
	*word = word_at(*rest);
	*rest = bytes_after(*rest, word->size);
	return word->size;
}

static uint32_t find_child(const struct words *words, uint32_t parent, char character)
{
	uint32_t at = words->count ? words->letters[parent].child : 0;

	while (at && words->letters[at].character != character)
		at = words->letters[at].sibling;
	return at;
}

static bool append(struct words *words, struct letter letter)
{
	struct letter *grown = array_grow(words->letters, words->count, sizeof(*grown));

	words->failed |= !grown;
	if (grown)
		(words->letters = grown)[words->count++] = letter;
	return grown;
}

void words_add(struct words *words, struct bytes word)
{
	uint32_t at = 0;

	if (word.size > LONGEST || (!words->count && !append(words, (struct letter){ 0 })))
		return;
	for (size_t i = 0; i < word.size; i++) {
		uint32_t child = find_child(words, at, word.data[i]);

		if (!child) {
			if (!append(words, (struct letter){ word.data[i],
							    .sibling = words->letters[at].child }))
				return;
			child = words->letters[at].child = (uint32_t)words->count - 1;
		}
		at = child;
	}
	words->letters[at].ends_word = true;
}

static bool spell_word(const struct words *words, struct bytes word)
{
	bool is_reached[LONGEST + 1];
	size_t furthest = 0;

	if (word.size > LONGEST)
		return true;
	memset(is_reached, false, word.size + 1);
	for (size_t start = 0; start <= furthest && start < word.size; start++) {
		uint32_t at = 0;

		for (size_t i = start; i < word.size && (!start || is_reached[start]); i++) {
			const bool is_digit =
				i == start && word.data[i] >= '0' && word.data[i] <= '9';

			at = find_child(words, at, word.data[i]);
			if (is_digit || (at && words->letters[at].ends_word)) {
				is_reached[i + 1] = true;
				furthest = i + 1 > furthest ? i + 1 : furthest;
			}
			if (!at)
				break;
		}
	}
	return furthest == word.size;
}

bool words_spell(const struct words *words, struct bytes text)
{
	for (struct bytes word; next_word(&text, &word);)
		if (!spell_word(words, word))
			return words->failed;
	return true;
}

void words_fini(struct words *words)
{
	free(words->letters);
	*words = (struct words){ 0 };
}
