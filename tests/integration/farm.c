/* Several daemons that share through a real server. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/hosts.h"
#include "tests/support/raw.h"
#include "tests/support/tree.h"

static const char *ask_server(const char *words)
{
	return run("%s -p %u %s", server_program("cli"), server_port(), words).out;
}

static void await_names(const char *letter, int count)
{
	EVENTUALLY(strtol(ask_server(format("keys 'jitd:1:%s:*' | grep -c jitd", letter)), nullptr,
			  10) == count);
}

/* Returns the tier of a hit, or else `cache`. */
static const char *compile_file(unsigned host, const char *arguments)
{
	host_use(host);

	const json_t *reply = jitctl(0, "compile %s --arch sm_80 --load never", arguments);

	return json_text(reply, *json_text(reply, "tier") ? "tier" : "cache");
}

static const char *compile_on(unsigned host, unsigned number)
{
	put("k.ptx", numbered_ptx(number));

	const char *origin = compile_file(host, "k.ptx -o ours");

	assert_exit(run("ptxas -arch=sm_80 k.ptx -o theirs"), 0);
	ck_assert_str_eq(machine_code("ours"), machine_code("theirs"));
	return origin;
}

static void start_hosts(unsigned count, const char *settings)
{
	for (unsigned i = 0; i < count; i++)
		host_start(i, "up", settings);
}

static void assert_sharing(unsigned number)
{
	ck_assert_str_eq(compile_on(0, number), "miss");
	ck_assert_str_eq(compile_on(1, number), "farm");
	ck_assert_str_eq(compile_on(1, number), "memory");
}

START_TEST(eight_hosts_with_eight_callers_compile_each_stage_once)
{
	long long compiles = 0;

	server_start("");
	start_hosts(8, "");
	put("h.h", "#define N 3\n");
	for (unsigned i = 0; i < 20; i++)
		put(format("kernels/%u", i),
		    i < 10 ? numbered_ptx(i)
			   : format("#include %s\n__global__ void k(int *p) { *p = %u; }",
				    i % 2 ? "<h.h>" : "<cuda/std/version>", i));
	assert_exit(
		run("for host in 0 1 2 3 4 5 6 7; do for caller in 0 1 2 3 4 5 6 7; do (for k in "
		    "$(ls kernels); do "
		    "jitctl --socket host$host.sock compile kernels/$k $([ $k -ge 10 ] && [ $((k "
		    "%% 2)) = 1 ] && echo -I.) --arch sm_80 --load never -o - || echo failed; "
		    "done | cksum >sum$host$caller) & done; done; wait; [ $(sort -u sum* | wc -l) "
		    "= 1 ]"),
		0);
	for (unsigned i = 0; i < 8; i++) {
		compiles += host_stat(i, "compiles");
		ck_assert_int_eq(host_stat(i, "errors"), 0);
	}
	ck_assert_int_eq(compiles, 30);
	hosts_end();
}
END_TEST

START_TEST(headers_hit_from_another_folder_and_are_never_stale)
{
	server_start("");
	start_hosts(3, "");
	for (const char *const *tree = (const char *[]){ "a", "b", "c", nullptr }; *tree; tree++) {
		put(format("%s/k.cu", *tree),
		    "#include \"h.h\"\n#include <cuda_fp16.h>\n__global__ void k(int *p) { *p = N; "
		    "}");
		put(format("%s/h.h", *tree), **tree == 'c' ? "#define N 22" : "#define N 11");
	}
	ck_assert_str_eq(compile_file(0, "~/a/k.cu"), "miss");
	await_names("v", 2);
	ck_assert_str_eq(compile_file(1, "~/b/k.cu"), "farm");
	ck_assert_int_eq(host_stat(1, "compiles"), 0);
	ck_assert_str_eq(compile_file(1, "~/c/k.cu -o k.ptx"), "miss");
	assert_has(read_file("k.ptx").data, ", 22;");
	await_names("v", 3);
	ck_assert_str_eq(compile_file(2, "~/a/k.cu -o k.ptx"), "farm");
	assert_has(read_file("k.ptx").data, ", 11;");
	ck_assert_str_eq(compile_file(2, "~/c/k.cu -o k.ptx"), "farm");

	/* Errors stay at home, and the server sees no text. */
	put("bad.cu", "oops");
	jitctl(1, "compile bad.cu --arch sm_80");
	ask_server("config set rdbcompression no");
	ask_server("save");
	ck_assert_int_eq(run("grep -aE 'h[.]h|oops|visible' dump.rdb").status, 1);
	await_names("v", 3);
	hosts_end();
}
END_TEST

