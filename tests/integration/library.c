/* libjitd, through its public header. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jitd.h"
#include "tests/support/test.h"

constexpr int KERNELS = 24;

static struct jitd_request request_for(unsigned number)
{
	struct jitd_request request = JITD_REQUEST_INIT;

	request.source = numbered_ptx(number);
	request.options = "arch=sm_80";
	return request;
}

/* Frees the result. Safe on any thread. */
static bool is_kernel(struct jitd_result *result, unsigned number)
{
	struct bytes cubin;
	char name[32];
	size_t count;

	snprintf(name, sizeof(name), "k%u", number);
	cubin.data = jitd_result_output(result, &cubin.size);

	const struct jitd_kernel *kernels = jitd_result_kernels(result, &count);
	bool right = jitd_result_status(result) == JITD_OK && count == 1 &&
		     strcmp(kernels[0].name, name) == 0 && bytes_find(cubin, name);

	jitd_result_free(result);
	return right;
}

static void assert_fails(struct jitd_result *result, enum jitd_status status, const char *cause)
{
	ck_assert_int_eq(jitd_result_status(result), status);
	assert_has(jitd_result_message(result), cause);
	ck_assert_ptr_null(jitd_result_output(result, nullptr));
	ck_assert(json_denies(parse(jitd_result_json(result)), "ok"));
	jitd_result_free(result);
}

START_TEST(a_call_misses_then_hits_and_failures_are_named)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_request request = request_for(1);

	assert_fails(jitd_compile(client, &request, -1), JITD_UNAVAILABLE, "jitd.sock");
	daemon_start("");
	for (int i = 0; i < 2; i++) {
		struct jitd_result *result = jitd_compile(client, &request, -1);

		ck_assert_int_eq(jitd_result_cache(result), i ? JITD_CACHE_HIT : JITD_CACHE_MISS);
		ck_assert_str_eq(jitd_result_message(result), "");
		ck_assert(is_kernel(result, 1));
	}
	request.flags = (const char *[]){ "--fmadd", nullptr };
	assert_fails(jitd_compile(client, &request, -1), JITD_INVALID, "--fmad'");
	request = (struct jitd_request){ .size = sizeof(request),
					 .source = ".version 8.0 oops",
					 .name = "my.ptx" };
	assert_fails(jitd_compile(client, &request, -1), JITD_FAILED, "my.ptx, line 1");
	request.size = 0;
	assert_fails(jitd_compile(client, &request, -1), JITD_INVALID, "JITD_REQUEST_INIT");
	assert_fails(nullptr, JITD_NO_MEMORY, "out of memory");
	jitd_client_free(client);
}
END_TEST

START_TEST(a_closed_standard_stream_does_not_become_the_socket)
{
	const struct jitd_request request = request_for(1);

	daemon_start("");

	struct jitd_client *client = jitd_client_new(nullptr);
	const int saved = fcntl(_i, F_DUPFD_CLOEXEC, 10);

	close(_i);

	const bool has_compiled = is_kernel(jitd_compile(client, &request, -1), 1);
	const bool is_closed = fcntl(_i, F_GETFD) < 0;

	dup2(saved, _i);
	ck_assert(has_compiled && is_closed);
	jitd_client_free(client);
}
END_TEST

START_TEST(a_call_times_out_and_its_job_is_stopped)
{
	const pid_t daemon = daemon_start("");
	const pid_t worker = freeze_worker();
	struct jitd_client *client = jitd_client_new(nullptr);
	const struct jitd_request request = request_for(1);

	assert_fails(jitd_compile(client, &request, 500), JITD_TIMEOUT, "time-out");
	EVENTUALLY(kill(worker, 0) < 0);
	kill(daemon, SIGSTOP);
	assert_fails(jitd_compile(client, &request, 50), JITD_TIMEOUT, "time-out");
	kill(daemon, SIGCONT);
	ck_assert(is_kernel(jitd_compile(client, &request, -1), 1));
	jitd_client_free(client);
}
END_TEST

START_TEST(a_batch_keeps_its_order_and_isolates_failures)
{
	constexpr int SIZE = 5000;
	constexpr int BAD = 77;
	static struct jitd_request requests[SIZE];
	static struct jitd_result *results[SIZE];
	struct jitd_client *client = jitd_client_new(nullptr);

	daemon_start("");
	for (unsigned i = 0; i < SIZE; i++)
		requests[i] = request_for(i % KERNELS);
	requests[BAD].options = "arch=sm_20";
	ck_assert_int_eq(jitd_compile_batch(client, requests, SIZE, -1, results), JITD_INVALID);
	assert_fails(results[BAD], JITD_INVALID, "sm_75, sm_80");
	for (unsigned i = 0; i < SIZE; i++)
		ck_assert(i == BAD || is_kernel(results[i], i % KERNELS));
	ck_assert_int_eq(daemon_stat("compiles"), KERNELS);
	ck_assert_int_eq(jitd_compile_batch(client, nullptr, 0, -1, nullptr), JITD_OK);
	jitd_client_free(client);
}
END_TEST

