#include "tests/support/harness.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/lib/result.h"
#include "client/lib/session.h"
#include "protocol/io.h"

static json_t *kept;
static struct path folder, built;
static pid_t daemon_pid;
static uint64_t random_state;

json_t *keep_json(json_t *json)
{
	REQUIRE(json_array_append_new(kept, json) == 0);
	return json;
}

static struct bytes keep_bytes(struct bytes bytes)
{
	return json_bytes(keep_json(json_stringn_nocheck(bytes.data, bytes.size)));
}

static const char *format_list(const char *pattern, va_list args)
{
	char *text;

	REQUIRE(vasprintf(&text, pattern, args) >= 0);

	const char *copy = keep_bytes(bytes_of(text)).data;

	free(text);
	return copy;
}

const char *format(const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	const char *text = format_list(pattern, args);
	va_end(args);
	return text;
}

json_t *parse(const char *text)
{
	json_t *json = span_parse(bytes_of(text), nullptr);

	if (!json)
		harness_fail(__FILE__, __LINE__, format("not JSON: %.1000s", text));
	return keep_json(json);
}

const char *build_folder(void)
{
	return built.text;
}

const char *data_path(const char *name)
{
	return format("%s/tests/data/%s", built.text, name);
}

struct bytes read_file(const char *path)
{
	struct blob *file = io_read_file(path, SIZE_MAX);

	if (!file)
		harness_fail(__FILE__, __LINE__, format("cannot read %s", path));

	struct bytes bytes = keep_bytes(blob_bytes(file));

	blob_unref(file);
	return bytes;
}

void write_file(const char *path, struct bytes bytes)
{
	REQUIRE(io_make_folder(format("%.*s", BYTES_ARGS(path_folder(path))), 0700) == 0);

	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	REQUIRE(fd >= 0 && io_write_all(fd, bytes) == 0 && close(fd) == 0);
}

void sleep_ms(unsigned milliseconds)
{
	usleep(milliseconds * 1000);
}

unsigned free_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
		getsockname(fd, (struct sockaddr *)&address, &size) == 0);
	close(fd);
	return ntohs(address.sin_port);
}

void random_seed(uint64_t seed)
{
	random_state = seed;
}

unsigned random_below(unsigned bound)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)(((random_state >> 32) * bound) >> 32);
}

static pid_t spawn(const char *const *argv, const char *out, const char *err)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC;
	posix_spawn_file_actions_t files;
	pid_t pid;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out, flags, 0644);
	posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err, flags, 0644);
	REQUIRE(posix_spawnp(&pid, argv[0], &files, nullptr, (char *const *)argv, environ) == 0);
	posix_spawn_file_actions_destroy(&files);
	return pid;
}

static int await_exit(pid_t pid)
{
	int status;

	REQUIRE(waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_directly(const char *const *argv)
{
	return await_exit(spawn(argv, "/dev/null", "/dev/null"));
}

struct ran run(const char *pattern, ...)
{
	const char *out = format("%s/.out", folder.text);
	const char *err = format("%s/.err", folder.text);
	va_list args;

	va_start(args, pattern);
	const char *line = format_list(pattern, args);
	va_end(args);
	unlink(out);
	unlink(err);

	int status = await_exit(spawn((const char *[]){ "sh", "-c", line, nullptr }, out, err));

	return (struct ran){ status, read_file(out).data, read_file(err).data };
}

void harness_begin(void)
{
	kept = json_array();
	REQUIRE(realpath("/proc/self/exe", built.text) != nullptr);
	for (int i = 0; i < 2; i++)
		built.text[path_folder(built.text).size - 1] = '\0';
	REQUIRE(io_make_scratch(folder.text) && chdir(folder.text) == 0);
	setenv("HOME", folder.text, 1);
	setenv("PATH", format("%s:%s/tests:%s", built.text, built.text, getenv("PATH")), 1);
	setenv("JITD_SOCKET", format("%s/jitd.sock", folder.text), 1);
	unsetenv("XDG_CACHE_HOME");
	unsetenv("XDG_CONFIG_HOME");
	unsetenv("XDG_RUNTIME_DIR");
}

void harness_end(void)
{
	if (daemon_pid)
		daemon_stop();
	REQUIRE(chdir("/") == 0 &&
		run_directly((const char *[]){ "rm", "-rf", folder.text, nullptr }) == 0);
	json_decref(kept);
}

static json_t *call_daemon(const char *method)
{
	struct session *session = session_new(getenv("JITD_SOCKET"));

	REQUIRE(session != nullptr);

	struct jitd_result *result =
		session_call(session, &(struct call_spec){ .method = method }, 0);
	json_t *tree = json_incref(result_tree(result));

	jitd_result_free(result);
	session_free(session);
	return tree ? keep_json(tree) : nullptr;
}

static void fail_with_log(const char *what)
{
	harness_fail(
		__FILE__, __LINE__,
		format("%s: %.3000s", what, read_file(format("%s/daemon.log", folder.text)).data));
}

pid_t daemon_start(const char *arguments)
{
	const char *line = format("exec jitd --cache-dir '%s/cache' %s", folder.text, arguments);

	REQUIRE(!daemon_pid);
	daemon_pid = spawn((const char *[]){ "sh", "-c", line, nullptr }, "/dev/null",
			   format("%s/daemon.log", folder.text));
	while (!call_daemon("hello")) {
		if (waitpid(daemon_pid, nullptr, WNOHANG) != 0)
			fail_with_log("the daemon did not start");
		sleep_ms(2);
	}
	return daemon_pid;
}

static int end_daemon(int signal)
{
	pid_t pid = daemon_pid;

	daemon_pid = 0;
	REQUIRE(pid > 0 && kill(pid, signal) == 0);
	return await_exit(pid);
}

void daemon_stop(void)
{
	if (end_daemon(SIGTERM) != 0)
		fail_with_log("the daemon did not exit cleanly");
}

void daemon_kill(void)
{
	REQUIRE(end_daemon(SIGKILL) == 128 + SIGKILL);
}

void daemon_forget(void)
{
	end_daemon(0);
}

void daemon_abandon(void)
{
	if (daemon_pid > 0)
		kill(daemon_pid, SIGKILL);
}

json_t *daemon_status(void)
{
	json_t *status = call_daemon("status");

	REQUIRE(status != nullptr);
	return status;
}

long long daemon_stat(const char *name)
{
	const json_t *value = json_object_get(call_daemon("stats"), name);

	REQUIRE(json_is_integer(value));
	return json_integer_value(value);
}

void await_warm_headers(void)
{
	EVENTUALLY(json_int(json_object_get(daemon_status(), "warm_headers"), "making") == 0);
}

long long daemon_figure(pid_t daemon, const char *name)
{
	return strtoll(run("awk '$1 == \"%s:\" { print $2 }' /proc/%d/status", name, daemon).out,
		       nullptr, 10);
}
