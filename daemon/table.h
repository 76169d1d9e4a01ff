/* uthash, which ends the daemon as allocate() does when there is no memory. */
#pragma once

#include "daemon/log.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define uthash_fatal(message) out_of_memory()
/* uthash's own takes five times as long on a path. */
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>
