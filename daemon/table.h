/* uthash, which ends the daemon as allocate() does when there is no memory. */
#pragma once

#include "daemon/log.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define uthash_fatal(message) out_of_memory()
/* uthash's own takes five times as long on a path. */
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>

/* A file whose tables are large defines this first. Chains grow to ten before a table does. */
#ifdef TABLE_BUCKETS_LOG2
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS (1U << TABLE_BUCKETS_LOG2)
#define HASH_INITIAL_NUM_BUCKETS_LOG2 TABLE_BUCKETS_LOG2
#endif
