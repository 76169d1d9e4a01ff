/* jitd: reads its arguments, claims its cache, and runs the loop. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "config.h"
#include "daemon/cache/cache.h"
#include "daemon/headers/warm_sets.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/nvrtcs.h"
#include "daemon/jobs/offers.h"
#include "daemon/jobs/pool.h"
#include "daemon/log.h"
#include "daemon/server/connection.h"
#include "daemon/server/metrics.h"
#include "daemon/server/server.h"
#include "daemon/service.h"
#include "daemon/settings.h"
#include "daemon/stages/gpus.h"
#include "protocol/io.h"
#include "protocol/places.h"

static const char usage[] =
	"Usage: jitd [OPTION]...\n"
	"Compiles CUDA kernels for its clients, and caches the results.\n\n"
	"  --socket PATH       where to listen (default: $JITD_SOCKET, or the user's own socket)\n"
	"  --cache-dir DIR     where to keep the cache (default: ~/.cache/jitd)\n"
	"  --config FILE       settings to read (default: ~/.config/jitd/jitd.conf, if it exists)\n"
	"  --set NAME=VALUE    a setting, which beats the file\n"
	"  --on-demand         run as the user's own daemon: go to the background once listening,\n"
	"                      log to jitd.log in the cache folder, and exit after 15 idle "
	"minutes\n"
	"  --print-config      print a settings file with each default, as a comment\n"
	"  --help, --version\n\n"
	"Settings:\n";

static const struct option long_options[] = {
	{ "socket", required_argument, nullptr, 's' },
	{ "cache-dir", required_argument, nullptr, 'd' },
	{ "config", required_argument, nullptr, 'c' },
	{ "set", required_argument, nullptr, 'S' },
	{ "on-demand", no_argument, nullptr, 'o' },
	{ "help", no_argument, nullptr, 'h' },
	{ "version", no_argument, nullptr, 'V' },
	{ "print-config", no_argument, nullptr, 'P' },
	{},
};

struct arguments {
	const char *socket, *cache_folder, *config;
	bool on_demand;
};

static struct path socket_path, cache_folder;
static int ready_fd = -1;
static const char **assignments;

static void print_and_exit(int letter)
{
	struct text text = {};

	if (letter == 'P')
		settings_write_file(&text);
	else
		text_add(&text, letter == 'h' ? usage : "jitd " JITD_VERSION "\n");
	if (letter == 'h')
		settings_write_help(&text);
	_exit(io_write_all(STDOUT_FILENO, text_bytes(&text)) < 0 ? EX_IOERR : 0);
}

static int read_arguments(int argc, char **argv, struct arguments *out, struct error *err)
{
	size_t count = 0;

	assignments = allocate(((size_t)argc + 1) * sizeof(*assignments));
	for (int letter; (letter = getopt_long(argc, argv, "h", long_options, nullptr)) != -1;) {
		if (letter == 's')
			out->socket = optarg;
		else if (letter == 'd')
			out->cache_folder = optarg;
		else if (letter == 'c')
			out->config = optarg;
		else if (letter == 'o')
			out->on_demand = true;
		else if (letter == 'h' || letter == 'V' || letter == 'P')
			print_and_exit(letter);
		else if (letter == 'S')
			assignments[count++] = optarg;
		else
			return FAIL(err, JITD_INVALID, "`jitd --help` lists the options");
	}
	return optind < argc ? FAIL(err, JITD_INVALID, "unexpected argument '%s'", argv[optind])
			     : 0;
}

static int make_absolute(const char *given, struct path *out, struct error *err)
{
	if (!path_absolute(given, out))
		return FAIL(err, JITD_INVALID, "%s: %s", given, strerror(errno));
	return 0;
}

static int read_settings(const struct arguments *arguments, struct error *err)
{
	static struct path file;

	if (arguments->config && make_absolute(arguments->config, &file, err) < 0)
		return -1;
	return settings_load(
		&(struct settings_sources){
			arguments->config || place_user_settings(&file) ? file.text : nullptr,
			!arguments->config, arguments->on_demand, assignments },
		err);
}

static int make_places(const struct arguments *arguments, struct error *err)
{
	const char *socket = arguments->socket      ? arguments->socket
			     : arguments->on_demand ? nullptr
						    : environment("JITD_SOCKET");
	struct path folder;

	if ((socket ? make_absolute(socket, &socket_path, err)
		    : place_user_socket(&socket_path, err)) < 0 ||
	    (arguments->cache_folder ? make_absolute(arguments->cache_folder, &cache_folder, err)
				     : place_user_cache(&cache_folder, err)) < 0)
		return -1;
	path_format(&folder, "%.*s", BYTES_ARGS(path_folder(socket_path.text)));
	if (!environment("LISTEN_FDS") && io_make_folder(folder.text, 0700) < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot create %s: %s", folder.text,
			    strerror(errno));
	if (io_make_folder(cache_folder.text, 0700) < 0 || chdir(cache_folder.text) < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot create %s: %s", cache_folder.text,
			    strerror(errno));
	return 0;
}

/* Holds the lock until the process ends. A daemon that is stopping gets a moment to let go. */
static int lock_cache(struct error *err)
{
	int fd = open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot write in %s: %s", cache_folder.text,
			    strerror(errno));
	for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
		if (tries == 200)
			return FAIL(err, JITD_UNAVAILABLE,
				    "another daemon is using the cache in %s", cache_folder.text);
		usleep(5000);
	}
	return 0;
}

