#include "daemon/cache/database.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/cache/packing.h"
#include "daemon/log.h"
#include "protocol/places.h"

constexpr int SCHEMA_VERSION = 1;
constexpr int PAGE_SIZE = 4096;

/* Contents have a table of their own, so that marking an entry as used rewrites a small row. */
#define TABLES                                                                                  \
	"CREATE TABLE entries (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, "              \
	"used INTEGER NOT NULL, used_at INTEGER NOT NULL);"                                     \
	"CREATE INDEX entries_by_use ON entries (used);"                                        \
	"CREATE TABLE contents (id INTEGER PRIMARY KEY, packed BLOB NOT NULL);"                 \
	"CREATE TABLE uses (entry INTEGER, user INTEGER, privacy INTEGER, at INTEGER, "         \
	"name TEXT, source TEXT, about TEXT);"                                                  \
	"CREATE UNIQUE INDEX uses_by_entry ON uses (entry, user);"                              \
	"CREATE INDEX uses_by_name ON uses (user, name, at);"                                   \
	"CREATE INDEX uses_by_source ON uses (user, source, at);"                               \
	"CREATE TABLE importers (user INTEGER PRIMARY KEY);"                                    \
	"CREATE TABLE totals (entries INTEGER NOT NULL);"                                       \
	"CREATE TRIGGER entry_added AFTER INSERT ON entries "                                   \
	"BEGIN UPDATE totals SET entries = entries + 1; END;"                                   \
	"CREATE TRIGGER entry_deleted AFTER DELETE ON entries "                                 \
	"BEGIN DELETE FROM contents WHERE id = old.id; DELETE FROM uses WHERE entry = old.id; " \
	"UPDATE totals SET entries = entries - 1; "                                             \
	"END;"

static const char schema[] =
	"PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL;"
	"BEGIN;" TABLES "INSERT INTO totals VALUES (0); PRAGMA user_version = 1; COMMIT;";

enum query {
	GET,
	HAS,
	TOUCH,
	DELETE,
	INSERT,
	INSERT_CONTENT,
	EVICT,
	ENTRIES,
	PAGES,
	FREE_PAGES,
	HAS_TABLES,
	QUERIES
};

#define NEXT_USE "(SELECT ifnull(max(used), 0) + 1 FROM entries)"

static const char *const sql[QUERIES] = {
	[GET] = "SELECT packed FROM entries JOIN contents USING (id) WHERE key = ?",
	[TOUCH] = "UPDATE entries SET used = " NEXT_USE ", used_at = unixepoch() WHERE key = ?",
	[HAS] = "SELECT 1 FROM entries WHERE key = ?",
	[DELETE] = "DELETE FROM entries WHERE key = ?",
	[INSERT] = "INSERT INTO entries (key, used, used_at) VALUES (?, " NEXT_USE ", unixepoch())",
	[INSERT_CONTENT] = "INSERT OR REPLACE INTO contents VALUES (last_insert_rowid(), ?)",
	[EVICT] = "DELETE FROM entries WHERE id = (SELECT id FROM entries ORDER BY used LIMIT 1)",
	[ENTRIES] = "SELECT entries FROM totals",
	[PAGES] = "PRAGMA page_count",
	[FREE_PAGES] = "PRAGMA freelist_count",
	[HAS_TABLES] = "SELECT group_concat(sql || ';', '') = CAST(? AS TEXT) FROM sqlite_schema",
};

struct database {
	struct path path;
	uint64_t max_size;
	sqlite3 *connection; /* null while the file cannot be opened */
	sqlite3_stmt *statements[QUERIES];
	struct {
		const char *text;
		sqlite3_stmt *statement;
	} others[16]; /* of database_query() */
	struct packer packer;
	struct database_usage usage;
	bool corrupt, grown, shrunk, changed;
	int last_fault;
};

