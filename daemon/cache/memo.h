/*
 * Digests that a user's clients have reported, under names that are cheaper to get than a digest:
 * a fingerprint, or a file's stamp. No user sees another's, so a lie hurts only the liar.
 * It holds a bounded number.
 */
#pragma once

#include <sys/types.h>

#include "protocol/digest.h"

constexpr int MEMO_NAME_SIZE = 40;

/* Any thread may get and put. Many calls in a row are quicker between these two. */
void memo_hold(void);
void memo_let_go(void);

bool memo_get(uid_t user, struct bytes name, struct digest *out);
/* One that `lasts` has a name that will mean the same to the next daemon. */
void memo_put(uid_t user, struct bytes name, const struct digest *digest, bool lasts);

/* These keep the latest that last in a file of the folder. A missing or damaged one only costs
 * time. */
void memo_start(const char *folder);
void memo_stop(void);

/* The secret with which a user's clients make fingerprints. It lasts as long as the daemon. */
struct digest memo_secret(uid_t user);