/* Continues in a child that holds nothing of its starter's. The parent exits once that listens. */
static int go_to_background(struct error *err)
{
	int ends[2];
	int status = 0;
	char signal_byte;

	closefrom(STDERR_FILENO + 1);

	pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

	if (child < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot fork: %s", strerror(errno));
	close(ends[child > 0]);
	if (child == 0) {
		setsid();
		ready_fd = ends[1];
		return 0;
	}
	if (read(ends[0], &signal_byte, 1) != 1)
		waitpid(child, &status, 0);
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : EX_SOFTWARE);
}

/* Lets the starter go on. It has had all errors up to here. */
static void report_ready(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int file = open("jitd.log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
	struct path link;

	/* A client that has no XDG_RUNTIME_DIR, as under cron, looks in the cache folder. */
	if (path_format(&link, "%s/" SOCKET_NAME, cache_folder.text) &&
	    strcmp(link.text, socket_path.text) != 0) {
		unlink(link.text);
		if (symlink(socket_path.text, link.text) < 0)
			log_line("cannot create %s: %s", link.text, strerror(errno));
	}
	if (null >= 0) {
		dup2(null, STDIN_FILENO);
		dup2(null, STDOUT_FILENO);
		dup2(file >= 0 ? file : null, STDERR_FILENO);
	}
	close(file);
	close(null);
	io_write_all(ready_fd, bytes_of("\n"));
	close(ready_fd);
}

static void tune_process(void)
{
	struct rlimit files;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* An arena for each thread would keep memory that the idle daemon has no use for. */
	mallopt(M_ARENA_MAX, 1);
	/* Each request would otherwise begin by sweeping up the small blocks of the last. */
	mallopt(M_MXFAST, 0);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void shut_down(void)
{
	uv_loop_t *loop = uv_default_loop();

	connections_abort_calls();
	uv_run(loop, UV_RUN_NOWAIT);
	jobs_stop();
	warm_stop();
	tools_stop();
	cache_stop();
	gpus_forget();
	/* The connections close as the process ends, which is what `jitctl stop` waits for. */
}

static int start(int argc, char **argv, struct error *err)
{
	struct arguments arguments = {};
	/* The cache is private, even in a folder that is not. Only the socket follows the umask. */
	const mode_t socket_mask = umask(077);

	if (read_arguments(argc, argv, &arguments, err) < 0 || read_settings(&arguments, err) < 0 ||
	    make_places(&arguments, err) < 0 ||
	    (arguments.on_demand && go_to_background(err) < 0) || lock_cache(err) < 0)
		return -1;
	tune_process();
	tasks_start(pool_is_idle);
	if (farm_start(err) < 0 || cache_start(cache_folder.text, err) < 0 ||
	    server_start(socket_path.text, cache_folder.text, ~socket_mask & 0777, err) < 0 ||
	    metrics_start(err) < 0)
		return -1;
	if (arguments.on_demand)
		report_ready();
	tool_start(&ptx_tool);
	tool_start(&cuda_tool);
	nvrtcs_add_configured();
	warm_start(cache_folder.text);
	offers_start();
	service_ready();
	log_at(LOG_INFO, "listening on %s, with the cache in %s", socket_path.text,
	       cache_folder.text);
	return 0;
}

int main(int argc, char **argv)
{
	struct error err;

	io_hold_streams();
	if (start(argc, argv, &err) < 0) {
		log_at(LOG_ERR, "%s", err.message);
		return status_info(err.status)->exit_code;
	}
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	shut_down();
	return 0;
}
