/* jitctl list, show, remove, gc, verify, export and import. */
#include <stdlib.h>
#include <unistd.h>

#include "jitd.h"
#include "tests/support/test.h"

static void fill(unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		write_file(format("k%u.ptx", i), bytes_of(numbered_ptx(i)));
		jitctl(0, "compile k%u.ptx --load never --arch sm_%u -o k%u.cubin", i,
		       i % 2 ? 90 : 80, i);
	}
}

static size_t listed(const char *filters)
{
	return json_array_size(json_object_get(jitctl(0, "list %s", filters), "entries"));
}

START_TEST(entries_are_listed_shown_and_removed)
{
	daemon_start("");
	ck_assert_uint_eq(listed(""), 0);
	fill(6);
	ck_assert_uint_eq(listed("--since 1d"), 6);
	ck_assert_uint_eq(listed("--arch sm_90"), 3);
	ck_assert_uint_eq(listed("--name 'k[01].*' --arch 'sm_8*'"), 1);

	const char *key = json_text(jitctl(0, "compile k1.ptx --arch sm_90 --load never"), "key");

	assert_has(run("jitctl list").out, format("%.12s", key));
	assert_has(run("jitctl show %.8s", key).out, "k1.ptx");
	assert_exit(run("jitctl show %s -o shown", key), 0);
	assert_same_bytes(read_file("shown"), read_file("k1.cubin"));
	assert_has(error_of(jitctl(64, "remove")), "needs a key");
	assert_has(error_of(jitctl(64, "list --since soon")), "soon");
	assert_has(error_of(jitctl(64, "list --csv")), "does not take --csv");
	ck_assert_int_eq(json_int(jitctl(0, "remove %.12s", key), "removed"), 1);
	assert_has(error_of(jitctl(64, "show %s", key)), "none of your entries");
	assert_has(error_of(jitctl(64, "remove %s", key)), "none of your entries");
	ck_assert_str_eq(json_text(jitctl(0, "compile k1.ptx --arch sm_90 --load never"), "cache"),
			 "miss");
	ck_assert_int_eq(json_int(jitctl(0, "remove --arch sm_80"), "removed"), 3);
	ck_assert_int_eq(json_int(jitctl(0, "gc --unused-for 1h"), "removed"), 0);
	ck_assert_int_eq(json_int(jitctl(0, "gc --max-size 0"), "removed"), 3);
	ck_assert_uint_eq(listed(""), 0);

	run("cp k0.ptx \"$(printf 'a\\033[2J\\nb.ptx')\"; jitctl compile a*.ptx --load never");
	assert_has(run("jitctl list").out, "a\\x1b[2J\\x0ab.ptx\n");
}
END_TEST

START_TEST(verify_removes_what_is_damaged)
{
	daemon_start("--cache-dir store");
	fill(4);
	ck_assert_int_eq(json_int(jitctl(0, "verify"), "checked"), 4);
	daemon_stop();
	assert_exit(run("sqlite3 store/cache.db 'UPDATE contents SET packed = zeroblob(99) WHERE "
			"id = 2'"),
		    0);
	daemon_start("--cache-dir store");
	ck_assert_int_eq(json_int(jitctl(1, "verify"), "removed"), 1);
	ck_assert_int_eq(json_int(jitctl(0, "verify"), "checked"), 3);
}
END_TEST

START_TEST(a_bad_bundle_is_refused_at_its_place_and_nothing_is_lost)
{
	daemon_start("");
	fill(3);
	ck_assert_int_eq(json_int(jitctl(0, "export some.jitd --arch sm_80"), "exported"), 2);
	assert_exit(run("jitctl export - >all.jitd"), 0);

	const struct bytes bundle = read_file("all.jitd");

	assert_has(error_of(jitctl(64, "import k0.cubin")), "not a jitd bundle");
	assert_has(run("sed '1s/1/9/' all.jitd | jitctl import -").err, "newer jitd");
	random_seed(9);
	for (int i = 0; i < 60; i++) {
		const size_t at = 14 + random_below((unsigned)bundle.size - 14 - 64);

		((unsigned char *)bundle.data)[at] ^= i % 2;
		write_file("bad", (struct bytes){ bundle.data, i % 2 ? bundle.size : at });
		((unsigned char *)bundle.data)[at] ^= i % 2;
		assert_has(error_of(jitctl(64, "import bad")), ", which starts at byte ");
	}
	ck_assert_uint_eq(listed(""), 3);
	ck_assert_int_eq(json_int(jitctl(0, "verify"), "checked"), 3);
	jitctl(73, "export /dev/full");
	jitctl(69, "export all.jitd --socket none");
	assert_same_bytes(read_file("all.jitd"), bundle);
}
END_TEST

