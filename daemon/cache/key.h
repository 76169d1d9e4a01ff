/* The start that all keys share. */
#pragma once

#include "protocol/digest.h"

/* Raise the format whenever the same fields would come to mean another result. */
static inline void key_begin(struct hasher *hasher, const char *stage, const struct digest *tool)
{
	hasher_init(hasher);
	hasher_add(hasher, "format", bytes_of("1"));
	hasher_add(hasher, "stage", bytes_of(stage));
	hasher_add(hasher, "tool", digest_bytes(tool));
}
