/* The memory tier, the database and the queue, without a daemon. */
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/cache/database.h"
#include "daemon/cache/memory.h"
#include "daemon/jobs/queue.h"
#include "tests/support/test.h"

static const struct digest *key(unsigned number)
{
	static struct digest digest;

	digest = digest_of(bytes_of(format("%u", number)));
	return &digest;
}

/* Bytes that do not compress. */
static struct bytes value(unsigned number, size_t size)
{
	char *data = (char *)format("%*s", (int)size, "");

	random_seed(number);
	for (size_t i = 0; i < size; i++)
		data[i] = (char)random_below(256);
	return (struct bytes){ data, size };
}

static void remember(struct memory *memory, unsigned number, size_t size, uint64_t expires)
{
	struct blob *blob = entry_encode(
		&(struct entry){ .ok = true, .parts[PART_OUTPUT] = value(number, size) });
	struct entry entry;

	ck_assert(entry_decode(blob, &entry));
	memory_put(memory, key(number), &entry, expires);
	entry_fini(&entry);
	blob_unref(blob);
}

START_TEST(memory_drops_the_least_recently_used_and_the_expired)
{
	struct memory memory = { .max_size = 35000 };

	remember(&memory, 1, 10000, UINT64_MAX);
	remember(&memory, 2, 10000, UINT64_MAX);
	remember(&memory, 3, 10000, 60);
	assert_same_bytes(memory_get(&memory, key(1), 0)->parts[PART_OUTPUT], value(1, 10000));

	struct blob *used = memory_take_used(&memory);

	assert_same_bytes(blob_bytes(used), digest_bytes(key(1)));
	ck_assert_ptr_null(memory_take_used(&memory));
	remember(&memory, 4, 10000, UINT64_MAX);
	remember(&memory, 5, 40000, UINT64_MAX);
	ck_assert_ptr_null(memory_get(&memory, key(2), 0));
	ck_assert_ptr_null(memory_get(&memory, key(5), 0));
	ck_assert_ptr_nonnull(memory_get(&memory, key(3), 59));
	ck_assert_ptr_null(memory_get(&memory, key(3), 60));
	ck_assert_uint_eq(memory.count, 2);
	blob_unref(used);
	memory_fini(&memory);
	ck_assert_uint_eq(memory.size, 0);
}
END_TEST

static struct database *open_database(uint64_t max_size)
{
	struct database *database = nullptr;
	struct error err;

	ck_assert_msg(database_open(".", max_size, &database, &err) == 0, "%s", err.message);
	return database;
}

/* Whether the entry is there. If it is, it must be right. */
static bool has(struct database *database, unsigned number, size_t size)
{
	struct blob *found = database_get(database, key(number));
	bool present = found != nullptr;

	if (found)
		assert_same_bytes(blob_bytes(found), value(number, size));
	blob_unref(found);
	return present;
}

static long long file_size(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 ? info.st_size : 0;
}

static void change_database(const char *statements)
{
	sqlite3 *connection;

	ck_assert_int_eq(sqlite3_open("cache.db", &connection), SQLITE_OK);
	ck_assert_int_eq(sqlite3_exec(connection, statements, nullptr, nullptr, nullptr),
			 SQLITE_OK);
	sqlite3_close(connection);
}

START_TEST(eviction_keeps_what_is_used_and_gives_the_space_back)
{
	struct database *database = open_database(2 << 20);

	for (unsigned i = 0; i < 200; i++) {
		database_touch(database, key(0));
		database_put(database, key(i), value(i, 40000));
		database_commit(database);
		ck_assert_int_le(file_size("cache.db") + file_size("cache.db-wal"), 2 << 20);
	}
	ck_assert(has(database, 0, 40000) && has(database, 199, 40000) &&
		  has(database, 170, 40000));
	ck_assert(!has(database, 1, 40000));
	ck_assert_uint_eq(database_usage(database).entries + database_usage(database).evicted, 200);
	database_put(database, key(999), value(999, 3 << 20));
	ck_assert(!has(database, 999, 3 << 20) && has(database, 199, 40000));
	database_close(database);

	database = open_database(256 << 10);
	database_commit(database);
	ck_assert_int_le(file_size("cache.db") + file_size("cache.db-wal"), 256 << 10);
	ck_assert(has(database, 199, 40000));
	database_close(database);
}
END_TEST

