/* jitctl top */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "client/jitctl/command.h"
#include "protocol/io.h"

constexpr int SUMMARY_ROWS = 9;

static volatile sig_atomic_t is_done;

struct view {
	long long requests, hits; /* at the last look */
	uint64_t at_us;
	size_t rows;
};

static double percent(long long part, long long whole)
{
	return whole > 0 ? 100 * (double)part / (double)whole : 0;
}

static void print_workers(const json_t *workers, size_t rows)
{
	const json_t *worker;
	size_t i;

	printf("\n%s%8s %8s  %-5s %8s %10s  %s%s\n", colour(BOLD), "PROCESS", "USER", "STATE",
	       "FOR", "MEMORY", "TOOL", colour(PLAIN));
	for (int busy = 1; busy >= 0; busy--)
		json_array_foreach(workers, i, worker) {
			if (json_flag(worker, "busy") != busy || !rows)
				continue;
			rows--;
			printf("%8lld %8lld  %s%-5s%s %8s %10s  %s\n", json_int(worker, "pid"),
			       json_int(worker, "user"), colour(busy ? GREEN : PLAIN),
			       busy ? "busy" : "idle", colour(PLAIN),
			       time_in_words(json_int(worker, "for_ms")).text,
			       size_in_words(json_int(worker, "resident_bytes")).text,
			       json_text(worker, "tool"));
		}
}

static void print(const json_t *status, const json_t *stats, struct view *view)
{
	const long long requests = json_int(stats, "requests");
	const long long hits = json_int(stats, "hits");
	const uint64_t now = clock_us();

	printf("%sjitd %s%s, up %s, clients: %lld, farm: %s\n", colour(BOLD),
	       json_text(status, "version"), colour(PLAIN),
	       time_in_words(json_int(status, "uptime_s") * 1000).text,
	       json_int(status, "connections"),
	       json_text(json_object_get(status, "farm"), "state"));
	printf("jobs      %lld running on %lld slots, %lld queued\n", json_int(status, "running"),
	       json_int(json_object_get(status, "settings"), "jobs.workers"),
	       json_int(status, "queued"));
	printf("requests  %lld, %.1f%% hits, %lld joined, %lld misses, %lld errors\n", requests,
	       percent(hits, requests), json_int(stats, "joined"), json_int(stats, "misses"),
	       json_int(stats, "errors"));
	if (view->at_us && requests >= view->requests)
		printf("now       %.0f requests/s, %.1f%% hits\n",
		       (double)(requests - view->requests) * 1e6 / (double)(now - view->at_us),
		       percent(hits - view->hits, requests - view->requests));
	printf("saved     %s of compiling\n", time_in_words(json_int(stats, "saved_ms")).text);
	printf("cache     %lld entries, %s on disk, %s in memory\n",
	       json_int(stats, "disk_entries"), size_in_words(json_int(stats, "disk_bytes")).text,
	       size_in_words(json_int(stats, "memory_bytes")).text);
	print_workers(json_object_get(status, "workers"), view->rows);
	*view = (struct view){ requests, hits, now };
}

static int draw(struct session *session, bool json, const char *start, struct view *view,
		struct error *err)
{
	struct jitd_result *status = ask_method(session, "status", nullptr, err);
	struct jitd_result *stats = status ? ask_method(session, "stats", nullptr, err) : nullptr;
	const int result = stats ? 0 : -1;

	fputs(start, stdout);
	if (stats && json)
		printf("{\"status\":%s,\"stats\":%s}\n", jitd_result_json(status),
		       jitd_result_json(stats));
	else if (stats)
		print(result_tree(status), result_tree(stats), view);
	fflush(stdout);
	jitd_result_free(status);
	jitd_result_free(stats);
	return result;
}

static void finish(int number)
{
	is_done = number;
}

static int watch(struct session *session, int interval_ms, struct error *err)
{
	struct termios saved;
	const bool has_keys = tcgetattr(STDIN_FILENO, &saved) == 0;
	struct termios raw = saved;
	struct view view = {};
	int result = 0;

	raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	raw.c_cc[VSUSP] = _POSIX_VDISABLE;
	if (has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	/* A second signal ends it even if the daemon hangs. */
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = finish, .sa_flags = SA_RESETHAND },
		  nullptr);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = finish, .sa_flags = SA_RESETHAND },
		  nullptr);
	setvbuf(stdout, nullptr, _IOFBF, 1 << 16);
	fputs("\33[?1049h\33[?25l", stdout);
	while (!is_done && result == 0) {
		struct pollfd keys = { has_keys ? STDIN_FILENO : -1, POLLIN };
		struct winsize size = { .ws_row = 24 };
		char key;

		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
		view.rows = size.ws_row > SUMMARY_ROWS ? size.ws_row - SUMMARY_ROWS : 1;
		result = draw(session, false, "\33[H\33[J", &view, err);
		if (result == 0 && poll(&keys, 1, interval_ms) > 0 &&
		    (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
			break;
	}
	fputs("\33[?25h\33[?1049l", stdout);
	fflush(stdout);
	if (has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
	return result;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	const char *interval = argument(arguments, "interval");
	uint64_t milliseconds = 1000;

	if (interval && (!quantity_parse(&quantity_duration, bytes_of(interval), &milliseconds) ||
			 !milliseconds || milliseconds > INT32_MAX))
		return FAIL(err, JITD_INVALID, "--interval takes %s, not '%s'",
			    quantity_duration.example, interval);
	if (arguments->json || argument(arguments, "once") || !isatty(STDOUT_FILENO))
		return draw(session, arguments->json, "", &(struct view){ .rows = SIZE_MAX }, err);
	return watch(session, (int)milliseconds, err);
}

const struct command top_command = {
	"top",
	"[--interval TIME] [--once]",
	"Watch the jobs, the queue, the hit rate and the time saved",
	"q ends it. Without a terminal it prints once.\n\n  --interval TIME    how often to look "
	"(default: 1s)\n  --once             print once\n",
	NO_OPERAND,
	false,
	run,
	" interval once ",
};
