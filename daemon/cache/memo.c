#define TABLE_BUCKETS_LOG2 12U
#include "daemon/cache/memo.h"

#include "daemon/table.h"
#include <assert.h>
#include <pthread.h>
#include <sys/random.h>
#include <utlist.h>

#include "daemon/cache/packing.h"
#include "daemon/log.h"
#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/text.h"

constexpr int MAX_NOTES = 131072;
constexpr int MOST_SAVED = 4096;

struct label {
	uint32_t user, size;
	char name[MEMO_NAME_SIZE];
};

struct note {
	struct label label;
	struct digest digest;
	bool lasts;
	uint64_t turn; /* in which it went to the end of `by_use` */
	UT_hash_handle hh;
	struct note *prev, *next;
};

/* The file is a row of these, packed under `format`. */
struct saved {
	struct label label;
	struct digest digest;
};

static const struct digest format = { "digests 1" };
static struct path file;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; /* guards the rest */
static struct note *by_label, *by_use;
static uint64_t turns;

void memo_hold(void)
{
	pthread_mutex_lock(&lock);
}

void memo_let_go(void)
{
	pthread_mutex_unlock(&lock);
}

static void put_last(struct note *note)
{
	note->turn = ++turns;
	DL_APPEND(by_use, note);
}

static struct note *find(uid_t user, struct bytes name, struct label *label)
{
	struct note *note;

	assert(name.size <= MEMO_NAME_SIZE);
	*label = (struct label){ .user = user, .size = (uint32_t)name.size };
	memcpy(label->name, name.data, name.size);
	HASH_FIND(hh, by_label, label, sizeof(*label), note);
	return note;
}

static void drop(struct note *note)
{
	assert(by_label);
	HASH_DEL(by_label, note);
	DL_DELETE(by_use, note);
	free(note);
}

bool memo_get(uid_t user, struct bytes name, struct digest *out)
{
	struct label label;

	memo_hold();

	struct note *note = find(user, name, &label);

	/* Moving a note costs more than finding it, so one stays that is far from being dropped. */
	if (note && turns - note->turn > (note->lasts ? MOST_SAVED : MAX_NOTES) / 2) {
		DL_DELETE(by_use, note);
		put_last(note);
	}
	if (note)
		*out = note->digest;
	memo_let_go();
	return note != nullptr;
}

void memo_put(uid_t user, struct bytes name, const struct digest *digest, bool lasts)
{
	struct label label;

	memo_hold();

	struct note *note = find(user, name, &label);

	if (note || HASH_COUNT(by_label) == MAX_NOTES)
		drop(note ? note : by_use);
	note = allocate(sizeof(*note));
	note->label = label;
	note->digest = *digest;
	note->lasts = lasts;
	HASH_ADD(hh, by_label, label, sizeof(label), note);
	put_last(note);
	memo_let_go();
}

void memo_start(const char *folder)
{
	struct packer packer = { .most = MOST_SAVED * sizeof(struct saved) };
	struct blob *packed = path_format(&file, "%s/digests", folder)
				      ? io_read_file(file.text, 2 * packer.most)
				      : nullptr;
	struct blob *row = nullptr;

	if (packed)
		packer_unpack(&packer, &format, blob_bytes(packed), &row);
	for (size_t i = row ? row->size / sizeof(struct saved) : 0; i-- > 0;) {
		const struct saved *saved = (const struct saved *)row->data + i;

		if (saved->label.size <= MEMO_NAME_SIZE)
			memo_put(saved->label.user,
				 (struct bytes){ saved->label.name, saved->label.size },
				 &saved->digest, true);
	}
	blob_unref(row);
	blob_unref(packed);
	packer_fini(&packer);
}

void memo_stop(void)
{
	struct packer packer = {};
	struct text row = {};

	/* The most recently used come first. */
	for (const struct note *at = by_use ? by_use->prev : nullptr; at;
	     at = at == by_use ? nullptr : at->prev) {
		const struct saved saved = { at->label, at->digest };

		if (at->lasts && row.size < MOST_SAVED * sizeof(saved))
			text_add_bytes(&row, (struct bytes){ (const char *)&saved, sizeof(saved) });
	}
	while (by_use)
		drop(by_use);

	struct blob *packed = row.size ? packer_pack(&packer, &format, text_bytes(&row)) : nullptr;

	if (packed)
		io_write_file(file.text, blob_bytes(packed));
	blob_unref(packed);
	text_fini(&row);
	packer_fini(&packer);
}

struct digest memo_secret(uid_t user)
{
	static struct digest seed;
	static bool seeded;
	struct hasher hasher;

	while (!seeded)
		seeded = getrandom(&seed, sizeof(seed), 0) == sizeof(seed);
	hasher_init(&hasher);
	hasher_add(&hasher, "seed", digest_bytes(&seed));
	hasher_add(&hasher, "user", (struct bytes){ (const char *)&user, sizeof(user) });
	return hasher_finish(&hasher);
}