START_TEST(hosts_with_other_toolkits_never_mix)
{
	server_start("");
	assert_exit(run("mkdir -p other/lib; cd other; ln -s " NVRTC_HEADERS
			" include; cp " NVRTC_LIBRARIES "/libnvrtc.so.13 " NVRTC_LIBRARIES
			"/libnvrtc-builtins.so.13.* lib; echo >>$(ls lib/*builtins* | head -1)"),
		    0);
	host_start(0, "up", "");
	host_start(1, "up", "--set cuda.root=$HOME/other");
	put("k.cu", "__global__ void k() {}");
	for (unsigned host = 0; host < 2; host++)
		ck_assert_str_eq(compile_file(host, "k.cu -o k.ptx"), "miss");
	hosts_end();
}
END_TEST

START_TEST(client_run_results_travel_only_from_trusted_users)
{
	server_start("");
	host_start(0, "up", "");
	host_start(1, "up", format("--set share.trusted=%u", geteuid()));
	host_start(2, "up", "");
	put("k.cu", "__global__ void k() {}");
	for (unsigned host = 0; host < 3; host++) {
		host_use(host);
		assert_exit(run("jitd-nvcc -ptx k.cu && grep entry k.ptx && rm k.ptx"), 0);
		ck_assert_int_eq(daemon_stat("farm_hits"), host == 2);
		await_names("v", host > 0);
	}
	hosts_end();
}
END_TEST

START_TEST(no_fault_of_the_server_fails_a_request_and_sharing_resumes)
{
	const pid_t server = server_start("");

	start_hosts(2, _i == 1 ? "--set farm.timeout=500ms" : "");
	assert_sharing(1);
	if (_i == 0)
		server_kill();
	else if (_i == 1)
		kill(server, SIGSTOP);
	else
		ask_server((const char *[]){ "config set maxmemory 1", "flushall",
					     "client kill type normal" }[_i - 2]);
	for (unsigned i = 2; i < 5; i++)
		ck_assert_str_eq(compile_on(0, i), "miss");
	ck_assert_str_eq(compile_on(0, 1), "memory");
	if (_i < 2) {
		host_await_state(0, "away");
		assert_has(run("jitctl status").out, "away, at 127.0.0.1");
		ck_assert(daemon_stat("farm_up") == 0 && daemon_stat("farm_outages") > 0);
	}
	if (_i == 0)
		server_start("");
	kill(_i ? server : getpid(), SIGCONT);
	ask_server("config set maxmemory 0");
	host_await_state(0, "up");
	host_await_state(1, "up");
	assert_sharing(5);
	hosts_end();
}
END_TEST

/* A server that dies with a command unread resets the connection. */
START_TEST(a_reset_or_refused_connection_is_seen_without_a_time_out)
{
	const pid_t server = server_start("");
	struct raw raw;

	host_start(0, "up", "--set farm.timeout=1h");
	ck_assert_str_eq(compile_on(0, 1), "miss");
	await_names("l", 0);
	kill(server, SIGSTOP);
	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(2));
	raw_sync(&raw);
	server_kill();
	ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "miss");
	EVENTUALLY(strstr(run("jitctl status").out, "Connection refused"));
	raw_close(&raw);
	hosts_end();
}
END_TEST

START_TEST(a_value_larger_than_the_sockets_buffers_travels_whole)
{
	server_start("");
	start_hosts(2, "");
	put("k.ptx", format("%s\n.visible .global .b8 table[8000000] = {", numbered_ptx(1)));
	run("head -c 8000000 /dev/urandom | od -An -v -tu1 -w1 | tr -d ' ' | paste -sd, >>k.ptx; "
	    "echo '};' >>k.ptx");
	ck_assert_str_eq(compile_file(0, "k.ptx -o made"), "miss");
	await_names("v", 1);
	ck_assert_str_eq(compile_file(1, "k.ptx -o taken"), "farm");
	assert_exit(run("cmp made taken"), 0);
	hosts_end();
}
END_TEST

START_TEST(a_copy_from_the_farm_is_on_disk_for_all_that_follows)
{
	server_start("");
	host_start(0, "up", "");
	host_start(1, "up", "--cache-dir kept --set cache.memory=0");
	for (unsigned i = 1; i <= 2; i++)
		ck_assert_str_eq(compile_on(0, i), "miss");
	await_names("v", 2);
	host_use(1);
	put("1.ptx", numbered_ptx(1));
	assert_has(run("c='jitctl compile --arch sm_80 --load never'; $c k.ptx; $c k.ptx -- -O1; "
		       "jitctl explain")
			   .out,
		   "opt_level: was");
	assert_has(run("jitctl compile --arch sm_80 --load never 1.ptx --json; jitctl stop").out,
		   "farm");
	host_stop(1, SIGTERM);
	host_start(1, "off", "--cache-dir kept --set farm.url= --set farm.key_file=");
	for (unsigned i = 1; i <= 2; i++)
		ck_assert_str_eq(compile_on(1, i), "disk");
	hosts_end();
}
END_TEST

