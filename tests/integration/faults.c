/* Damage, kills and failing operations cost a recompile or a clear error, and never a wrong byte.
 */
#include "tests/support/faults.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "include/jitd.h"
#include "protocol/places.h"
#include "tests/support/tree.h"

constexpr int KERNELS = 40;

static struct bytes right[KERNELS];
static const char *sources[KERNELS];

static struct jitd_request request_for(unsigned number)
{
	return (struct jitd_request){ sizeof(struct jitd_request), sources[number], .name = "k.cu",
				      .language = number % 8 ? JITD_PTX : JITD_CUDA,
				      .options = "arch=sm_80" };
}

/* Returns the status. What compiles must be right, and what does not must say why. */
static enum jitd_status compile(struct jitd_client *client, unsigned number)
{
	const struct jitd_request request = request_for(number);
	struct jitd_result *result = jitd_compile(client, &request, 60000);
	const enum jitd_status status = jitd_result_status(result);
	struct bytes output;

	output.data = jitd_result_output(result, &output.size);
	if (status == JITD_OK && !right[number].data)
		right[number] =
			json_bytes(keep_json(json_stringn_nocheck(output.data, output.size)));
	else if (status == JITD_OK)
		assert_same_bytes(output, right[number]);
	else
		ck_assert_msg(status != JITD_FAILED && status != JITD_TIMEOUT &&
				      *jitd_result_message(result),
			      "%s", jitd_result_message(result));
	jitd_result_free(result);
	return status;
}

static void compile_all(void)
{
	struct jitd_client *client = jitd_client_new(nullptr);

	for (unsigned i = 0; i < KERNELS; i++)
		ck_assert_int_eq(compile(client, i), JITD_OK);
	jitd_client_free(client);
}

static void learn_the_right_answers(void)
{
	put("h.h", "#define N 5\n");
	for (unsigned i = 0; i < KERNELS; i++)
		sources[i] = i % 8 ? numbered_ptx(i)
				   : format("#include \"h.h\"\n__global__ void k(int *p) { *p = N "
					    "+ %u; }",
					    i);
	daemon_start("");
	compile_all();
	daemon_stop();
}

/* The cache is too small for all, so writes and evictions never stop. */
START_TEST(kills_at_random_moments_leave_no_wrong_byte)
{
	static const char settings[] = "--set cache.max_size=64K --set cache.memory=8K";
	const long kills = environment("JITD_TEST_KILLS")
				   ? strtol(environment("JITD_TEST_KILLS"), nullptr, 10)
				   : 40;
	long long compiles = 0;
	pid_t loads[3];
	int status;

	learn_the_right_answers();
	for (size_t i = 0; i < COUNT(loads); i++) {
		if ((loads[i] = fork()) != 0)
			continue;

		struct jitd_client *client = jitd_client_new(nullptr);

		random_seed(i);
		while (access("enough", F_OK) != 0 && getppid() != 1)
			if (compile(client, random_below(KERNELS)) != JITD_OK)
				sleep_ms(2);
		_exit(0);
	}
	random_seed(7);
	for (long i = 0; i < kills; i++) {
		daemon_start(settings);
		sleep_ms(random_below(250));
		compiles += i % 4 ? 0 : daemon_stat("compiles");
		ck_assert_ptr_null(strstr(read_file("daemon.log").data, "damaged"));
		daemon_kill();
	}
	daemon_start(settings);
	put("enough", "");
	for (size_t i = 0; i < COUNT(loads); i++)
		ck_assert(waitpid(loads[i], &status, 0) == loads[i] && status == 0);
	compile_all();
	daemon_stop();
	ck_assert_int_gt(compiles, 0);
	ck_assert_str_eq(run("sqlite3 cache/cache.db 'PRAGMA integrity_check'").out, "ok\n");
}
END_TEST

static void flip(const char *path)
{
	const int fd = open(path, O_RDWR | O_CLOEXEC);
	const off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);

	/* The format's version is left alone: a higher one is rightly refused. */
	for (int i = 0; i < 30 && size > 64; i++)
		REQUIRE(pwrite(fd, &(char){ (char)random_below(256) }, 1,
			       64 + random_below((unsigned)size - 64)) == 1);
	close(fd);
}

START_TEST(damaged_store_files_cost_a_recompile)
{
	static const char *const files[] = { "cache/cache.db", "cache/cache.db-wal" };

	learn_the_right_answers();
	random_seed(3);
	daemon_start("--set cache.memory=0");
	for (unsigned round = 0; round < 14; round++) {
		const char *file = files[round / 2 % 2];

		if (round % 2)
			daemon_kill();
		if (round < 4)
			flip(file);
		else
			run(round < 8    ? "truncate -s 5000 %s"
			    : round < 12 ? "rm %s"
					 : "rm -r cache/*; : %s",
			    file);
		if (round % 2)
			daemon_start("--set cache.memory=0");
		compile_all();
		compile_all();

		const long long compiles = daemon_stat("compiles");

		compile_all();
		ck_assert_msg(daemon_stat("compiles") == compiles,
			      "the cache has not recovered in round %u", round);
	}
}
END_TEST

START_TEST(a_newer_or_busy_cache_is_refused_unharmed)
{
	learn_the_right_answers();
	daemon_start("");
	assert_exit(run("jitd --cache-dir cache --socket other"), 69);
	compile_all();
	ck_assert_int_eq(daemon_stat("compiles"), 0);
	daemon_stop();
	assert_exit(run("sqlite3 cache/cache.db 'PRAGMA user_version = 99' && cp cache/cache.db "
			"before"),
		    0);
	assert_has(run("jitd --cache-dir cache").err, "from a newer jitd");
	assert_exit(run("cmp before cache/cache.db"), 0);
}
END_TEST

