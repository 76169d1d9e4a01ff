#include "daemon/cache/catalog.h"

#include <fnmatch.h>
#include <sqlite3.h>
#include <time.h>

#include "daemon/cache/entry.h"
#include "daemon/cache/packing.h"
#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/span.h"

constexpr int PAGE_ROWS = 500;
constexpr int PAGE_BYTES = 4 << 20;

static struct bytes column(sqlite3_stmt *statement, int index)
{
	const char *data = sqlite3_column_blob(statement, index);

	return (struct bytes){ data ? data : "", (size_t)sqlite3_column_bytes(statement, index) };
}

static void bind_text(sqlite3_stmt *statement, int index, struct bytes text)
{
	sqlite3_bind_text64(statement, index, text.size ? text.data : "", text.size,
			    SQLITE_TRANSIENT, SQLITE_UTF8);
}

/* Both stay as JSON spells them, since they are only compared with each other. */
static void bind_name_and_source(sqlite3_stmt *statement, int first, struct bytes about)
{
	const struct bytes name = span_unquote(span_member(about, "name"));
	const char *slash = name.size ? memrchr(name.data, '/', name.size) : nullptr;

	bind_text(statement, first, slash ? bytes_between(slash + 1, name.data + name.size) : name);
	bind_text(statement, first + 1, span_unquote(span_member(about, "source")));
}

void catalog_keys(struct database *database, struct store_op *op)
{
	const uint64_t faults = database_usage(database).faults;
	sqlite3_stmt *row = database_query(
		database, false, "SELECT key FROM entries WHERE key > ? ORDER BY key LIMIT ?");

	if (row) {
		sqlite3_bind_blob(row, 1, &op->key, sizeof(op->key), SQLITE_TRANSIENT);
		sqlite3_bind_int(row, 2, PAGE_ROWS);
	}
	while (row && database_step(database, row)) {
		const struct bytes key = column(row, 0);

		text_add_bytes(&op->text, key);
		/* A damaged index could lead round in circles. */
		op->text.failed |=
			key.size != sizeof(op->key) || memcmp(key.data, &op->key, key.size) <= 0;
	}
	op->text.failed |= !row || database_usage(database).faults != faults;
}

void catalog_note(struct database *database, struct store_op *op)
{
	sqlite3_stmt *statement = database_query(database, true,
						 "INSERT OR IGNORE INTO uses SELECT id, ?2, ?3, "
						 "?4, ?5, ?6, ?7 FROM entries WHERE key = ?1");

	if (!statement || !op->blob)
		return;
	sqlite3_bind_blob(statement, 1, &op->key, sizeof(op->key), SQLITE_TRANSIENT);
	sqlite3_bind_int64(statement, 2, op->user);
	sqlite3_bind_int64(statement, 3, (sqlite3_int64)op->size);
	sqlite3_bind_int64(statement, 4, (sqlite3_int64)op->posted_us);
	bind_name_and_source(statement, 5, blob_bytes(op->blob));
	bind_text(statement, 7, blob_bytes(op->blob));
	database_step(database, statement);
	if (op->size == PRIVATE_IMPORT &&
	    (statement = database_query(database, true,
					"INSERT OR IGNORE INTO importers VALUES (?)"))) {
		sqlite3_bind_int64(statement, 1, op->user);
		database_step(database, statement);
	}
}

static bool passes(const json_t *params, const char *member, struct bytes about)
{
	struct text value = {};

	if (!json_object_get(params, member))
		return true;
	span_string(span_member(about, member), &value);

	const char *pattern = json_text(params, member);
	const bool matches = fnmatch(pattern, text_string(&value), 0) == 0 ||
			     fnmatch(pattern, path_base(text_string(&value)), 0) == 0;

	text_fini(&value);
	return matches;
}

enum list_column {
	ID,
	KEY,
	USED_AT,
	USER,
	PRIVACY,
	ABOUT,
	SIZE
};

/* What is private is exported only when its user is asked for, so that no import shares it
 * unawares. */
static bool is_listed(const struct store_op *op, sqlite3_stmt *row)
{
	const json_t *asked = json_object_get(op->params, "user");
	const sqlite3_int64 user = sqlite3_column_int64(row, USER);
	const struct bytes about = column(row, ABOUT);
	const bool is_foreign = user != op->user &&
				(!op->sees_all || (!asked && json_flag(op->params, "contents") &&
						   sqlite3_column_int(row, PRIVACY)));

	return !is_foreign && (!asked || json_integer_value(asked) == user) &&
	       column(row, KEY).size == sizeof(struct digest) &&
	       (!json_int(op->params, "since_s") ||
		time(nullptr) - sqlite3_column_int64(row, USED_AT) <=
			json_int(op->params, "since_s")) &&
	       bytes_start_with(about, "{") && passes(op->params, "name", about) &&
	       passes(op->params, "stage", about) && passes(op->params, "arch", about);
}

