/* A client that floods, stalls or oversteps hurts only itself. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "include/jitd.h"
#include "tests/support/raw.h"
#include "tests/support/tree.h"

/* The sanitizer keeps what was freed. */
static void assert_kib_below(long long kib, long long most)
{
#ifdef __SANITIZE_ADDRESS__
	most *= 1000;
#endif
	ck_assert_int_lt(kib, most);
}

static void compile_as(const char *user, unsigned number)
{
	put(format("%u.ptx", number), numbered_ptx(number));
	assert_exit(
		run("%s timeout 20 jitctl compile %u.ptx --arch sm_80 --load never", user, number),
		0);
}

START_TEST(three_thousand_connections_leave_room_for_others)
{
	static struct raw raws[3072];
	const bool has_users = invite_users();
	const pid_t daemon = daemon_start("");
	struct rlimit files;
	struct raw extra;

	REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0 &&
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) == 0);
	compile_as("", 1);
	for (size_t i = 0; i < 3000; i++) {
		raw_open(&raws[i]);
		if (i % 3 == 0)
			raw_send_bytes(&raws[i], bytes_of("{\"id\":1,\"method\":\"comp"));
		else if (i % 3 == 1)
			raw_send(&raws[i], "{'id':1,'method':'compile','attachments':[100000]}");
		else
			raw_compile(&raws[i], 1, numbered_ptx(1));
	}
	compile_as("", 2);
	for (size_t i = 2; i < 3000; i += 3)
		ck_assert(json_flag(raw_result(&raws[i]), "ok"));
	printf("with 3,000 connections: %lld KiB resident\n", daemon_figure(daemon, "VmRSS"));
	assert_kib_below(daemon_figure(daemon, "VmRSS"), 80000);
	EVENTUALLY(daemon_stat("connections") == 3001);
	raw_sync(&raws[2]);
	raw_sync(&raws[2]);
	for (size_t i = 3000; i < COUNT(raws); i++)
		raw_open(&raws[i]);
	raw_open(&extra);
	assert_has(error_of(raw_receive(&extra)), "limits.connections");
	assert_exit(run("jitctl stats"), 75);
	if (has_users)
		compile_as(as_user(61001), 3);
	raw_close(&extra);
	for (size_t i = 0; i < COUNT(raws); i++)
		raw_close(&raws[i]);
	EVENTUALLY(run("jitctl stats --json | jq -e '.connections == 1'").status == 0);
}
END_TEST

