/* The daemon as a service. The test takes systemd's part. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/machine.h"
#include "protocol/places.h"
#include "tests/support/raw.h"
#include "tests/support/tree.h"

static int bound_socket(int type, const char *path)
{
	const int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

	REQUIRE(fd >= 0 && socket_at(fd, path, SOCKET_BIND) == 0 &&
		(type == SOCK_DGRAM || listen(fd, 100) == 0));
	return fd;
}

static pid_t activate(int listener)
{
	const pid_t pid = fork();

	if (pid == 0) {
		REQUIRE(dup2(listener, 3) == 3 && fcntl(3, F_SETFD, 0) == 0);
		execlp("sh", "sh", "-c",
		       "exec 2>>journal; JOURNAL_STREAM=$(stat -c %d:%i journal) LISTEN_PID=$$ "
		       "LISTEN_FDS=1 "
		       "NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=90000 exec jitd --cache-dir cache",
		       nullptr);
		_exit(127);
	}
	return pid;
}

static void await_notice(int fd, const char *wanted)
{
	char notice[256] = "";

	while (strcmp(notice, wanted) != 0) {
		const ssize_t size = recv(fd, notice, sizeof(notice) - 1, 0);

		REQUIRE(size > 0);
		notice[size] = '\0';
	}
}

static void await_clean_exit(pid_t pid)
{
	int status;

	ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
}

START_TEST(a_restart_drains_and_refuses_no_connection)
{
	const int listener = bound_socket(SOCK_STREAM, getenv("JITD_SOCKET"));
	const int notices = bound_socket(SOCK_DGRAM, "notify");
	pid_t daemon = activate(listener);
	struct raw early;
	struct raw late;

	await_notice(notices, "READY=1");
	await_notice(notices, "WATCHDOG=1");
	close(notices);
	unlink("notify");

	const pid_t worker = freeze_worker();

	raw_open(&early);
	raw_compile(&early, 1, numbered_ptx(1));
	raw_sync(&early);

	const int later_notices = bound_socket(SOCK_DGRAM, "notify");

	kill(daemon, SIGTERM);
	await_notice(later_notices, "STOPPING=1");
	close(later_notices);
	raw_open(&late);
	raw_compile(&late, 1, numbered_ptx(1));
	kill(worker, SIGCONT);
	ck_assert_str_eq(json_text(raw_result(&early), "cache"), "miss");
	await_clean_exit(daemon);
	daemon = activate(listener);
	ck_assert_str_eq(json_text(raw_result(&late), "tier"), "disk");
	kill(daemon, SIGTERM);
	await_clean_exit(daemon);
	assert_has(read_file("journal").data, "<6>listening on");
	raw_close(&early);
	raw_close(&late);
}
END_TEST

START_TEST(draining_has_an_end)
{
	struct raw raw;

	daemon_start("--set daemon.drain=200ms");
	freeze_worker();
	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(1));
	raw_sync(&raw);
	daemon_stop();
	assert_has(error_of(raw_receive(&raw)), DAEMON_STOPPING);
	raw_close(&raw);
}
END_TEST

static const char *setting(const char *name)
{
	const json_t *found = json_object_get(jitctl(0, "config"), name);

	return format("%s from %s", json_text(found, "value"),
		      path_base(json_text(found, "origin")));
}

START_TEST(a_reload_takes_good_settings_and_config_shows_their_origin)
{
	assert_exit(run("jitd --print-config | sed '/^#cache.memory/ s/.*/cache.memory = 1024K/' "
			">my.conf"),
		    0);

	const pid_t daemon = daemon_start("--config my.conf --set jobs.workers=3");

	ck_assert_str_eq(setting("cache.memory"), "1M from my.conf");
	ck_assert_str_eq(setting("jobs.workers"), "3 from --set");
	ck_assert_str_eq(setting("jobs.timeout"), "10m from default");
	jitctl(0, "compile %s", data_path("saxpy.ptx"));
	ck_assert_int_gt(daemon_stat("memory_entries"), 0);
	put("my.conf", "cache.memory = 0\njobs.workers = 5\ncuda.root = /elsewhere\nshare.trusted "
		       "= root, 7\n");
	kill(daemon, SIGHUP);
	EVENTUALLY(daemon_stat("memory_entries") == 0);
	ck_assert_str_eq(setting("jobs.workers"), "3 from --set");
	ck_assert_str_eq(setting("share.trusted"), "0, 7 from my.conf");
	ck_assert_str_eq(setting("cuda.root"), " from default");
	put("my.conf", "cache.memory = 5M\njobs.timeout = \033[31msoon\n");
	kill(daemon, SIGHUP);
	EVENTUALLY(strstr(read_file("daemon.log").data, "my.conf, line 2"));
	assert_has(read_file("daemon.log").data, "a change of cuda.root takes a restart");
	ck_assert_ptr_null(strchr(read_file("daemon.log").data, '\033'));
	ck_assert_str_eq(setting("cache.memory"), "0 from my.conf");

	/* What it prints is a settings file, and so are all the defaults. */
	assert_exit(run("jitctl config >again.conf; jitd --print-config | sed "
			"'s/^#\\([a-z]\\)/\\1/' >all.conf"),
		    0);
	daemon_stop();
	daemon_start("--config again.conf");
	ck_assert_str_eq(setting("jobs.workers"), "3 from again.conf");
	daemon_stop();
	daemon_start("--config all.conf");
	ck_assert_str_eq(setting("cache.max_size"), "10G from all.conf");
}
END_TEST

