/*
 * Values as the server holds them. It can neither read one, nor make one, nor move one to another
 * name.
 *
 *   sealed := nonce:12 AES-256-GCM(zstd-frame, with the name as associated data) tag:16
 */
#pragma once

#include "protocol/bytes.h"
#include "protocol/error.h"

/* Derives the key. Afterwards the others work on any thread. */
int seal_start(const char *key_file, struct error *err);
/* NULL when out of memory. */
struct blob *seal(const char *name, struct bytes value);
/* NULL if it is not what a holder of the key sealed under this name. Overwrites `sealed`. */
struct blob *unseal(const char *name, struct blob *sealed);