/* The write-ahead log counts against the size too, so it gets a share of it. */
static uint64_t log_size(const struct database *database)
{
	const uint64_t most = 4 << 20;

	return database->max_size / 8 < most ? database->max_size / 8 : most;
}

static bool check(struct database *database, int status)
{
	if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
		return true;
	database->usage.faults++;
	/* The statements are fixed, so one that is refused met a damaged schema. */
	database->corrupt |= status == SQLITE_CORRUPT || status == SQLITE_NOTADB ||
			     status == SQLITE_ERROR || status == SQLITE_CONSTRAINT;
	if (status != database->last_fault)
		log_line("%s: %s", database->path.text, sqlite3_errstr(status));
	database->last_fault = status;
	return false;
}

static bool execute(struct database *database, const char *statements)
{
	return check(database,
		     sqlite3_exec(database->connection, statements, nullptr, nullptr, nullptr));
}

/* Runs a query with at most one argument, and gives the number in its first row, if any. */
static bool run(struct database *database, enum query query, struct bytes argument,
		uint64_t *number)
{
	sqlite3_stmt *statement = database->statements[query];
	int status = argument.data ? sqlite3_bind_blob64(statement, 1, argument.data, argument.size,
							 SQLITE_STATIC)
				   : SQLITE_OK;

	if (status == SQLITE_OK)
		status = sqlite3_step(statement);
	if (status == SQLITE_ROW && number)
		*number = (uint64_t)sqlite3_column_int64(statement, 0);
	sqlite3_reset(statement);
	return check(database, status);
}

static uint64_t number_of(struct database *database, enum query query)
{
	uint64_t number = 0;

	run(database, query, (struct bytes){}, &number);
	return number;
}

static void disconnect(struct database *database)
{
	for (int i = 0; i < QUERIES; i++) {
		sqlite3_finalize(database->statements[i]);
		database->statements[i] = nullptr;
	}
	for (size_t i = 0; i < COUNT(database->others); i++)
		sqlite3_finalize(database->others[i].statement);
	memset(database->others, 0, sizeof(database->others));
	sqlite3_close(database->connection);
	database->connection = nullptr;
}

static int take_version(void *version, int, char **values, char **)
{
	*(long *)version = strtol(values[0], nullptr, 10);
	return 0;
}

/* Leaves a file of a newer version untouched. */
static bool connect_file(struct database *database, long *version)
{
	const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	char pragmas[256];
	uint64_t sound = 0;

	snprintf(
		pragmas, sizeof(pragmas),
		"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1024;"
		"PRAGMA wal_autocheckpoint = %lu; PRAGMA journal_size_limit = %lu;",
		log_size(database) / PAGE_SIZE / 2, log_size(database));

	bool ok = check(database, sqlite3_open_v2(database->path.text, &database->connection, flags,
						  nullptr)) &&
		  check(database, sqlite3_exec(database->connection, "PRAGMA user_version",
					       take_version, version, nullptr)) &&
		  *version <= SCHEMA_VERSION && (*version || execute(database, schema)) &&
		  execute(database, pragmas);

	for (int i = 0; ok && i < QUERIES; i++)
		ok = check(database, sqlite3_prepare_v3(database->connection, sql[i], -1,
							SQLITE_PREPARE_PERSISTENT,
							&database->statements[i], nullptr));
	/* A flipped bit can leave a schema that works, and yet never finds anything. */
	if (ok && run(database, HAS_TABLES, bytes_of(TABLES), &sound) && !sound)
		check(database, SQLITE_CORRUPT);
	/* One in the header can make a writable file read-only. */
	if (ok && sqlite3_db_readonly(database->connection, "main") &&
	    access(database->path.text, W_OK) == 0)
		check(database, SQLITE_CORRUPT);
	ok = ok && !database->corrupt;
	if (!ok)
		disconnect(database);
	return ok;
}

