/* The memory tier: entries by key, the least recently used going first. No I/O and no clock. */
#pragma once

#include "daemon/cache/entry.h"

struct resident;

/* Starts as { .max_size = N }. */
struct memory {
	size_t max_size, size, count;
	struct resident *by_key, *by_use;
};

void memory_fini(struct memory *memory);
void memory_resize(struct memory *memory, size_t max_size);

/* Valid until the next change. */
const struct entry *memory_get(struct memory *memory, const struct digest *key, uint64_t now);

/* Replaces what the key had. `expires` may be UINT64_MAX. */
void memory_put(struct memory *memory, const struct digest *key, const struct entry *entry,
		uint64_t expires);

/* The keys that were read since the last call or put, oldest first; null if none. */
struct blob *memory_take_used(struct memory *memory);
void memory_remove(struct memory *memory, const struct digest *key);
/* False if the entry is known to have had this user. */
bool memory_add_user(struct memory *memory, const struct digest *key, uint32_t user);
