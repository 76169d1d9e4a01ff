/* The start that all keys share. */
#pragma once

#include <sys/types.h>

#include "protocol/digest.h"

/* Raise the format whenever the same fields would come to mean another result. */
static inline void key_begin(struct hasher *hasher, const char *stage, const struct digest *tool)
{
	hasher_init(hasher);
	hasher_add(hasher, "format", bytes_of("1"));
	hasher_add(hasher, "stage", bytes_of(stage));
	hasher_add(hasher, "tool", digest_bytes(tool));
}

/* Whose results the read-only tier has. */
#define SHELF_USER ((uid_t) - 3)

/* Where a user's own copy of an entry, or of a list, is. */
static inline struct digest key_for_user(const struct digest *key, uid_t user)
{
	struct hasher hasher;

	key_begin(&hasher, "private", key);
	hasher_add(&hasher, "user", (struct bytes){ (const char *)&user, sizeof(user) });
	return hasher_finish(&hasher);
}
