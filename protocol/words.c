#include "protocol/words.h"

#include <stdlib.h>

constexpr int LONGEST = 255; /* a file's name */
constexpr int SLOT_BITS = 18;
constexpr int SLOTS = 1 << SLOT_BITS;
/* A slot's low bits. The rest are of the hash, whose collisions err to "may". */
constexpr int IS_USED = 1;
constexpr int IS_WHOLE = 2;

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
	return nullptr;
}

bool word_next(struct bytes *rest, struct bytes *word)
{
	while (rest->size && !is_word_character(*rest->data))
		*rest = bytes_after(*rest, 1);
	*word = word_at(*rest);
	*rest = bytes_after(*rest, word->size);
	return word->size;
}

static uint64_t hash_on(uint64_t hash, char character)
{
	return (hash ^ hash >> 32 ^ (unsigned char)character) * 0x9E3779B97F4A7C15;
}

static uint32_t tag_of(uint64_t hash)
{
	return (uint32_t)(hash >> 12) | IS_USED | IS_WHOLE;
}

/* The slot that has the hash, or the empty one that would. */
static uint32_t *find_slot(const struct words *words, uint64_t hash)
{
	size_t at = hash >> (64 - SLOT_BITS);

	while (words->starts[at] && (words->starts[at] | IS_WHOLE) != tag_of(hash))
		at = (at + 1) % SLOTS;
	return &words->starts[at];
}

void words_add(struct words *words, struct bytes word)
{
	uint64_t hash = 0;

	if (!words->starts)
		words->starts = calloc(SLOTS, sizeof(*words->starts));
	words->failed |= !words->starts || words->count > SLOTS / 2;
	for (size_t i = 0; i < word.size && word.size <= LONGEST && !words->failed; i++) {
		uint32_t *slot = find_slot(words, hash = hash_on(hash, word.data[i]));

		words->count += !*slot;
		*slot |= tag_of(hash) & ~(i + 1 < word.size ? (uint32_t)IS_WHOLE : 0);
	}
}

/* Digits are always at hand, since __COUNTER__ and __LINE__ can give any. */
static bool spell_word(const struct words *words, struct bytes word, const struct pieces *more,
		       bool may_be_one)
{
	bool is_reached[LONGEST + 1];
	size_t furthest = 0;

	if (word.size > LONGEST)
		return true;
	memset(is_reached, false, word.size + 1);
	for (size_t start = 0; start <= furthest && start < word.size; start++) {
		const size_t last = word.size - (!start && !may_be_one);
		const uint64_t ends = more ? more->ends[start] : 0;
		uint32_t slot = IS_USED;
		uint64_t hash = 0;

		if (start && !is_reached[start])
			continue;
		for (size_t i = start; (slot || ends) && i < last; i++) {
			const bool is_digit =
				i == start && word.data[i] >= '0' && word.data[i] <= '9';

			hash = hash_on(hash, word.data[i]);
			slot = slot && words->starts ? *find_slot(words, hash) : 0;
			if (is_digit || slot & IS_WHOLE || (ends && ends >> i & 1)) {
				is_reached[i + 1] = true;
				furthest = i + 1 > furthest ? i + 1 : furthest;
			}
		}
	}
	return furthest == word.size;
}

void pieces_add(struct pieces *pieces, struct bytes name, struct bytes word)
{
	for (size_t start = 0; word.size && start + word.size <= name.size; start++)
		if (memcmp(name.data + start, word.data, word.size) == 0)
			pieces->ends[start] |= 1ULL << (start + word.size - 1);
}

bool words_paste(const struct words *words, const struct pieces *more, struct bytes name)
{
	return words->failed || spell_word(words, name, more, false);
}

bool words_spell(const struct words *words, struct bytes text)
{
	for (struct bytes word; word_next(&text, &word);)
		if (!spell_word(words, word, nullptr, true))
			return words->failed;
	return true;
}

void words_fini(struct words *words)
{
	free(words->starts);
	*words = (struct words){};
}
