/*
 * Digests that a user's clients have reported, under names that are cheaper to get than a digest:
 * a fingerprint, or a file's stamp. No user sees another's, so a lie hurts only the liar.
 * It holds a bounded number, in memory only.
 */
#pragma once

#include <sys/types.h>

#include "protocol/digest.h"

enum {
	MEMO_NAME_SIZE = 40
};

bool memo_get(uid_t user, struct bytes name, struct digest *out);
void memo_put(uid_t user, struct bytes name, const struct digest *digest);
void memo_clear(void);

/* The secret with which a user's clients make fingerprints. It lasts as long as the daemon. */
struct digest memo_secret(uid_t user);
