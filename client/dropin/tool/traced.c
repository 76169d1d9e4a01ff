#include "client/dropin/tool/traced.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "protocol/io.h"
#include "protocol/places.h"

static const int passed_on[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static volatile sig_atomic_t child, caught;

/* These names have no spaces, which LD_PRELOAD could not hold. */
static void name_descriptor(int fd, char *out, size_t size)
{
	snprintf(out, size, "/proc/%d/fd/%d", getpid(), fd);
}

int traced_init(struct traced *traced, struct obstacle *obstacle)
{
	struct path library;
	struct trace *trace = MAP_FAILED;

	*traced = (struct traced){ .memory = memfd_create("trace", MFD_CLOEXEC), .library = -1 };
	if (place_program("libjitd-trace.so", BIN_TO_LIB, &library) &&
	    (traced->library = open(library.text, O_RDONLY | O_CLOEXEC)) >= 0 &&
	    ftruncate(traced->memory, sizeof(*trace)) == 0)
		trace = mmap(nullptr, sizeof(*trace), PROT_READ | PROT_WRITE, MAP_SHARED,
			     traced->memory, 0);
	if (trace != MAP_FAILED) {
		traced->trace = trace;
		name_descriptor(traced->memory, trace->path, sizeof(trace->path));
		name_descriptor(traced->library, trace->library, sizeof(trace->library));
		if (access(trace->library, R_OK) == 0 && getcwd(trace->working_folder, PATH_MAX) &&
		    io_make_scratch(trace->scratch))
			return 0;
	}
	return OBSTRUCT(obstacle, BYPASS_UNTRACED, "cannot follow the tool's files: %s",
			strerror(errno));
}

void traced_fini(struct traced *traced)
{
	if (traced->trace && *traced->trace->scratch)
		io_remove_tree(traced->trace->scratch);
	if (traced->trace)
		munmap(traced->trace, sizeof(*traced->trace));
	close(traced->memory);
	close(traced->library);
	text_fini(&traced->out);
	text_fini(&traced->err);
}

static void become_tool(const struct trace *trace, char *const *argv, int out, int err,
			pid_t parent)
{
	struct text preload = {};

	text_format(&preload, "%s%s%s", environment("LD_PRELOAD") ? environment("LD_PRELOAD") : "",
		    environment("LD_PRELOAD") ? ":" : "", trace->library);
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
	    dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0 &&
	    setenv("LD_PRELOAD", text_string(&preload), 1) == 0 &&
	    setenv(TRACE_VARIABLE, trace->path, 1) == 0 && setenv("TMPDIR", trace->scratch, 1) == 0)
		execv(argv[0], argv);
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", argv[0], strerror(errno));
	_exit(127);
}

static void pass_on(int number)
{
	caught = number;
	if (child > 0)
		kill(child, number);
}

static void collect(struct traced *traced, struct pollfd streams[2], struct jitd_claim *claim)
{
	char buffer[16 * 1024];

	while ((streams[0].fd >= 0 || streams[1].fd >= 0) && !caught) {
		const int ready = poll(streams, 2, RENEW_MS);

		if (claim)
			jitd_claim_renew(claim);
		for (int i = 0; i < 2 && ready > 0; i++) {
			const ssize_t count = streams[i].revents
						      ? read(streams[i].fd, buffer, sizeof(buffer))
						      : -1;

			if (count > 0)
				text_add_bytes(i ? &traced->err : &traced->out,
					       (struct bytes){ buffer, (size_t)count });
			if (count > 0 && traced->watch)
				traced->watch(traced, i + 1,
					      (struct bytes){ buffer, (size_t)count });
			if (count == 0)
				streams[i].fd = -1;
		}
	}
}

int traced_run(struct traced *traced, char *const *argv, struct jitd_claim *claim,
	       struct obstacle *obstacle)
{
	struct sigaction before[COUNT(passed_on)];
	const pid_t self = getpid();
	int out[2] = { -1, -1 };
	int err[2] = { -1, -1 };

	for (size_t i = 0; i < COUNT(passed_on); i++)
		if (sigaction(passed_on[i], nullptr, &before[i]) == 0 &&
		    before[i].sa_handler != SIG_IGN)
			sigaction(passed_on[i], &(struct sigaction){ .sa_handler = pass_on },
				  nullptr);
	signal(SIGCHLD, SIG_DFL);
	traced->trace->unseen++;

	const pid_t pid = pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0 ? fork() : -1;
	const int result =
		pid < 0 ? OBSTRUCT(obstacle, BYPASS_FAULT, "cannot fork: %s", strerror(errno)) : 0;

	if (pid == 0)
		become_tool(traced->trace, argv, out[1], err[1], self);
	child = pid;
	close(out[1]);
	close(err[1]);
	if (pid > 0) {
		collect(traced, (struct pollfd[]){ { out[0], POLLIN, 0 }, { err[0], POLLIN, 0 } },
			claim);
		if (caught)
			kill(pid, caught);
		TEMP_FAILURE_RETRY(waitpid(pid, &traced->status, 0));
	}
	child = 0;
	close(out[0]);
	close(err[0]);
	for (size_t i = 0; i < COUNT(passed_on); i++)
		sigaction(passed_on[i], &before[i], nullptr);
	traced->signal = caught;
	return result;
}

const struct trace_event *traced_next(const struct traced *traced, const struct trace_event *event)
{
	const char *at = event ? (const char *)event + event->size : traced->trace->events;

	/* A process that died within an event leaves it without a size. */
	if (traced->trace->overflowed || at >= traced->trace->events + traced->trace->size)
		return nullptr;
	traced->trace->overflowed = !((const struct trace_event *)at)->size;
	return traced->trace->overflowed ? nullptr : (const struct trace_event *)at;
}