START_TEST(the_disk_and_the_read_only_tier_are_served_without_the_server)
{
	server_start("");
	host_start(0, "off", "--set farm.url= --set farm.key_file=");
	compile_on(0, 1);
	jitctl(0, "export shelf.jitd");
	host_start(1, "off", "--cache-dir kept --set farm.url= --set farm.key_file=");
	compile_on(1, 2);
	host_stop(1, SIGTERM);
	host_start(1, "up",
		   "--cache-dir kept --set cache.memory=0 --set cache.read_only=$HOME/shelf.jitd");
	ck_assert_str_eq(compile_on(1, 3), "miss");
	await_names("l", 0);
	ask_server("config resetstat");
	for (unsigned i = 1; i <= 3; i++)
		ck_assert_str_eq(compile_on(1, i), "disk");
	ck_assert_ptr_null(strstr(ask_server("info commandstats"), "cmdstat_get"));
	hosts_end();
}
END_TEST

START_TEST(a_lease_is_renewed_and_taken_over_when_its_holder_dies)
{
	struct raw first;
	struct raw second;

	server_start("");
	start_hosts(2, "");
	host_use(0);

	const pid_t worker = freeze_worker();

	raw_open(&first);
	raw_compile(&first, 1, numbered_ptx(1));
	await_names("l", 1);
	host_use(1);
	raw_open(&second);
	raw_compile(&second, 1, numbered_ptx(1));
	EVENTUALLY(daemon_stat("farm_waits") == 1);
	sleep_ms(_i ? 0 : 3500);
	ck_assert_int_eq(daemon_stat("compiles") + daemon_stat("running"), 0);
	if (_i)
		host_stop(0, SIGKILL);
	else
		kill(worker, SIGCONT);
	ck_assert_str_eq(json_text(raw_result(&second), "cache"), _i ? "miss" : "joined");
	await_names("l", 0);
	raw_close(&first);
	raw_close(&second);
	hosts_end();
}
END_TEST

START_TEST(a_value_that_is_altered_moved_or_foreign_is_a_counted_miss)
{
	server_start("");
	start_hosts(2, "");
	run("head -c 32 /dev/urandom >other.key");
	host_start(2, "up", "--set farm.key_file=$HOME/other.key");

	const char *names[4];

	for (unsigned i = 0; i < 4; i++) {
		put("k.ptx", numbered_ptx(i));
		host_use(i == 3 ? 2 : 0);
		names[i] = format(
			"jitd:1:v:%s",
			json_text(jitctl(0, "compile k.ptx --arch sm_80 --load never"), "key"));
	}
	await_names("v", 4);
	ask_server(format("setrange %s 40 oops", names[1]));
	ask_server(format("copy %s %s replace", names[0], names[2]));
	for (unsigned i = 0; i < 4; i++) {
		const long long rejected = host_stat(1, "farm_rejected");

		ck_assert_str_eq(compile_on(1, i), i ? "miss" : "farm");
		ck_assert_int_eq(host_stat(1, "farm_rejected") > rejected, i > 0);
	}
	hosts_end();
}
END_TEST

/* With the accounts of docs/farm.md. */
START_TEST(accounts_log_in_and_a_read_only_host_only_reads)
{
	static const char url[] = "--set farm.url=valkey://%s@localhost:%u/3";

	server_start("--requirepass plain --user host on '>p@ss' '~jitd:*' +select +get +set +del "
		     "+zadd +zrange +zremrangebyrank "
		     "+xadd +xdel +xgroup +xreadgroup --user reader on '>r' '~jitd:*' +select +get "
		     "+zrange");
	host_start(0, "up", format(url, "host:p%40ss", server_port()));
	host_start(1, "read-only", format(url, "reader:r", server_port()));
	host_start(2, "up", format(url, ":plain", server_port()));
	host_start(3, "away", format(url, "host:wrong", server_port()));
	EVENTUALLY(strstr(run("jitctl status").out, "WRONGPASS"));
	ck_assert_int_eq(run("{ jitctl status --json; cat host3.log; } | grep :wrong").status, 1);
	assert_sharing(1);
	ck_assert_str_eq(compile_on(2, 1), "farm");
	ck_assert_str_eq(compile_on(1, 2), "miss");
	ck_assert_str_eq(compile_on(0, 2), "miss");
	ck_assert_int_eq(host_stat(0, "farm_errors") + host_stat(1, "farm_errors"), 0);
	hosts_end();
}
END_TEST

