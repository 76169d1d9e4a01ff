#include "daemon/cache/memory.h"

#include "daemon/table.h"
#include <assert.h>
#include <utlist.h>

#include "daemon/log.h"

struct resident {
	struct digest key;
	struct entry entry;
	uint64_t expires;
	bool used;
	uint32_t users[7], user_count; /* the last to have used it */
	UT_hash_handle hh;
	struct resident *prev, *next;
};

static size_t cost(const struct entry *entry)
{
	return sizeof(struct resident) + sizeof(struct blob) + entry->blob->size;
}

static void drop(struct memory *memory, struct resident *resident)
{
	assert(memory->by_key);
	HASH_DEL(memory->by_key, resident);
	DL_DELETE(memory->by_use, resident);
	memory->size -= cost(&resident->entry);
	memory->count--;
	entry_fini(&resident->entry);
	free(resident);
}

static struct resident *find(struct memory *memory, const struct digest *key)
{
	struct resident *resident;

	HASH_FIND(hh, memory->by_key, key, sizeof(*key), resident);
	return resident;
}

void memory_remove(struct memory *memory, const struct digest *key)
{
	struct resident *resident = find(memory, key);

	if (resident)
		drop(memory, resident);
}

bool memory_add_user(struct memory *memory, const struct digest *key, uint32_t user)
{
	struct resident *resident = find(memory, key);

	for (size_t i = 0; resident && i < resident->user_count && i < COUNT(resident->users); i++)
		if (resident->users[i] == user)
			return false;
	if (resident)
		resident->users[resident->user_count++ % COUNT(resident->users)] = user;
	return true;
}

void memory_resize(struct memory *memory, size_t max_size)
{
	memory->max_size = max_size;
	while (memory->by_use && memory->size > max_size)
		drop(memory, memory->by_use);
}

void memory_fini(struct memory *memory)
{
	while (memory->by_use)
		drop(memory, memory->by_use);
}

const struct entry *memory_get(struct memory *memory, const struct digest *key, uint64_t now)
{
	struct resident *resident = find(memory, key);

	if (!resident)
		return nullptr;
	if (now >= resident->expires) {
		drop(memory, resident);
		return nullptr;
	}
	DL_DELETE(memory->by_use, resident);
	DL_APPEND(memory->by_use, resident);
	resident->used = true;
	return &resident->entry;
}

void memory_put(struct memory *memory, const struct digest *key, const struct entry *entry,
		uint64_t expires)
{
	struct resident *resident = find(memory, key);

	if (resident)
		drop(memory, resident);
	if (cost(entry) > memory->max_size)
		return;
	while (memory->by_use && memory->size + cost(entry) > memory->max_size)
		drop(memory, memory->by_use);
	resident = allocate(sizeof(*resident));
	*resident = (struct resident){ .key = *key, .entry = entry_ref(entry), .expires = expires };
	HASH_ADD(hh, memory->by_key, key, sizeof(*key), resident);
	DL_APPEND(memory->by_use, resident);
	memory->size += cost(entry);
	memory->count++;
}

struct blob *memory_take_used(struct memory *memory)
{
	struct resident *first = nullptr;
	size_t count = 0;

	for (struct resident *at = memory->by_use ? memory->by_use->prev : nullptr; at && at->used;
	     at = at->prev, count++) {
		at->used = false;
		first = at;
	}

	struct blob *keys = count ? blob_new(count * sizeof(struct digest)) : nullptr;

	for (size_t i = 0; keys && first; i++, first = first->next)
		((struct digest *)keys->data)[i] = first->key;
	return keys;
}