#ifndef __SANITIZE_ADDRESS__
static struct faults *share_faults(void)
{
	const int fd = open("faults", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	REQUIRE(ftruncate(fd, sizeof(struct faults)) == 0);
	setenv("FAULTS", format("%s/faults", getenv("HOME")), 1);
	setenv("LD_PRELOAD", format("%s/tests/libfaults.so", build_folder()), 1);
	return mmap(nullptr, sizeof(struct faults), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

START_TEST(a_full_disk_stops_storing_and_nothing_else)
{
	learn_the_right_answers();
	run("rm -r cache");

	struct faults *faults = share_faults();

	*faults = (struct faults){ FAULT_WRITE, _i ? 30 : 0, true };
	daemon_start("--set cache.memory=0");
	compile_all();
	ck_assert_int_gt(daemon_stat("disk_faults"), 0);
	faults->kind = FAULT_NONE;
	compile_all();
	ck_assert_int_ge(daemon_stat("disk_entries"), KERNELS);
}
END_TEST

/* Fails the first operation, then the second, until a round meets no fault. CUDA C++ skips some. */
START_TEST(each_failing_operation_gives_the_right_answer_or_an_error)
{
	static const char settings[] = "--set cache.memory=0 --set daemon.drain=0";

	learn_the_right_answers();

	struct faults *faults = share_faults();
	struct jitd_client *client = jitd_client_new(nullptr);
	pid_t daemon = daemon_start(settings);
	long count = 0;

	for (bool met = true; met; count += _i == 2 && !environment("JITD_TEST_KILLS") ? 5 : 1) {
		const unsigned number = _i == 2 ? 0 : 1;
		siginfo_t end = {};

		/* A comment makes it a miss, with the same code. */
		sources[number] = format("%s\n//", sources[number]);
		if (_i == 2)
			put("h.h", format("#define N 5\n//%ld\n", count));
		daemon_status();
		*faults = (struct faults){ _i ? FAULT_ALLOCATION : FAULT_WRITE, count };

		const enum jitd_status status = compile(client, number);

		if (status == JITD_OK)
			compile(client, number);
		/* The store writes after the reply, and a status waits for that. */
		if (!_i)
			daemon_status();
		met = faults->met;
		faults->kind = FAULT_NONE;
		ck_assert(_i || status == JITD_OK);
		/* It may give up, also after the reply. Clients then start it again, as systemd
		 * does. */
		if (run("jitctl status").status != 0) {
			ck_assert_int_eq(waitid(P_PID, (id_t)daemon, &end, WEXITED | WNOWAIT), 0);
			ck_assert_msg(end.si_code == CLD_EXITED, "allocation %ld: signal %d", count,
				      end.si_status);
			assert_has(read_file("daemon.log").data, "out of memory");
			daemon_forget();
			daemon = daemon_start(settings);
		}
		ck_assert_int_eq(compile(client, number), JITD_OK);
	}
	printf("%ld operations failed in turn\n", count);
	ck_assert_int_gt(count, 5);
	jitd_client_free(client);
}
END_TEST
#endif

START_TEST(a_crash_is_retried_once_and_leaves_a_reproducer)
{
	pid_t worker = 0;

	/* A sanitizer's handler hangs if the signal comes while the worker is still in fork(). */
	setenv("ASAN_OPTIONS", "handle_segv=0", 1);
	daemon_start("");
	for (int round = 0; round < 10; round++) {
		run("rm status; (jitctl compile %s --arch sm_90 --load never -- --maxrregcount %d "
		    "2>err; echo $? >s; mv s status) &",
		    data_path("many.ptx"), 100 + round);
		for (int kills = 0, last = 0; kills < (round ? 2 : 1); kills++, last = worker) {
			EVENTUALLY((worker = busy_worker("PTX")) && worker != last);
			kill(worker, round % 2 ? SIGSEGV : SIGKILL);
		}
		EVENTUALLY(access("status", F_OK) == 0);
		ck_assert_str_eq(read_file("status").data, round ? "70\n" : "0\n");
	}
	assert_has(read_file("err").data, "the PTX compiler");
	ck_assert_int_eq(daemon_stat("crashes"), 19);
	ck_assert_str_eq(run("ls cache/crashes | wc -l").out, "8\n");
	assert_exit(run("cd cache/crashes/1 && ptxas $(jq -r '.params.flags[]' job.json) input-0 "
			"-o ~/again && cmp input-0 %s",
			data_path("many.ptx")),
		    0);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, kills_at_random_moments_leave_no_wrong_byte);
	tcase_add_test(tests, damaged_store_files_cost_a_recompile);
	tcase_add_test(tests, a_newer_or_busy_cache_is_refused_unharmed);
	tcase_add_test(tests, a_crash_is_retried_once_and_leaves_a_reproducer);
	/* The sanitizer has a malloc() of its own. */
#ifndef __SANITIZE_ADDRESS__
	tcase_add_loop_test(tests, a_full_disk_stops_storing_and_nothing_else, 0, 2);
	tcase_add_loop_test(tests, each_failing_operation_gives_the_right_answer_or_an_error, 0, 3);
#endif
	return nullptr;
}