static void write_row(sqlite3_stmt *row, size_t size, struct text *out)
{
	const struct bytes about = column(row, ABOUT);
	json_t *sound = span_parse(about, nullptr);

	text_add_comma(out);
	text_add(out, "{");
	text_add_digest_member(out, "key", (const struct digest *)column(row, KEY).data);
	text_add_number_member(out, "size", size);
	text_add_number_member(out, "used_at", (uint64_t)sqlite3_column_int64(row, USED_AT));
	text_add_number_member(out, "user", (uint64_t)sqlite3_column_int64(row, USER));
	text_format(out, ",\"about\":%.*s}", BYTES_ARGS(sound ? about : bytes_of("{}")));
	json_decref(sound);
}

#define ROWS "SELECT id, key, used_at, user, privacy, about, length(packed) "
#define JOINED "JOIN contents USING (id) "

void catalog_list(struct database *database, struct store_op *op)
{
	const char *prefix = json_text(op->params, "key");
	sqlite3_stmt *row =
		database_query(database, false,
			       *prefix ? ROWS "FROM entries JOIN uses ON entry = id " JOINED
					      "WHERE key >= ? ORDER BY key"
				       : ROWS "FROM uses CROSS JOIN entries ON entry = id " JOINED
					      "WHERE entry > ? ORDER BY entry");
	struct digest_hex lowest = digest_hex(&(struct digest){});
	struct text contents = {};
	sqlite3_int64 last = 0;
	sqlite3_int64 listed = 0;
	bool has_more = false;

	memcpy(lowest.text, prefix, strnlen(prefix, sizeof(lowest.text) - 1));
	if (row && *prefix && digest_parse(bytes_of(lowest.text), &op->key))
		sqlite3_bind_blob(row, 1, &op->key, sizeof(op->key), SQLITE_TRANSIENT);
	else if (row && !*prefix)
		sqlite3_bind_int64(row, 1, json_int(op->params, "after"));
	else
		row = nullptr;
	text_add(&op->text, "\"entries\":[");
	for (unsigned rows = 0; row && database_step(database, row); rows++) {
		const sqlite3_int64 id = sqlite3_column_int64(row, ID);

		has_more = id != last &&
			   (rows >= PAGE_ROWS || contents.size + op->text.size >= PAGE_BYTES);
		if (has_more ||
		    (*prefix &&
		     (column(row, KEY).size != sizeof(struct digest) ||
		      !bytes_start_with(
			      bytes_of(digest_hex((const struct digest *)column(row, KEY).data)
					       .text),
			      prefix))))
			break;
		last = id;
		if (id == listed || !is_listed(op, row))
			continue;
		listed = id;

		const size_t before = contents.size;

		if (json_flag(op->params, "contents"))
			database_read_packed(database, id, &contents);
		write_row(row,
			  json_flag(op->params, "contents")
				  ? contents.size - before
				  : (size_t)sqlite3_column_int64(row, SIZE),
			  &op->text);
	}
	sqlite3_reset(row);
	text_add(&op->text, "]");
	if (has_more && !*prefix)
		text_add_number_member(&op->text, "next", (uint64_t)last);
	op->blob = blob_copy(text_bytes(&contents));
	op->text.failed |= contents.failed || !op->blob;
	text_fini(&contents);
}

#define ALIKE(condition)                                                      \
	"SELECT * FROM (" ROWS "FROM uses JOIN entries ON entry = id " JOINED \
	"WHERE user = ?1 AND at < ?2 AND " condition " ORDER BY at DESC LIMIT 24)"

void catalog_find_alike(struct database *database, struct store_op *op)
{
	sqlite3_stmt *row =
		database_query(database, false,
			       ALIKE("source = ?4 AND ?4 != ''") " UNION ALL " ALIKE("name = ?3"));

	text_add(&op->text, "[");
	if (row) {
		sqlite3_bind_int64(row, 1, op->user);
		sqlite3_bind_int64(row, 2, (sqlite3_int64)op->size);
		bind_name_and_source(row, 3, blob_bytes(op->blob));
	}
	while (row && database_step(database, row))
		if (column(row, KEY).size == sizeof(struct digest))
			write_row(row, (size_t)sqlite3_column_int64(row, SIZE), &op->text);
	text_add(&op->text, "]");
}

