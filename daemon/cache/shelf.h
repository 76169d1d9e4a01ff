/*
 * The read-only tier: a bundle, of which only the index is in memory. It also answers for the list
 * of each source that it has results of, under that source's key for SHELF_USER. For the store's
 * thread.
 */
#pragma once

#include "protocol/digest.h"
#include "protocol/error.h"

/* Does nothing for an empty path. */
int shelf_open(const char *path, struct error *err);
void shelf_close(void);
/* This alone is for any thread. */
bool shelf_has(const struct digest *key);
/* The encoded entry, which the caller owns, or null. */
struct blob *shelf_get(const struct digest *key);
