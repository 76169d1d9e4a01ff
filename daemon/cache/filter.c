#include "daemon/cache/filter.h"

#include <stdlib.h>

#include "daemon/cache/catalog.h"

constexpr int KEYS_PER_WORD = 8; /* when it is full, and lets 3% of the misses through */
constexpr int LEAST_WORDS = 1024;
constexpr int PAUSE_MS = 1; /* between pages of keys, so that few hits wait for one */

static void take_keys(struct task *task);

static struct task reader = { take_keys };
static uv_timer_t pause_timer;
static struct store_op *page;
static struct digest last_read;
static uint64_t *words; /* null after a fault, until the next key is added */
static size_t word_count, key_count, removed_count;
static bool is_started, is_complete;

/* A key is a digest, so its bytes serve as the hashes. */
static uint64_t *word_of(const struct digest *key, uint64_t *bits)
{
	uint64_t hashes[2];

	memcpy(hashes, key, sizeof(hashes));
	*bits = 0;
	for (int i = 0; i < 4; i++)
		*bits |= 1ULL << (hashes[1] >> 6 * i) % 64;
	return &words[hashes[0] % word_count];
}

/* False once it is full. */
static bool add(const struct digest *key)
{
	uint64_t bits;
	uint64_t *word = word_of(key, &bits);

	key_count += (*word & bits) != bits;
	*word |= bits;
	return key_count <= word_count * KEYS_PER_WORD;
}

static void drop(void)
{
	store_release(page);
	page = nullptr;
	task_forget(&reader);
	if (pause_timer.loop)
		uv_timer_stop(&pause_timer);
	free(words);
	words = nullptr;
	is_complete = false;
}

static void read_page(uv_timer_t *timer)
{
	if (timer)
		uv_timer_stop(timer);
	store_release(page);
	page = store_post(
		(struct store_op){ STORE_CALL, catalog_keys, last_read, .task = &reader });
}

static void take_keys(struct task *)
{
	const struct digest *keys = (const struct digest *)page->text.data;
	const size_t count = page->text.size / sizeof(*keys);
	bool ok = !page->text.failed;

	for (size_t i = 0; ok && i < count; i++)
		ok = add(&keys[i]);
	if (!ok) {
		drop();
	} else if (count) {
		last_read = keys[count - 1];
		timer_repeat(&pause_timer, read_page, PAUSE_MS);
	} else {
		is_complete = true;
	}
}

void filter_start(void)
{
	drop();
	is_started = true;
	key_count = removed_count = 0;
	word_count = LEAST_WORDS + 2 * store_usage().entries / KEYS_PER_WORD;
	last_read = (struct digest){};
	if ((words = calloc(word_count, sizeof(*words))))
		read_page(nullptr);
}

void filter_stop(void)
{
	drop();
	is_started = false;
}

void filter_add(const struct digest *key)
{
	if (is_started && !(words && add(key)))
		filter_start();
}

void filter_count_removal(void)
{
	if (is_complete && ++removed_count > key_count / 2)
		filter_start();
}

bool filter_rules_out(const struct digest *key)
{
	uint64_t bits;

	if (!is_complete)
		return false;

	const uint64_t word = *word_of(key, &bits);

	return (word & bits) != bits;
}