static void remove_files(const struct database *database)
{
	static const char *const suffixes[] = { "-wal", "-shm", "-journal", "" };
	struct path path;

	for (size_t i = 0; i < COUNT(suffixes); i++)
		if (path_format(&path, "%s%s", database->path.text, suffixes[i]))
			unlink(path.text);
}

/* Makes sure of a connection to a sound file that is still in its place. */
static bool ready(struct database *database)
{
	long version = 0;
	int moved = 0;

	if (database->connection && sqlite3_get_autocommit(database->connection))
		sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (database->corrupt || moved) {
		log_line("%s is %s; starting an empty cache", database->path.text,
			 moved ? "gone" : "damaged");
		disconnect(database);
		remove_files(database);
		database->corrupt = false;
		database->changed = true;
	}
	return database->connection || connect_file(database, &version);
}

int database_open(const char *folder, uint64_t max_size, struct database **out, struct error *err)
{
	struct database *database = allocate(sizeof(*database));
	long version = 0;

	database->max_size = max_size;
	database->grown = true; /* the limit may have shrunk */
	if (!path_format(&database->path, "%s/cache.db", folder)) {
		error_set(err, JITD_INVALID, "the cache folder's path is too long");
	} else if (connect_file(database, &version) || (database->corrupt && ready(database)) ||
		   database->last_fault == SQLITE_FULL || database->last_fault == SQLITE_IOERR) {
		/* A full or failing disk may recover, and compiling works meanwhile. */
		*out = database;
		return 0;
	} else if (version > SCHEMA_VERSION) {
		error_set(err, JITD_UNAVAILABLE,
			  "%s is from a newer jitd: its format is %ld, and this one reads up to %d",
			  database->path.text, version, SCHEMA_VERSION);
	} else {
		error_set(err, JITD_UNAVAILABLE, "cannot open %s: %s", database->path.text,
			  sqlite3_errstr(database->last_fault));
	}
	free(database);
	return -1;
}

void database_close(struct database *database)
{
	if (!database)
		return;
	database_commit(database);
	disconnect(database);
	packer_fini(&database->packer);
	free(database);
}

static bool begin(struct database *database)
{
	database->changed = true;
	return ready(database) &&
	       (!sqlite3_get_autocommit(database->connection) || execute(database, "BEGIN"));
}

struct blob *database_get(struct database *database, const struct digest *key)
{
	struct blob *value = nullptr;
	bool damaged = false;

	if (!ready(database))
		return nullptr;

	sqlite3_stmt *statement = database->statements[GET];

	sqlite3_bind_blob(statement, 1, key, sizeof(*key), SQLITE_STATIC);

	int status = sqlite3_step(statement);

	if (status == SQLITE_ROW) {
		struct bytes packed = { .data = sqlite3_column_blob(statement, 0) };

		packed.size = (size_t)sqlite3_column_bytes(statement, 0);
		damaged = !packer_unpack(&database->packer, key, packed, &value);
	}
	sqlite3_reset(statement);
	check(database, status);
	if (damaged) {
		database->usage.damaged++;
		log_line("%s: dropped an entry with a wrong checksum", database->path.text);
		database_delete(database, key);
	}
	return value;
}

void database_put(struct database *database, const struct digest *key, struct bytes value)
{
	struct blob *packed = packer_pack(&database->packer, key, value);

	/* An entry that would push out all others, and then itself, is not stored. */
	if (packed && packed->size < database->max_size / 2 && begin(database)) {
		database->grown = true;
		if (run(database, DELETE, digest_bytes(key), nullptr) &&
		    run(database, INSERT, digest_bytes(key), nullptr))
			run(database, INSERT_CONTENT, blob_bytes(packed), nullptr);
	}
	blob_unref(packed);
}

bool database_has(struct database *database, const struct digest *key)
{
	uint64_t found = 0;

	return ready(database) && run(database, HAS, digest_bytes(key), &found) && found;
}

void database_delete(struct database *database, const struct digest *key)
{
	if (begin(database))
		run(database, DELETE, digest_bytes(key), nullptr);
}