START_TEST(metrics_have_each_figure_of_the_stats)
{
	const unsigned port = free_port();
	const char *name;
	json_t *value;

	daemon_start(format("--set metrics.listen=127.0.0.1:%u", port));
	for (int i = 0; i < 3; i++)
		jitctl(0, "compile %s --load never", data_path("saxpy.ptx"));

	json_t *stats = jitctl(0, "stats");
	const char *page =
		run("curl -sS --noproxy '*' http://127.0.0.1:%u/metrics | tee page", port).out;

	json_object_foreach(stats, name, value)
		ck_assert_msg(strstr(page, format("\njitd_%s_total %lld\n", name,
						  json_integer_value(value))) ||
				      strstr(page, format("# TYPE jitd_%s gauge\n", name)),
			      "%s is not in %s", name, page);
	assert_has(page, "\njitd_hits_total 2\n");
	assert_has(page, "\njitd_disk_entries 1\n");
	assert_exit(run("curl -sf --noproxy '*' http://127.0.0.1:%u/", port), 22);
	assert_has(run("jitd --cache-dir c --socket s --set metrics.listen=127.0.0.1:%u", port).err,
		   "cannot listen");
	assert_has(run("jitd --cache-dir c --socket s --set metrics.listen=9464").err, "HOST:PORT");
}
END_TEST

START_TEST(the_defaults_follow_the_tightest_cgroup)
{
	const struct allowance all = machine_allowance("none");

	put("2/proc/self/cgroup", "0::/farm.slice/jitd.service\n");
	put("2/sys/fs/cgroup/farm.slice/cpu.max", "50000 100000\n");
	put("2/sys/fs/cgroup/farm.slice/memory.max", "400000000\n");
	put("2/sys/fs/cgroup/farm.slice/jitd.service/cpu.max", "max 100000\n");
	put("2/sys/fs/cgroup/farm.slice/jitd.service/memory.max", "max\n");
	put("2/sys/fs/cgroup/farm.slice/jitd.service/memory.high", "300000000\n");
	ck_assert(machine_allowance("2").cores == 1 && machine_allowance("2").memory == 300000000);
	put("1/proc/self/cgroup", "4:memory:/docker/1\n1:cpu,cpuacct:/docker/1\n");
	put("1/sys/fs/cgroup/memory/memory.limit_in_bytes", "200000000\n");
	put("1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
	put("1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
	ck_assert(machine_allowance("1").cores == all.cores &&
		  machine_allowance("1").memory == 200000000);
	put("1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
	ck_assert(machine_allowance("1").cores == 1);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, a_restart_drains_and_refuses_no_connection);
	tcase_add_test(tests, draining_has_an_end);
	tcase_add_test(tests, a_reload_takes_good_settings_and_config_shows_their_origin);
	tcase_add_test(tests, metrics_have_each_figure_of_the_stats);
	tcase_add_test(tests, the_defaults_follow_the_tightest_cgroup);
	return nullptr;
}