START_TEST(users_see_ship_and_remove_only_their_own)
{
	if (!invite_users())
		return;

	const char *one = as_user(61001);
	const char *two = as_user(61002);

	daemon_start("");
	write_file("k.ptx", bytes_of(numbered_ptx(1)));

	const char *key = json_text(
		parse(run("%s jitctl compile k.ptx --load never --json", one).out), "key");

	assert_has(run("%s jitctl list", one).out, "k.ptx");
	ck_assert_str_eq(run("%s jitctl list; %s jitctl list --user 61001", two, two).out, "");
	assert_exit(run("%s jitctl show %s", two, key), 64);
	assert_exit(run("%s jitctl remove %s", two, key), 64);
	assert_has(run("%s jitctl explain", two).out, "no miss");
	assert_has(run("%s jitctl explain k.ptx -- -O1", two).out, "None of your entries");
	assert_has(run("%s jitctl export none.jitd", two).out, "exported: 0");
	assert_has(run("%s jitctl gc", two).err, "owner");
	assert_has(run("%s jitctl verify", two).err, "owner");
	ck_assert_uint_eq(listed("--user 61001"), 1);
	assert_has(run("%s jitctl export one.jitd", one).out, "exported: 1");

	/* A bundle may hold anything, so it is trusted only by whoever imports it. */
	jitctl(0, "remove --all");
	assert_has(run("%s jitctl import one.jitd", one).out, "for your user alone");
	assert_has(run("%s jitctl compile k.ptx --load never", one).out, "(hit");
	assert_has(run("%s jitctl compile k.ptx --load never", two).out, "(miss");
	jitctl(0, "remove --all");
	ck_assert(json_flag(jitctl(0, "import one.jitd"), "shared"));
	assert_has(run("%s jitctl compile k.ptx --load never", two).out, "(hit");
}
END_TEST

static int make_output(struct jitd_claim *claim, void *number)
{
	jitd_claim_output(claim, "out", number, sizeof(unsigned));
	return 0;
}

START_TEST(a_hundred_thousand_entries_take_bounded_memory_and_hold_up_no_hit)
{
	static const char *const commands[] = { "list", "export all.jitd", "verify",
						"gc --unused-for 1h", "gc --max-size 1M" };
	const pid_t daemon = daemon_start("--set cache.memory=1M");
	struct jitd_client *client = jitd_client_new(nullptr);
	const struct jitd_request request = { sizeof(request), numbered_ptx(1) };

	/* Each job leaves its result, and the list that finds it. */
	for (unsigned i = 0; i < 50000; i++)
		jitd_result_free(jitd_run_job(client,
					      &(struct jitd_job){ sizeof(struct jitd_job), "t", &i,
								  sizeof(i), make_output, &i },
					      -1));
	EVENTUALLY(daemon_stat("disk_entries") == 100000);
	jitd_result_free(jitd_compile(client, &request, -1));

	const long long before = daemon_figure(daemon, "VmHWM");

	for (size_t i = 0; i < COUNT(commands); i++) {
		unsigned hits = 0;

		run("rm -f done; (%s jitctl %s >out; echo $? >end; mv end done) >/dev/null 2>&1 &",
		    IS_SANITIZED ? "" : "ulimit -d 16384;", commands[i]);
		for (; access("done", F_OK) != 0; hits++) {
			struct jitd_result *result = jitd_compile(client, &request, -1);

			ck_assert_int_eq(jitd_result_status(result), JITD_OK);
			jitd_result_free(result);
			sleep_ms(1);
		}
		ck_assert_str_eq(read_file("done").data, "0\n");
		printf("%s: %u hits meanwhile, daemon's peak %lld KiB from %lld\n", commands[i],
		       hits, daemon_figure(daemon, "VmHWM"), before);
		ck_assert(i == 3 || hits > 10);
		if (i == 0)
			ck_assert_str_eq(run("wc -l <out").out, "50002\n");
	}
	ck_assert(IS_SANITIZED || daemon_figure(daemon, "VmHWM") < before + 16384);
	ck_assert_int_lt(daemon_stat("disk_bytes"), 2 << 20);
	jitd_client_free(client);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, entries_are_listed_shown_and_removed);
	tcase_add_test(tests, verify_removes_what_is_damaged);
	tcase_add_test(tests, a_bad_bundle_is_refused_at_its_place_and_nothing_is_lost);
	tcase_add_test(tests, users_see_ship_and_remove_only_their_own);
	tcase_add_test(tests, a_hundred_thousand_entries_take_bounded_memory_and_hold_up_no_hit);
	return nullptr;
}