START_TEST(idle_hosts_take_a_busy_hosts_queue)
{
	struct raw raw;

	server_start("");
	start_hosts(3, "--set jobs.workers=1");
	EVENTUALLY(strstr(ask_server("client list"), "xreadgroup"));
	host_use(0);

	const pid_t worker = freeze_worker();

	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(0));
	EVENTUALLY(daemon_stat("compiles") == 2);
	for (unsigned i = 2; i <= 9; i++)
		raw_compile(&raw, i, numbered_ptx(i));
	for (unsigned i = 2; i <= 9; i++)
		ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "joined");
	put("k.cu", "#include <cuda/std/version>\n__global__ void k() {}");
	ck_assert_str_eq(compile_file(0, "k.cu"), "joined");
	ck_assert_int_eq(host_stat(1, "farm_taken") + host_stat(2, "farm_taken"), 10);
	kill(worker, SIGCONT);
	ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "miss");
	raw_close(&raw);
	hosts_end();
}
END_TEST

/* The command of docs/farm.md. */
START_TEST(a_tunnel_reaches_a_server_that_has_tls)
{
	const unsigned secure = free_port();

	assert_exit(run("openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem "
			"-subj /CN=localhost"),
		    0);
	server_start(format(
		"--tls-port %u --tls-cert-file ca.pem --tls-key-file key.pem --tls-auth-clients no",
		secure));

	const unsigned near = free_port();

	run("timeout 60 socat TCP-LISTEN:%u,bind=127.0.0.1,fork,reuseaddr,nodelay "
	    "OPENSSL:localhost:%u,cafile=ca.pem,nodelay >/dev/null 2>&1 & echo $! >tunnel",
	    near, secure);
	host_start(0, "up", "");
	host_start(1, "up", format("--set farm.url=redis://127.0.0.1:%u", near));
	ck_assert_str_eq(compile_on(0, 1), "miss");
	await_names("v", 1);
	ck_assert_str_eq(compile_on(1, 1), "farm");
	hosts_end();
	run("kill $(cat tunnel)");
}
END_TEST

START_TEST(a_bad_setting_names_its_cause)
{
	static const char *const cases[][3] = {
		{ "rediss://h", "key", "tunnel" },
		{ "http://h", "key", "must start with redis://" },
		{ "redis://:secret@h:port", "key", "HOST[:PORT]" },
		{ "redis://", "key", "HOST[:PORT]" },
		{ "redis://[::1]:1/2", "short", "has 5 bytes" },
		{ "redis://h", "missing", "cannot read" },
		{ "", "key", "needs both" },
	};

	run("head -c 32 /dev/urandom >key; echo four >short");
	for (size_t i = 0; i < COUNT(cases); i++) {
		const struct ran ran = run("jitd --set 'farm.url=%s' --set farm.key_file=$HOME/%s",
					   cases[i][0], cases[i][1]);

		assert_exit(ran, 64);
		assert_has(ran.err, cases[i][2]);
		ck_assert_ptr_null(strstr(ran.err, "secret"));
	}
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, eight_hosts_with_eight_callers_compile_each_stage_once);
	tcase_add_test(tests, headers_hit_from_another_folder_and_are_never_stale);
	tcase_add_test(tests, hosts_with_other_toolkits_never_mix);
	tcase_add_test(tests, client_run_results_travel_only_from_trusted_users);
	tcase_add_loop_test(tests, no_fault_of_the_server_fails_a_request_and_sharing_resumes, 0,
			    5);
	tcase_add_test(tests, a_reset_or_refused_connection_is_seen_without_a_time_out);
	tcase_add_test(tests, a_value_larger_than_the_sockets_buffers_travels_whole);
	tcase_add_test(tests, a_copy_from_the_farm_is_on_disk_for_all_that_follows);
	tcase_add_test(tests, the_disk_and_the_read_only_tier_are_served_without_the_server);
	tcase_add_loop_test(tests, a_lease_is_renewed_and_taken_over_when_its_holder_dies, 0, 2);
	tcase_add_test(tests, a_value_that_is_altered_moved_or_foreign_is_a_counted_miss);
	tcase_add_test(tests, accounts_log_in_and_a_read_only_host_only_reads);
	tcase_add_test(tests, idle_hosts_take_a_busy_hosts_queue);
	tcase_add_test(tests, a_tunnel_reaches_a_server_that_has_tls);
	tcase_add_test(tests, a_bad_setting_names_its_cause);
	return nullptr;
}
