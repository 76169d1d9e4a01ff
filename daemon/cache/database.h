/*
 * The SQLite store. One thread at a time uses it, and it is the only connection. A fault never
 * reaches the caller: a read becomes a miss, a write is lost, and a damaged file is replaced.
 */
#pragma once

#include <sqlite3.h>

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
bool database_has(struct database *database, const struct digest *key);
void database_delete(struct database *database, const struct digest *key);
void database_touch(struct database *database, const struct digest *key);
void database_commit(struct database *database);

/* Frees the memory that only makes it faster. */
void database_rest(struct database *database);
void database_resize(struct database *database, uint64_t max_size);
struct database_usage database_usage(struct database *database);

/* For catalog.c. `text` is a constant. Null if the store is out of order. */
sqlite3_stmt *database_query(struct database *database, bool writes, const char *text);
/* Whether there is a row. If not, the statement has been reset. */
bool database_step(struct database *database, sqlite3_stmt *statement);
void database_read_packed(struct database *database, int64_t id, struct text *out);
uint64_t database_used_bytes(struct database *database);
/* Gives so much free space back, and says whether there is more. */
bool database_shrink(struct database *database, uint64_t bytes);
/* The next use then starts an empty one. */
bool database_is_corrupt(const struct database *database);