sqlite3_stmt *database_query(struct database *database, bool writes, const char *text)
{
	size_t i = 0;

	if (!(writes ? begin(database) : ready(database)))
		return nullptr;
	while (database->others[i].text && database->others[i].text != text)
		i++;
	if (!database->others[i].text &&
	    check(database, sqlite3_prepare_v2(database->connection, text, -1,
					       &database->others[i].statement, nullptr)))
		database->others[i].text = text;
	return database->others[i].statement;
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
	const int status = sqlite3_step(statement);

	if (status != SQLITE_ROW)
		sqlite3_reset(statement);
	check(database, status);
	return status == SQLITE_ROW;
}

bool database_is_corrupt(const struct database *database)
{
	return database->corrupt;
}

void database_read_packed(struct database *database, int64_t id, struct text *out)
{
	sqlite3_blob *blob = nullptr;

	if (check(database, sqlite3_blob_open(database->connection, "main", "contents", "packed",
					      id, 0, &blob))) {
		char *room = text_extend(out, (size_t)sqlite3_blob_bytes(blob));

		out->failed |=
			room && !check(database,
				       sqlite3_blob_read(blob, room, sqlite3_blob_bytes(blob), 0));
	}
	sqlite3_blob_close(blob);
}

bool database_shrink(struct database *database, uint64_t bytes)
{
	char pragma[64];

	if (!begin(database))
		return false;

	const uint64_t free_pages = number_of(database, FREE_PAGES);

	snprintf(pragma, sizeof(pragma), "PRAGMA incremental_vacuum(%lu)", bytes / PAGE_SIZE);
	database->shrunk = execute(database, pragma);
	return database->shrunk && free_pages > bytes / PAGE_SIZE;
}

void database_touch(struct database *database, const struct digest *key)
{
	if (begin(database))
		run(database, TOUCH, digest_bytes(key), nullptr);
}

uint64_t database_used_bytes(struct database *database)
{
	return !ready(database)
		       ? 0
		       : (number_of(database, PAGES) - number_of(database, FREE_PAGES)) * PAGE_SIZE;
}

/* Goes a little below the limit, so that not every put has to move pages. */
static bool evict(struct database *database)
{
	const uint64_t limit = database->max_size - log_size(database);
	const uint64_t slack = limit / 16 < (16 << 20) ? limit / 16 : 16 << 20;

	if (number_of(database, PAGES) * PAGE_SIZE <= limit)
		return false;
	while (!database->corrupt && database_used_bytes(database) > limit - slack &&
	       run(database, EVICT, (struct bytes){}, nullptr) &&
	       sqlite3_changes(database->connection))
		database->usage.evicted++;
	return execute(database, "PRAGMA incremental_vacuum");
}

void database_commit(struct database *database)
{
	const bool shrunk =
		(database->grown && begin(database) && evict(database)) || database->shrunk;

	database->grown = database->shrunk = false;
	if (!database->connection || sqlite3_get_autocommit(database->connection))
		return;
	if (!execute(database, "COMMIT"))
		sqlite3_exec(database->connection, "ROLLBACK", nullptr, nullptr, nullptr);
	else if (shrunk)
		execute(database, "PRAGMA wal_checkpoint(TRUNCATE)");
}

void database_rest(struct database *database)
{
	if (database->connection)
		sqlite3_db_release_memory(database->connection);
	packer_fini(&database->packer);
	database->packer = (struct packer){};
}

void database_resize(struct database *database, uint64_t max_size)
{
	database->max_size = max_size;
	database->grown = true;
}

struct database_usage database_usage(struct database *database)
{
	if (database->changed && ready(database)) {
		database->usage.entries = number_of(database, ENTRIES);
		database->usage.bytes = number_of(database, PAGES) * PAGE_SIZE;
		database->changed = false;
	}
	return database->usage;
}
