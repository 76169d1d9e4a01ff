/* Joining, the life and death of workers, and the tiers of the cache. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/support/raw.h"
#include "tests/support/test.h"

static json_t *compile_numbered(unsigned number)
{
	write_file("k.ptx", bytes_of(numbered_ptx(number)));
	return jitctl(0, "compile k.ptx --arch sm_80 --load never -o k.cubin");
}

enum {
	FIRST_STAYS,
	FIRST_LEAVES_LATE,
	FIRST_LEAVES_EARLY
};

START_TEST(identical_requests_compile_once)
{
	struct raw callers[64];
	int misses = 0;

	daemon_start("--set jobs.workers=2");

	const pid_t worker = freeze_worker();

	for (size_t i = 0; i < COUNT(callers); i++) {
		raw_open(&callers[i]);
		raw_compile(&callers[i], 1, numbered_ptx(1));
		raw_sync(&callers[i]);
		if (i == 0)
			EVENTUALLY(json_int(daemon_status(), "running") == 1);
		if (i == 0 && _i == FIRST_LEAVES_EARLY)
			raw_close(&callers[0]);
	}
	if (_i == FIRST_LEAVES_LATE)
		raw_close(&callers[0]);
	EVENTUALLY(json_int(daemon_status(), "connections") == (_i == FIRST_STAYS ? 65 : 64));
	kill(worker, SIGCONT);
	for (size_t i = _i != FIRST_STAYS; i < COUNT(callers); i++) {
		const char *cache = json_text(raw_result(&callers[i]), "cache");

		misses += strcmp(cache, "miss") == 0;
		ck_assert(strcmp(cache, "miss") == 0 || strcmp(cache, "joined") == 0);
		ck_assert_ptr_nonnull(
			bytes_find(blob_bytes(callers[i].last->attachments[0]), ".text.k1"));
		raw_close(&callers[i]);
	}
	ck_assert_int_eq(misses, 1);
	ck_assert_int_eq(daemon_stat("compiles"), 2); /* with the one that made the worker */
}
END_TEST

START_TEST(sixty_four_processes_compile_once)
{
	daemon_start("");
	assert_exit(run("seq 64 | xargs -P 64 -I {} jitctl compile %s --arch sm_90 --load never -o "
			"{}.cubin",
			data_path("sort.ptx")),
		    0);
	ck_assert_str_eq(run("sha256sum *.cubin | cut -c-64 | uniq -c | awk '{print $1}'").out,
			 "64\n");
	ck_assert_int_eq(daemon_stat("compiles"), 1);
}
END_TEST

START_TEST(a_job_that_nobody_waits_for_is_stopped)
{
	struct raw raw;

	daemon_start("");

	const pid_t worker = freeze_worker();

	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(1));
	shutdown(raw.fd, SHUT_WR);
	EVENTUALLY(json_int(daemon_status(), "running") == 1);
	raw_close(&raw);
	EVENTUALLY(kill(worker, 0) < 0);
	ck_assert_int_eq(json_int(daemon_status(), "running"), 0);
}
END_TEST

static pid_t parent_of(pid_t pid)
{
	return (pid_t)strtol(strstr(read_file(format("/proc/%d/status", pid)).data, "PPid:") + 5,
			     nullptr, 10);
}

START_TEST(a_killed_worker_or_parent_fails_no_request)
{
	struct raw raw;

	daemon_start("--set jobs.workers=1");
	compile_numbered(7);

	const pid_t worker = freeze_worker();

	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(1));
	raw_compile(&raw, 2, numbered_ptx(2));
	EVENTUALLY(json_int(daemon_status(), "queued") == 1);
	kill(_i ? parent_of(worker) : worker, SIGKILL);
	ck_assert(json_flag(raw_result(&raw), "ok"));
	ck_assert(json_flag(raw_result(&raw), "ok"));
	assert_has(read_file("daemon.log").data,
		   _i ? "its parent process died" : "killed by signal 9 (SIGKILL)");
	ck_assert_str_eq(json_text(compile_numbered(7), "cache"), "hit");
	ck_assert_int_eq(daemon_stat("crashes"), 1);
	raw_close(&raw);
}
END_TEST

START_TEST(a_daemon_that_was_installed_anew_still_starts_its_tools)
{
	const char *install =
		format("mkdir -p bin; install '%1$s'/jitd '%1$s'/jitd-worker bin", build_folder());

	assert_exit(run("%s", install), 0);
	setenv("PATH", format("%s/bin:%s", getenv("HOME"), getenv("PATH")), 1);
	daemon_start("");
	assert_exit(run("%s", install), 0);
	jitctl(0, "link %s --arch sm_90", data_path("saxpy.ptx"));
}
END_TEST

START_TEST(workers_are_reused_replaced_and_retired)
{
	daemon_start("--set jobs.idle=1s");

	const pid_t worker = freeze_worker();

	kill(worker, SIGCONT);
	ck_assert_int_eq(freeze_worker(), worker);
	kill(worker, SIGKILL);
	EVENTUALLY(kill(worker, 0) < 0);

	const pid_t next = freeze_worker();

	EVENTUALLY(kill(next, 0) < 0);
	ck_assert_int_eq(daemon_stat("crashes"), 0);
}
END_TEST

