/* What tests and benchmarks share: files, commands and real daemons. Any fault is fatal. */
#pragma once

#include <sys/types.h>

#include "protocol/places.h"
#include "protocol/span.h"
#include "protocol/text.h"

#define PRINTF(format_at) [[gnu::format(printf, format_at, (format_at) + 1)]]

/* Each program defines how it gives up. */
[[noreturn]] void harness_fail(const char *file, int line, const char *what);

#define REQUIRE(condition) ((condition) ? (void)0 : harness_fail(__FILE__, __LINE__, #condition))

/* Polls for a state that is sure to come. */
#define EVENTUALLY(condition)                          \
	for (int tries_ = 0; !(condition); tries_++) { \
		REQUIRE(tries_ < 6000 || (condition)); \
		sleep_ms(5);                           \
	}

/* Moves into a new folder that is also HOME, and puts the built programs first on PATH. */
void harness_begin(void);

/* Stops the daemon, requiring a clean exit, and removes the folder. */
void harness_end(void);

/* Strings and JSON from these functions live until harness_end(). */
PRINTF(1) const char *format(const char *pattern, ...);
json_t *keep_json(json_t *json);
json_t *parse(const char *text);
const char *build_folder(void);
const char *data_path(const char *name);
struct bytes read_file(const char *path);
void write_file(const char *path, struct bytes bytes);
void sleep_ms(unsigned milliseconds);

/* A TCP port of the loopback address that nothing listens on now. */
unsigned free_port(void);

/* A seeded generator, so that a failure can be repeated. */
void random_seed(uint64_t seed);
unsigned random_below(unsigned bound);

struct ran {
	int status;
	const char *out, *err;
};

/* Runs a line of shell. */
PRINTF(1) struct ran run(const char *pattern, ...);

/* Runs a program with nothing in between, and its output discarded. Returns its exit status. */
int run_directly(const char *const *argv);

/* Starts jitd with more arguments, as shell words, and points JITD_SOCKET at it. */
pid_t daemon_start(const char *arguments);
void daemon_stop(void);
void daemon_kill(void);
void daemon_forget(void);  /* reaps one that has ended by itself */
void daemon_abandon(void); /* kills it, if there is one, and checks nothing */
json_t *daemon_status(void);
long long daemon_stat(const char *name);
/* A figure of its /proc/PID/status, such as VmHWM. */
long long daemon_figure(pid_t daemon, const char *name);

/* Returns when the daemon is making no warm headers. */
void await_warm_headers(void);
