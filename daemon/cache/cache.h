/* Both tiers of the cache, as the loop thread sees them. */
#pragma once

#include "daemon/cache/memory.h"
#include "daemon/cache/store.h"

int cache_start(const char *folder, struct error *err);
/* Follows the settings, after a reload. */
void cache_resize(void);
/* For a daemon that has gone idle: gives back all memory but the memory tier. */
void cache_rest(void);
void cache_stop(void);

/* Looks in memory. The entry is valid until the cache is used again. */
const struct entry *cache_find(const struct digest *key);

/*
 * Looks on disk, with `*op` starting as null. When it is done, `out` has the entry, which is now in
 * memory too, or is left empty. To give up earlier, call store_release().
 */
enum progress cache_read(const struct digest *key, struct task *task, struct store_op **op,
			 struct entry *out);

void cache_put(const struct digest *key, const struct entry *entry, enum keep keep);
/* For an entry that the farm has too, so that the disk is in no hurry. */
void cache_put_copy(const struct digest *key, const struct entry *entry);
const struct memory *cache_memory(void);
/* Tells the store which entries have had hits in memory. */
void cache_report_use(void);
/* Takes it out of memory. */
void cache_forget(const struct digest *key);
/* False only if this was asked before, for the same entry and user. */
bool cache_is_new_to(const struct digest *key, uid_t user);
/* The users who have private entries. */
bool cache_has_importer(uid_t user);
void cache_add_importer(uid_t user);
