#include "daemon/cache/memo.h"

#include "daemon/table.h"
#include <assert.h>
#include <sys/random.h>
#include <utlist.h>

#include "daemon/log.h"

enum {
	MAX_NOTES = 131072
};

struct label {
	uint32_t user, size;
	char name[MEMO_NAME_SIZE];
};

struct note {
	struct label label;
	struct digest digest;
	UT_hash_handle hh;
	struct note *prev, *next;
};

static struct note *by_label, *by_use;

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
	struct note *note = find(user, name, &label);

	if (!note)
		return false;
	DL_DELETE(by_use, note);
	DL_APPEND(by_use, note);
	*out = note->digest;
	return true;
}

void memo_put(uid_t user, struct bytes name, const struct digest *digest)
{
	struct label label;
	struct note *note = find(user, name, &label);

	if (note || HASH_COUNT(by_label) == MAX_NOTES)
		drop(note ? note : by_use);
	note = allocate(sizeof(*note));
	note->label = label;
	note->digest = *digest;
	HASH_ADD(hh, by_label, label, sizeof(label), note);
	DL_APPEND(by_use, note);
}

void memo_clear(void)
{
	while (by_use)
		drop(by_use);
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
