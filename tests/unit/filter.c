/* The filter of keys, over a real store and its thread. */
#include "daemon/cache/filter.h"
#include "daemon/cache/store.h"
#include "daemon/settings.h"
#include "tests/support/test.h"

constexpr int STRANGERS = 1 << 30; /* the first number of a key that is never stored */

static struct digest key(unsigned number)
{
	return digest_of((struct bytes){ (const char *)&number, sizeof(number) });
}

static unsigned count_ruled_out(unsigned first, unsigned count)
{
	unsigned ruled_out = 0;

	for (unsigned i = first; i < first + count; i++) {
		const struct digest each = key(i);

		ruled_out += filter_rules_out(&each);
	}
	return ruled_out;
}

static void begin(unsigned count, const char *damage)
{
	struct database *database;
	struct error err;

	settings.cache_max_size = 1 << 30;
	ck_assert_int_eq(database_open(".", settings.cache_max_size, &database, &err), 0);
	for (unsigned i = 0; i < count; i++) {
		const struct digest each = key(i);

		database_put(database, &each, bytes_of("value"));
	}
	database_close(database);
	assert_exit(run("sqlite3 cache.db \"SELECT 1; %s\"", damage), 0);
	tasks_start(nullptr);
	ck_assert_int_eq(store_start(".", nullptr, &err), 0);
	filter_start();
}

static void end(void)
{
	filter_stop();
	store_stop();
}

static void turn(void)
{
	uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

/* It outgrows its room twice, with keys that come while it is being filled. */
START_TEST(it_rules_out_most_strangers_and_never_a_stored_key)
{
	unsigned count = 3000;

	begin(count, "");
	random_seed(1);
	while (count < 45000) {
		for (unsigned more = random_below(200); more; more--)
			store_post((struct store_op){ more % 2 ? STORE_PUT : STORE_PUT_IF_NEW,
						      .key = key(count++),
						      .blob = blob_copy(bytes_of("value")) });
		turn();
		ck_assert_uint_eq(count_ruled_out(count - 200, 200), 0);
		ck_assert_uint_eq(count_ruled_out(random_below(count - 500), 500), 0);
		EVENTUALLY((turn(), store_usage().entries + 2000 > count));
	}
	EVENTUALLY((turn(), count_ruled_out(STRANGERS, 1000) > 950));
	ck_assert_uint_eq(count_ruled_out(0, count), 0);
	end();
}
END_TEST

static void remove_all_but_100(struct database *database, struct store_op *)
{
	for (unsigned i = 100; i < 1000; i++) {
		const struct digest each = key(i);

		database_delete(database, &each);
	}
}

START_TEST(it_forgets_keys_once_most_are_removed)
{
	begin(1000, "");
	EVENTUALLY((turn(), count_ruled_out(STRANGERS, 100)));
	store_post((struct store_op){ STORE_CALL, remove_all_but_100 });
	for (unsigned i = 100; i < 1000; i++)
		filter_count_removal();
	EVENTUALLY((turn(), count_ruled_out(100, 900) > 890));
	ck_assert_uint_eq(count_ruled_out(0, 100), 0);
	end();
}
END_TEST

START_TEST(it_rules_out_nothing_if_a_key_cannot_be_read)
{
	begin(1200, _i ? "UPDATE entries SET key = x'80' WHERE id = 1" : "");
	for (int i = 0; i < 20; i++) {
		static struct task nobody = { task_forget };
		struct store_op *op = store_post((struct store_op){ STORE_USAGE, .task = &nobody });

		EVENTUALLY((turn(), op->done));
		store_release(op);
		sleep_ms(2);
	}
	ck_assert_int_eq(count_ruled_out(STRANGERS, 100) > 0, !_i);
	end();
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, it_rules_out_most_strangers_and_never_a_stored_key);
	tcase_add_test(tests, it_forgets_keys_once_most_are_removed);
	tcase_add_loop_test(tests, it_rules_out_nothing_if_a_key_cannot_be_read, 0, 2);
	return nullptr;
}