/* Sends as much of it as the daemon will take. */
static size_t push(const struct raw *raw, struct bytes bytes, size_t times)
{
	size_t sent = 0;

	while (sent < times * bytes.size &&
	       poll(&(struct pollfd){ raw->fd, POLLOUT, 0 }, 1, 100) > 0) {
		const ssize_t count =
			send(raw->fd, bytes.data + sent % bytes.size,
			     bytes.size - sent % bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (count < 0 && errno != EAGAIN)
			break;
		sent += count > 0 ? (size_t)count : 0;
	}
	return sent;
}

START_TEST(hoarded_buffers_stay_within_their_budget)
{
	const bool has_users = invite_users();
	const pid_t daemon = daemon_start("--set limits.buffers=32M");
	const json_t *many =
		jitctl(0, "compile %s --arch sm_90 --load never", data_path("many.ptx"));
	const char *digest = run("sha256sum <%s | head -c 64", data_path("many.ptx")).out;
	const char *hit = format("{\"id\":1,\"method\":\"compile\",\"params\":{\"source\":{"
				 "\"sha256\":\"%s\"},\"options\":\"arch=90\"}}\n",
				 digest);
	struct raw raws[12];

	ck_assert_int_gt(json_int(many, "size"), 200000);
	for (size_t i = 0; i < COUNT(raws); i++) {
		raw_open(&raws[i]);
		if (_i == 0) {
			push(&raws[i], bytes_of(hit), 2000);
			continue;
		}
		if (_i == 1)
			raw_send(&raws[i], "{'id':1,'method':'compile','attachments':[15000000]}");
		push(&raws[i], bytes_of(format("%1000000s", "x")), 14);
	}
	if (has_users)
		compile_as(as_user(61001), 1);
	printf("hoarding against 32 MiB: %lld KiB resident at most\n",
	       daemon_figure(daemon, "VmHWM"));
	assert_kib_below(daemon_figure(daemon, "VmHWM"), 90000);
	/* Its own user is held up only until the largest hoard is dropped. */
	compile_as("", 2);
	EVENTUALLY(strstr(read_file("daemon.log").data, "limits.buffers"));
	for (size_t i = 0; i < COUNT(raws); i++)
		raw_close(&raws[i]);
	EVENTUALLY(daemon_stat("buffer_bytes") < 10000);
}
END_TEST

START_TEST(large_requests_take_turns_in_the_buffers)
{
	daemon_start("--set limits.buffers=8M");
	assert_exit(run("for i in 1 2 3 4 5 6 7 8; do { cat %s; echo // $i; yes '' | head -c "
			"3000000; } >$i.ptx; "
			"jitctl compile $i.ptx --arch sm_90 --load never -o $i.cubin & done; wait; "
			"ls 1.cubin [2-8].cubin",
			data_path("saxpy.ptx")),
		    0);
	ck_assert_int_eq(daemon_stat("misses"), 8);
}
END_TEST

START_TEST(input_past_a_limit_is_refused_under_a_memory_cap)
{
	const pid_t daemon = daemon_start("");
	struct raw raw;

	daemon_status();
#ifndef __SANITIZE_ADDRESS__
	const rlim_t cap = (rlim_t)(daemon_figure(daemon, "VmSize") + 300000) * 1024;

	REQUIRE(prlimit(daemon, RLIMIT_AS, &(struct rlimit){ cap, cap }, nullptr) == 0);
#endif
	raw_open(&raw);
	ck_assert_uint_lt(push(&raw, bytes_of(format("%1000000s", "x")), 2000), 40000000);
	assert_has(error_of(raw_receive(&raw)), "limits.message");
	raw_close(&raw);
	raw_open(&raw);
	raw_send(&raw, "{'id':1,'method':'compile','attachments':[600000000]}");
	assert_has(error_of(raw_receive(&raw)), "limits.request");
	raw_close(&raw);
	assert_exit(run("truncate -s 600M big.h; echo '#include \"big.h\"' >k.cu; yes -- -DX | "
			"head -5000 >flags"),
		    0);
	assert_has(error_of(jitctl(75, "compile k.cu --arch sm_90")), "limits.request");
	assert_has(error_of(jitctl(75, "compile k.cu --arch sm_90 -- --options-file flags")),
		   "4096 values");
	assert_kib_below(daemon_figure(daemon, "VmHWM"), 60000);
	compile_as("", 1);
}
END_TEST

static long count_descriptors(pid_t pid)
{
	return strtol(run("ls /proc/%d/fd | wc -l", pid).out, nullptr, 10);
}

START_TEST(memory_and_descriptors_are_flat_over_a_million_requests)
{
	static struct jitd_request requests[500];
	static struct jitd_result *results[COUNT(requests)];
	const pid_t daemon = daemon_start("--set jobs.idle=0 --set loader.idle=0");
	long long resident = 0;
	long descriptors = 0;
#ifdef __SANITIZE_ADDRESS__
	const int rounds = 300;
#else
	const int rounds = 2000;
#endif

	for (unsigned i = 0; i < COUNT(requests); i++)
		requests[i] = (struct jitd_request){ sizeof(*requests),
						     i % 50 ? numbered_ptx(i % 7)
							    : "__global__ void k() {}",
						     .language = i % 50 ? JITD_PTX : JITD_CUDA,
						     .options = i % 99 ? "arch=80" : "wrong" };
	for (int round = 0; round <= rounds; round++) {
		struct jitd_client *client = jitd_client_new(nullptr);

		jitd_compile_batch(client, requests, COUNT(requests), -1, results);
		ck_assert_int_eq(jitd_result_status(results[1]), JITD_OK);
		for (size_t i = 0; i < COUNT(results); i++)
			jitd_result_free(results[i]);
		jitd_client_free(client);
		if (round == 100) {
			EVENTUALLY(!json_array_size(json_object_get(daemon_status(), "workers")));
			sleep_ms(600);
		} else if (round == 200) {
			resident = daemon_figure(daemon, "VmRSS");
			descriptors = count_descriptors(daemon);
		}
	}
	printf("over %lld requests: from %lld to %lld KiB resident\n", daemon_stat("requests"),
	       resident, daemon_figure(daemon, "VmRSS"));
	assert_kib_below(daemon_figure(daemon, "VmRSS") - resident, 1500);
	EVENTUALLY(count_descriptors(daemon) <= descriptors);
}
END_TEST

START_TEST(ten_thousand_queued_jobs_starve_nobody)
{
	struct raw raw;

	if (!invite_users())
		return;
	daemon_start("--set jobs.workers=2");
	raw_open(&raw);
	/* These two never end, and hold both slots. */
	for (int i = 0; i < 2; i++) {
		raw_send(&raw,
			 format("{'id':'c%d','method':'claim','params':{'tool':'t','key':'%064d'}}",
				i, i));
		ck_assert_str_eq(json_text(raw_receive(&raw), "method"), "run");
	}
	for (unsigned i = 1; i <= 10000; i++)
		raw_compile(&raw, i, numbered_ptx(100 + i));
	EVENTUALLY(daemon_stat("queued") == 10000);
	for (unsigned i = 0; i < 3; i++)
		compile_as(as_user(61001), i);
	ck_assert_int_eq(daemon_stat("queued"), 10000);
	raw_close(&raw);
	EVENTUALLY(daemon_stat("queued") == 0);
}
END_TEST

START_TEST(each_runaway_input_ends_while_another_user_compiles)
{
	static const char *const files[][2] = { { "endless_inlining.cu", "jobs." },
						{ "endless_macro.cu", "jobs." },
						{ "endless_unroll.cu", "jobs." },
						{ "memory_array.cu", "out of memory" },
						{ "memory_array.ptx", "out of memory" },
						{ "memory_registers.ptx", "out of memory" },
						{ "memory_templates.cu", "out of memory" } };
	const char *other = invite_users() ? as_user(61001) : "";

	daemon_start(format("--set jobs.workers=1 --set jobs.memory=400M --set jobs.timeout=%s",
			    _i < 3 ? "3s" : "200s"));
	for (unsigned i = 0; i < 2; i++) {
		run("rm status; (jitctl compile %s/%s --arch sm_90 2>err; echo $? >s; mv s status) "
		    "&",
		    data_path("awkward"), files[_i][0]);
		EVENTUALLY(daemon_stat("compiles") == 2 * i + 1);
		compile_as(other, i);
		EVENTUALLY(access("status", F_OK) == 0);
		ck_assert_str_eq(read_file("status").data, "75\n");
		assert_has(read_file("err").data, files[_i][1]);
	}
}
END_TEST

const char *add_tests(TCase *tests)
{
	/* meson sets it, and it touches all memory that is allocated. */
	unsetenv("MALLOC_PERTURB_");
	tcase_add_test(tests, three_thousand_connections_leave_room_for_others);
	tcase_add_loop_test(tests, hoarded_buffers_stay_within_their_budget, 0, 3);
	tcase_add_test(tests, large_requests_take_turns_in_the_buffers);
	tcase_add_test(tests, input_past_a_limit_is_refused_under_a_memory_cap);
	tcase_add_test(tests, memory_and_descriptors_are_flat_over_a_million_requests);
	tcase_add_test(tests, ten_thousand_queued_jobs_starve_nobody);
	tcase_add_loop_test(tests, each_runaway_input_ends_while_another_user_compiles, 0, 7);
	return nullptr;
}