static void drop_all(struct database *database, struct store_op *op, struct text *keys)
{
	for (size_t at = 0; at + sizeof(struct digest) <= keys->size; at += sizeof(struct digest))
		database_delete(database, (const struct digest *)(keys->data + at));
	text_add_number_member(&op->text, "removed", keys->size / sizeof(struct digest));
	op->blob = blob_copy(text_bytes(keys));
	op->text.failed |= keys->failed || !op->blob;
	text_fini(keys);
}

void catalog_remove(struct database *database, struct store_op *op)
{
	struct text keys = {};
	const json_t *hex;
	size_t i;

	json_array_foreach(json_object_get(op->params, "keys"), i, hex) {
		sqlite3_stmt *row = database_query(database, false,
						   "SELECT 1 FROM entries LEFT JOIN uses ON entry "
						   "= id WHERE key = ?1 AND (user = ?2 OR ?3)");

		if (!row || i >= PAGE_ROWS || !digest_parse(json_bytes(hex), &op->key))
			continue;
		sqlite3_bind_blob(row, 1, &op->key, sizeof(op->key), SQLITE_TRANSIENT);
		sqlite3_bind_int64(row, 2, op->user);
		sqlite3_bind_int(row, 3, op->sees_all);
		if (database_step(database, row))
			text_add_bytes(&keys, digest_bytes(&op->key));
		sqlite3_reset(row);
	}
	drop_all(database, op, &keys);
}

void catalog_collect(struct database *database, struct store_op *op)
{
	const json_t *most = json_object_get(op->params, "max_bytes");
	const json_t *age = json_object_get(op->params, "unused_s");
	int64_t excess =
		most ? (int64_t)database_used_bytes(database) - json_integer_value(most) : 0;
	sqlite3_stmt *row = database_query(
		database, false,
		"SELECT key, used_at, length(packed) FROM entries " JOINED "ORDER BY used");
	struct text keys = {};
	int64_t size = 0;

	for (unsigned rows = 0;
	     row && rows < PAGE_ROWS && size < PAGE_BYTES && database_step(database, row); rows++) {
		if (size >= excess && !(age && time(nullptr) - sqlite3_column_int64(row, 1) >=
						       json_integer_value(age)))
			break;
		/* Its rows in the other tables take some room too. */
		size += sqlite3_column_int64(row, 2) + 600;
		if (column(row, 0).size == sizeof(struct digest))
			text_add_bytes(&keys, column(row, 0));
	}
	sqlite3_reset(row);

	const bool has_removed = keys.size;

	drop_all(database, op, &keys);
	if (database_shrink(database, PAGE_BYTES) || has_removed)
		text_add_number_member(&op->text, "next", 1);
}

void catalog_verify(struct database *database, struct store_op *op)
{
	sqlite3_stmt *row = database_query(database, false,
					   "SELECT id, key, packed FROM entries LEFT " JOINED
					   "WHERE id > ? ORDER BY id");
	struct packer packer = {};
	struct text keys = {};
	unsigned rows = 0;
	size_t size = 0;
	sqlite3_int64 last = 0;

	if (row)
		sqlite3_bind_int64(row, 1, json_int(op->params, "after"));
	for (; row && rows < PAGE_ROWS / 4 && size < PAGE_BYTES / 4 && database_step(database, row);
	     rows++) {
		const struct digest *key = (const struct digest *)column(row, 1).data;
		struct blob *value = nullptr;
		struct entry entry = {};

		last = sqlite3_column_int64(row, 0);
		size += column(row, 2).size;
		if (column(row, 1).size == sizeof(*key) &&
		    (!packer_unpack(&packer, key, column(row, 2), &value) ||
		     (value && !entry_decode(value, &entry))))
			text_add_bytes(&keys, digest_bytes(key));
		entry_fini(&entry);
		blob_unref(value);
	}
	sqlite3_reset(row);
	packer_fini(&packer);
	text_add_number_member(&op->text, "checked", rows);
	text_add_bool_member(&op->text, "ruined", database_is_corrupt(database));
	if (last && !database_is_corrupt(database))
		text_add_number_member(&op->text, "next", (uint64_t)last);
	drop_all(database, op, &keys);
}