START_TEST(a_job_past_its_deadline_is_stopped_and_not_remembered)
{
	daemon_start("--set jobs.timeout=2s");
	freeze_worker();
	write_file("k.ptx", bytes_of(numbered_ptx(1)));
	assert_has(error_of(jitctl(75, "compile k.ptx --arch sm_80")), "jobs.timeout");
	ck_assert_str_eq(json_text(compile_numbered(1), "cache"), "miss");
}
END_TEST

START_TEST(a_job_that_eats_memory_is_stopped_and_not_remembered)
{
	static const char *const files[] = { "array", "registers", "array" };

	daemon_start("--set jobs.memory=300M");
	for (size_t i = 0; i < COUNT(files); i++)
		assert_has(error_of(jitctl(75, "compile %s/memory_%s.ptx --arch sm_90",
					   data_path("awkward"), files[i])),
			   "out of memory");
	ck_assert_int_eq(daemon_stat("compiles"), 3);
	compile_numbered(1);
}
END_TEST

START_TEST(entries_outlive_the_daemon_and_errors_do_not)
{
	daemon_start("");
	write_file("bad.ptx", bytes_of(format("%s oops", numbered_ptx(1))));
	ck_assert_str_eq(json_text(jitctl(1, "compile bad.ptx"), "cache"), "miss");
	ck_assert_str_eq(json_text(jitctl(1, "compile bad.ptx"), "cache"), "hit");

	const char *key = json_text(compile_numbered(1), "key");
	const struct bytes cubin = read_file("k.cubin");

	ck_assert_int_eq(daemon_stat("disk_entries"), 1);
	daemon_kill();
	daemon_start("");
	ck_assert_str_eq(json_text(compile_numbered(1), "tier"), "disk");
	assert_same_bytes(read_file("k.cubin"), cubin);
	ck_assert_str_eq(json_text(compile_numbered(1), "tier"), "memory");
	ck_assert_str_eq(json_text(compile_numbered(1), "key"), key);
	ck_assert_str_eq(json_text(jitctl(1, "compile bad.ptx"), "cache"), "miss");
}
END_TEST

START_TEST(hits_in_either_tier_keep_an_entry_on_disk)
{
	daemon_start(_i ? "--set cache.max_size=96K"
			: "--set cache.max_size=96K --set cache.memory=0");
	for (unsigned i = 1; i < 100; i++) {
		compile_numbered(0);
		compile_numbered(i);
	}
	ck_assert_int_gt(daemon_stat("evicted"), 0);
	ck_assert_int_le(daemon_stat("disk_bytes"), 96 << 10);
	daemon_stop();
	daemon_start("");
	ck_assert_str_eq(json_text(compile_numbered(0), "tier"), "disk");
	ck_assert_str_eq(json_text(compile_numbered(1), "cache"), "miss");
}
END_TEST

START_TEST(a_ruined_cache_costs_a_recompile)
{
	daemon_start("");
	compile_numbered(1);

	const struct bytes cubin = read_file("k.cubin");

	daemon_stop();
	write_file("cache/cache.db", bytes_of(format("%9000s", "not a database")));
	daemon_start("");
	ck_assert_str_eq(json_text(compile_numbered(1), "cache"), "miss");
	assert_same_bytes(read_file("k.cubin"), cubin);
	ck_assert_int_eq(daemon_stat("disk_entries"), 1);
}
END_TEST

static bool compiles_at_low_priority(void)
{
	const pid_t worker = freeze_worker();
	const struct ran group = run("cat /proc/%d/autogroup", worker);

	kill(worker, SIGCONT);
	ck_assert_int_gt(getpriority(PRIO_PROCESS, (id_t)worker), getpriority(PRIO_PROCESS, 0));
	return !*group.out || strstr(group.out, " nice 10");
}

START_TEST(compilers_give_way_also_to_other_sessions)
{
	daemon_start("");
	EVENTUALLY(compiles_at_low_priority());
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, compilers_give_way_also_to_other_sessions);
	tcase_add_loop_test(tests, identical_requests_compile_once, FIRST_STAYS,
			    FIRST_LEAVES_EARLY + 1);
	tcase_add_test(tests, sixty_four_processes_compile_once);
	tcase_add_test(tests, a_job_that_nobody_waits_for_is_stopped);
	tcase_add_loop_test(tests, a_killed_worker_or_parent_fails_no_request, 0, 2);
	tcase_add_test(tests, a_daemon_that_was_installed_anew_still_starts_its_tools);
	tcase_add_test(tests, workers_are_reused_replaced_and_retired);
	tcase_add_test(tests, a_job_past_its_deadline_is_stopped_and_not_remembered);
	tcase_add_test(tests, a_job_that_eats_memory_is_stopped_and_not_remembered);
	tcase_add_test(tests, entries_outlive_the_daemon_and_errors_do_not);
	tcase_add_loop_test(tests, hits_in_either_tier_keep_an_entry_on_disk, 0, 2);
	tcase_add_test(tests, a_ruined_cache_costs_a_recompile);
	return nullptr;
}