/* From its second request on, a connection names large sources by their fingerprints. */
START_TEST(a_change_of_one_byte_in_a_large_source_is_seen)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_request request = request_for(0);
	char *source = (char *)format("//%50000s\n%s", "", numbered_ptx(0));
	char *digit = strstr(source, ".entry k") + 8;

	request.source = source;
	daemon_start("");
	for (unsigned i = 0; i < 40; i++) {
		if (i == 20) {
			daemon_stop();
			daemon_start("");
		}
		*digit = (char)('0' + i % 5);

		struct jitd_result *result = jitd_compile(client, &request, -1);

		ck_assert_int_eq(jitd_result_cache(result),
				 i < 5 ? JITD_CACHE_MISS : JITD_CACHE_HIT);
		ck_assert(is_kernel(result, i % 5));
	}
	jitd_client_free(client);
}
END_TEST

/* Through a relay that writes down what the daemon sends. */
START_TEST(a_run_of_new_large_sources_is_not_asked_for_digests)
{
	daemon_start("");
	run("socat -R heard UNIX-LISTEN:relay,fork UNIX-CONNECT:$JITD_SOCKET >relay.log 2>&1 & "
	    "echo $! >relay.pid");
	EVENTUALLY(access("relay", F_OK) == 0);
	for (unsigned connection = 0; connection < 2; connection++) {
		struct jitd_client *client = jitd_client_new("relay");

		for (unsigned i = 0; i < 12; i++) {
			struct jitd_request request = request_for(0);

			request.source =
				format("//%*s\n%s", 50000 + (int)i / 2, "", numbered_ptx(i / 2));

			struct jitd_result *result = jitd_compile(client, &request, -1);

			ck_assert_int_eq(jitd_result_cache(result),
					 connection || i % 2 ? JITD_CACHE_HIT : JITD_CACHE_MISS);
			ck_assert(is_kernel(result, i / 2));
		}
		jitd_client_free(client);
	}
	run("kill $(cat relay.pid)");
	ck_assert_str_eq(run("grep -ao '\"method\":\"[a-z]*\"' heard | sort | uniq -c | xargs").out,
			 "6 method:source\n");
}
END_TEST

static struct jitd_client *shared_client;
static struct jitd_request shared_requests[KERNELS];

/* Returns null if all results were right. */
static void *compile_all(void *failure)
{
	for (unsigned i = 0; i < 10 * KERNELS; i++)
		if (!is_kernel(jitd_compile(shared_client, &shared_requests[i % KERNELS], -1),
			       i % KERNELS))
			return failure;
	return nullptr;
}

static void share_a_client(void)
{
	shared_client = jitd_client_new(nullptr);
	for (unsigned i = 0; i < KERNELS; i++)
		shared_requests[i] = request_for(i);
}

static void assert_thread_succeeds(pthread_t thread)
{
	void *failure;

	ck_assert_int_eq(pthread_join(thread, &failure), 0);
	ck_assert_ptr_null(failure);
}

START_TEST(threads_share_a_client)
{
	pthread_t threads[16];

	daemon_start("");
	share_a_client();
	for (size_t i = 0; i < COUNT(threads); i++)
		ck_assert_int_eq(pthread_create(&threads[i], nullptr, compile_all, shared_requests),
				 0);
	for (size_t i = 0; i < COUNT(threads); i++)
		assert_thread_succeeds(threads[i]);
	ck_assert_int_eq(daemon_stat("compiles"), KERNELS);
	jitd_client_free(shared_client);
}
END_TEST

START_TEST(a_client_works_on_both_sides_of_a_fork)
{
	pid_t children[4];
	int status;

	daemon_start("");
	share_a_client();
	ck_assert_ptr_null(compile_all(children));
	for (size_t i = 0; i < COUNT(children); i++) {
		if ((children[i] = fork()) != 0)
			continue;
		/* Like a child that closes all it inherited, and reuses the numbers. */
		if (i % 2)
			closefrom(3);
		for (int fd = 3; i % 2 && fd < 20; fd++)
			REQUIRE(open("/dev/null", O_RDONLY | O_CLOEXEC) == fd);

		bool failed = compile_all(children);

		for (int fd = 3; i % 2 && fd < 20; fd++)
			failed |= lseek(fd, 0, SEEK_CUR) < 0;
		_exit(failed);
	}
	ck_assert_ptr_null(compile_all(children));
	for (size_t i = 0; i < COUNT(children); i++)
		ck_assert(waitpid(children[i], &status, 0) == children[i] && status == 0);
	jitd_client_free(shared_client);
}
END_TEST

