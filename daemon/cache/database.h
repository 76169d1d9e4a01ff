/*
 * The SQLite store. One thread at a time uses it, and it is the only connection. A fault never
 * reaches the caller: a read becomes a miss, a write is lost, and a damaged file is replaced.
 */
#pragma once

#include "protocol/digest.h"
#include "protocol/error.h"

struct database;

struct database_usage {
	uint64_t entries, bytes;
	uint64_t evicted, damaged, faults; /* since it was opened */
};

/* Fails for a folder that cannot hold a cache, and for a cache from a newer release. */
int database_open(const char *folder, uint64_t max_size, struct database **out, struct error *err);
void database_close(struct database *database);

/* The caller owns the result. */
struct blob *database_get(struct database *database, const struct digest *key);

/* Changes gather in one transaction until database_commit(), which also evicts. */
void database_put(struct database *database, const struct digest *key, struct bytes value);
void database_touch(struct database *database, const struct digest *key);
void database_commit(struct database *database);

void database_resize(struct database *database, uint64_t max_size);
struct database_usage database_usage(struct database *database);