START_TEST(entries_are_compressed_and_bound_to_their_keys)
{
	struct database *database = open_database(1 << 30);

	database_put(database, key(1), value(1, 100));
	database_put(database, key(2), value(2, 100));
	database_put(database, key(3), bytes_of(format("%*s", 1 << 20, "")));
	database_close(database);
	ck_assert_int_lt(file_size("cache.db"), 64 << 10);
	change_database("UPDATE contents SET packed = (SELECT packed FROM contents WHERE id = 2) "
			"WHERE id = 1");
	database = open_database(1 << 30);
	ck_assert(!has(database, 1, 100) && has(database, 2, 100));
	ck_assert_uint_eq(database_usage(database).damaged, 1);
	ck_assert_uint_eq(database_usage(database).entries, 2);
	database_close(database);
}
END_TEST

START_TEST(damage_costs_entries_and_nothing_else)
{
	struct database *database = open_database(1 << 30);

	for (unsigned i = 0; i < 8; i++)
		database_put(database, key(i), value(i, 3000));
	database_close(database);

	const struct bytes sound = read_file("cache.db");

	for (unsigned round = 0; round < 600; round++) {
		char *copy = malloc(sound.size);

		REQUIRE(copy != nullptr);
		memcpy(copy, sound.data, sound.size);
		random_seed(1000 + round);
		/* The format's version is left alone: a higher one is rightly refused. */
		for (int flips = 0; flips < 20; flips++) {
			size_t at = random_below(round % 3 ? (unsigned)sound.size : 4096);

			copy[at] = (char)(at >= 60 && at < 64 ? copy[at]
							      : copy[at] ^ (1 << random_below(8)));
		}
		write_file("cache.db",
			   (struct bytes){ copy, round % 10 ? sound.size
							    : random_below((unsigned)sound.size) });
		free(copy);
		database = open_database(1 << 30);
		for (unsigned i = 0; i < 8; i++)
			has(database, i, 3000);
		/* The damage may show only in a write, which is then lost. */
		for (int tries = 0; tries < 2 || (tries == 2 && !has(database, 50, 3000));
		     tries++) {
			database_put(database, key(50), value(50, 3000));
			database_commit(database);
		}
		ck_assert_msg(has(database, 50, 3000), "round %u", round);
		database_close(database);
	}
}
END_TEST

START_TEST(a_deleted_file_comes_back)
{
	struct database *database = open_database(1 << 30);

	unlink("cache.db");
	database_put(database, key(1), value(1, 100));
	database_close(database);
	database = open_database(1 << 30);
	ck_assert(has(database, 1, 100));
	database_close(database);
}
END_TEST

START_TEST(a_newer_cache_is_refused_and_left_alone)
{
	struct database *database;
	struct error err;

	database_close(open_database(1 << 30));
	change_database("PRAGMA user_version = 99");

	const struct bytes before = read_file("cache.db");

	ck_assert_int_eq(database_open(".", 1 << 30, &database, &err), -1);
	assert_has(err.message, "newer jitd");
	assert_same_bytes(read_file("cache.db"), before);
}
END_TEST

START_TEST(users_take_turns)
{
	static const uid_t users[] = { 1, 1, 1, 1, 2, 2, 3 };
	static const int order[] = { 0, 4, 6, 2, 5, 3 };
	struct queue_item items[COUNT(users)] = {};
	struct queue queue = {};

	for (size_t i = 0; i < COUNT(users); i++)
		queue_add(&queue, &items[i], users[i]);
	queue_remove(&queue, &items[1]);
	for (size_t i = 0; i < COUNT(order); i++)
		ck_assert_ptr_eq(queue_take(&queue, nullptr), &items[order[i]]);
	ck_assert_ptr_null(queue_take(&queue, nullptr));
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, memory_drops_the_least_recently_used_and_the_expired);
	tcase_add_test(tests, eviction_keeps_what_is_used_and_gives_the_space_back);
	tcase_add_test(tests, entries_are_compressed_and_bound_to_their_keys);
	tcase_add_test(tests, damage_costs_entries_and_nothing_else);
	tcase_add_test(tests, a_deleted_file_comes_back);
	tcase_add_test(tests, a_newer_cache_is_refused_and_left_alone);
	tcase_add_test(tests, users_take_turns);
	return nullptr;
}