START_TEST(calls_survive_a_restart_of_the_daemon)
{
	pthread_t thread;

	daemon_start("");
	share_a_client();
	freeze_worker();
	ck_assert_int_eq(pthread_create(&thread, nullptr, compile_all, shared_requests), 0);
	EVENTUALLY(json_int(daemon_status(), "running") == 1);
	for (int in_flight = 1; in_flight >= 0; in_flight--) {
		if (_i)
			daemon_kill();
		else
			daemon_stop();
		daemon_start("");
		if (in_flight)
			assert_thread_succeeds(thread);
	}
	ck_assert_ptr_null(compile_all(&thread));
	daemon_stop();
	assert_fails(jitd_compile(shared_client, &shared_requests[0], -1), JITD_UNAVAILABLE,
		     "no daemon");
	jitd_client_free(shared_client);
}
END_TEST

static void keep_result(struct jitd_result *result, void *place)
{
	ck_assert_ptr_null(*(struct jitd_result **)place);
	*(struct jitd_result **)place = result;
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

static void drain(struct jitd_queue *queue, int fd)
{
	do
		ck_assert(is_readable(fd, 30000));
	while (jitd_queue_dispatch(queue) > 0);
}

START_TEST(a_queue_is_polled_cancelled_and_survives_a_restart)
{
	struct jitd_result *results[5] = {};
	struct jitd_request requests[5];
	uint64_t tickets[5];

	daemon_start("--set jobs.workers=1");
	freeze_worker();

	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_queue *queue = jitd_queue_new(client);
	const int fd = jitd_queue_fd(queue);

	jitd_client_free(client);
	ck_assert(!is_readable(fd, 0));
	for (unsigned i = 0; i < 5; i++)
		requests[i] = request_for(i);
	/* More than a socket takes at once. */
	requests[2].source = format("%s//%8000000s\n", numbered_ptx(2), "");
	for (unsigned i = 0; i < 4; i++)
		tickets[i] = jitd_queue_submit(queue, &requests[i], keep_result, &results[i]);
	EVENTUALLY(jitd_queue_dispatch(queue) == 4 && json_int(daemon_status(), "queued") == 3);
	jitd_queue_cancel(queue, tickets[1]);
	ck_assert(!results[1] && is_readable(fd, 1000));
	ck_assert_uint_eq(jitd_queue_dispatch(queue), 3);
	assert_fails(results[1], JITD_CANCELLED, "cancelled");

	/* A child's free neither runs callbacks nor disturbs the parent. */
	pid_t child = fork();
	int status;

	if (child == 0) {
		jitd_queue_free(queue);
		_exit(results[0] != nullptr);
	}
	ck_assert(waitpid(child, &status, 0) == child && status == 0);
	daemon_kill();
	jitd_queue_dispatch(queue);
	daemon_start("");
	drain(queue, fd);
	ck_assert(is_kernel(results[0], 0) && is_kernel(results[2], 2) && is_kernel(results[3], 3));
	ck_assert(!is_readable(fd, 0));
	jitd_queue_submit(queue, &requests[4], keep_result, &results[4]);
	jitd_queue_free(queue);
	assert_fails(results[4], JITD_CANCELLED, "cancelled");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, a_call_misses_then_hits_and_failures_are_named);
	tcase_add_loop_test(tests, a_closed_standard_stream_does_not_become_the_socket, 0, 3);
	tcase_add_test(tests, a_call_times_out_and_its_job_is_stopped);
	tcase_add_test(tests, a_batch_keeps_its_order_and_isolates_failures);
	tcase_add_test(tests, a_change_of_one_byte_in_a_large_source_is_seen);
	tcase_add_test(tests, a_run_of_new_large_sources_is_not_asked_for_digests);
	tcase_add_test(tests, threads_share_a_client);
	tcase_add_test(tests, a_client_works_on_both_sides_of_a_fork);
	tcase_add_loop_test(tests, calls_survive_a_restart_of_the_daemon, 0, 2);
	tcase_add_test(tests, a_queue_is_polled_cancelled_and_survives_a_restart);
	return nullptr;
}
