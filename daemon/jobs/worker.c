#include "daemon/jobs/worker.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/cache/cache.h"
#include "daemon/channel.h"
#include "daemon/counters.h"
#include "daemon/jobs/crash.h"
#include "daemon/jobs/pool.h"
#include "daemon/log.h"
#include "daemon/settings.h"
#include "protocol/io.h"
#include "protocol/places.h"

constexpr int WATCH_MS = 100;
constexpr int GROWN_BYTES = 768 << 20;

/* Freed when it has been reaped and its channel has closed. */
struct worker {
	struct channel channel;
	struct tool *tool;
	uint32_t serial;
	pid_t pid; /* 0 until the parent has said */
	uid_t user;
	struct digest mode;
	struct run *run;
	uint64_t idle_since, resident;
	bool ending, reaped, closed;
	struct worker *prev, *next;
};

/* Those that are not yet reaped, the most recently used first. */
static struct worker *workers;
static uv_timer_t watch_timer;

static void end(struct worker *worker)
{
	if (worker->ending)
		return;
	worker->ending = true;
	channel_close(&worker->channel);
	tool_reap(worker->tool, worker->serial);
}

static struct run *take_run(struct worker *worker)
{
	struct run *run = worker->run;

	run->worker = nullptr;
	worker->run = nullptr;
	worker->idle_since = loop_now();
	return run;
}

void worker_abandon(struct worker *worker)
{
	take_run(worker);
	end(worker);
}

/* Ends the worker and its run, whose error is set. */
static void stop_run(struct worker *worker)
{
	log_line("stopped a job of user %u: %s", worker->user, worker->run->error.message);
	pool_finish(take_run(worker));
	end(worker);
}

/* The run's error is set. */
static void retry_or_stop(struct worker *worker)
{
	counters.crashes++;
	if (worker->run->has_crashed) {
		stop_run(worker);
		return;
	}
	log_line("a job of user %u runs again: %s", worker->user, worker->run->error.message);
	crash_save(&worker->run->work, worker->run->error.message);
	pool_retry(take_run(worker));
	end(worker);
}

static void take_result(struct worker *worker, const struct message *message)
{
	struct run *run = worker->run;
	uint64_t keep = KEEP_NEVER;

	if (message->attachment_count != 1 || !entry_decode(message->attachments[0], &run->entry))
		message_error(message, &run->error);
	else if (span_number(span_member(message->result, "keep"), &keep) && keep <= KEEP_ALWAYS)
		run->keep = (enum keep)keep;
	/* The compilers catch some of their own crashes. */
	if (!run->entry.blob && run->error.status == JITD_CRASHED) {
		retry_or_stop(worker);
		return;
	}
	take_run(worker);
	snprintf(run->remark, sizeof(run->remark), "%.*s",
		 BYTES_ARGS(span_unquote(span_member(message->result, "remark"))));
	if (!run->entry.blob || span_member(message->result, "retire").size)
		end(worker);
	pool_finish(run);
}

void worker_answer(struct worker *worker, const struct message *answer)
{
	const size_t count = answer->attachment_count > 0;
	const struct slice content = count ? blob_slice(answer->attachments[0]) : (struct slice){};
	struct text line = {};

	message_begin_result(&line, worker->run->question->id);
	text_add_bytes(&line, answer->result);
	message_end(&line, &content, count);
	channel_send(&worker->channel, &line, &content, count);
	text_fini(&line);
}

static void on_message(struct channel *channel, struct message *message)
{
	struct worker *worker = CONTAINER(channel, struct worker, channel);

	struct run *run = worker->run;

	if (run && message->method.size && !run->question) {
		run->question = message;
		run->asked_at = loop_now();
		task_wake(run->task);
		return;
	}
	if (run)
		take_result(worker, message);
	else
		end(worker);
	message_free(message);
}

static void on_ended(struct channel *channel, const struct error *err)
{
	struct worker *worker = CONTAINER(channel, struct worker, channel);

	if (worker->run && err && err->status == JITD_LIMIT) {
		error_set(&worker->run->error, JITD_LIMIT,
			  "the output is larger than limits.request (%lu bytes)",
			  settings.limits_request);
		stop_run(worker);
	}
	end(worker);
}

static void on_closed(struct channel *channel)
{
	struct worker *worker = CONTAINER(channel, struct worker, channel);

	worker->closed = true;
	if (worker->reaped)
		free(worker);
	else
		end(worker);
}

static const struct channel_ops ops = { on_message, on_ended, on_closed };

static struct worker *find(uint32_t serial)
{
	struct worker *worker;

	DL_SEARCH_SCALAR(workers, worker, serial, serial);
	return worker;
}

void worker_started(uint32_t serial, pid_t pid)
{
	struct worker *worker = find(serial);

	if (worker)
		worker->pid = pid;
}

static void describe_death(const struct worker *worker, int status, const char *last_words,
			   struct error *err)
{
	struct text how = {};

	if (WIFSIGNALED(status))
		text_format(&how, "was killed by signal %d (SIG%s)", WTERMSIG(status),
			    sigabbrev_np(WTERMSIG(status)) ? sigabbrev_np(WTERMSIG(status)) : "?");
	else
		text_format(&how, "exited with status %d", WEXITSTATUS(status));
	error_set(err, JITD_CRASHED, "the worker of %s %s%s%s", worker->tool->title,
		  text_string(&how), *last_words ? ": " : "", last_words);
	text_fini(&how);
}

void worker_reaped(uint32_t serial, int status, const char *last_words)
{
	struct worker *worker = find(serial);

	if (!worker)
		return;
	worker->ending = worker->reaped = true;
	DL_DELETE(workers, worker);
	if (worker->run) {
		describe_death(worker, status, last_words, &worker->run->error);
		retry_or_stop(worker);
	}
	if (worker->closed)
		free(worker);
	else
		channel_close(&worker->channel);
}

bool workers_exist(const struct tool *tool)
{
	const struct worker *worker;

	DL_SEARCH_SCALAR(workers, worker, tool, tool);
	return worker != nullptr;
}

void workers_lost(const struct tool *tool)
{
	struct worker *worker;
	struct worker *next;

	DL_FOREACH_SAFE(workers, worker, next)
		if (worker->tool == tool)
			worker_reaped(worker->serial, SIGKILL, "its parent process died");
}

/* The memory that is the worker's own: what is resident, less the pages of files. */
static uint64_t private_bytes(pid_t pid)
{
	struct path path;

	path_format(&path, "/proc/%d/statm", pid);

	struct blob *file = pid > 0 ? io_read_file(path.text, 256) : nullptr;
	uint64_t pages[3] = {};
	char *at = file ? file->data : "";

	for (size_t i = 0; i < COUNT(pages); i++)
		pages[i] = strtoull(at, &at, 10);
	blob_unref(file);
	return (pages[1] - pages[2]) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static void watch_time(struct worker *worker)
{
	uint64_t idle_ms = worker->tool->uses_gpu ? settings.loader_idle_ms : settings.jobs_idle_ms;

	if (worker->run && loop_now() - worker->run->started >= settings.jobs_timeout_ms) {
		counters.timeouts++;
		error_set(&worker->run->error, JITD_LIMIT, "%s ran longer than jobs.timeout (%g s)",
			  worker->tool->title, (double)settings.jobs_timeout_ms / 1000);
		stop_run(worker);
	} else if (worker->run && worker->run->question &&
		   loop_now() - worker->run->asked_at >= WATCH_MS) {
		pool_pause(worker->run);
	} else if (!worker->run &&
		   (loop_now() - worker->idle_since >= idle_ms || worker->resident > GROWN_BYTES)) {
		end(worker);
	}
}

/* Idle workers go first, then background work, and then the largest job. */
static int worth_of(const struct worker *worker)
{
	return !worker->run ? 0 : worker->run->work.in_background ? 1 : 2;
}

static void free_memory(void)
{
	struct worker *victim = nullptr;
	struct worker *worker;

	DL_FOREACH(workers, worker) {
		if (worker->ending || worker->tool->uses_gpu)
			continue;
		if (!victim || worth_of(worker) < worth_of(victim) ||
		    (worth_of(worker) == worth_of(victim) && worker->resident > victim->resident))
			victim = worker;
	}
	if (!victim)
		return;
	if (victim->run) {
		counters.memory_kills++;
		error_set(
			&victim->run->error, JITD_LIMIT,
			"%s ran out of memory: at %lu MiB it was the largest job when all together "
			"passed jobs.memory (%lu MiB)",
			victim->tool->title, victim->resident >> 20, settings.jobs_memory >> 20);
		stop_run(victim);
	}
	end(victim);
	victim->resident = 0;
}

static uint64_t total_memory(void)
{
	const struct worker *worker;
	uint64_t total = 0;

	DL_FOREACH(workers, worker)
		if (!worker->ending && !worker->tool->uses_gpu)
			total += worker->resident;
	return total;
}

static void on_watch(uv_timer_t *timer)
{
	struct worker *worker;

	DL_FOREACH(workers, worker) {
		if (worker->ending)
			continue;
		worker->resident = private_bytes(worker->pid);
		watch_time(worker);
	}
	while (total_memory() > settings.jobs_memory)
		free_memory();
	if (!workers) {
		uv_timer_stop(timer);
		cache_rest();
	}
}

/* An idle worker for the run, if there is one. Otherwise makes room for a new one. */
static struct worker *find_idle(const struct work *work, unsigned max_workers)
{
	struct worker *oldest_idle = nullptr;
	struct worker *worker;
	unsigned count = 0;

	DL_FOREACH(workers, worker) {
		if (worker->tool != work->tool || worker->ending)
			continue;
		if (!worker->run && worker->user == work->user &&
		    digest_equal(&worker->mode, &work->mode) && !channel_hung_up(&worker->channel))
			return worker;
		if (!worker->run)
			oldest_idle = worker;
		count++;
	}
	if (oldest_idle && count >= max_workers)
		end(oldest_idle);
	return nullptr;
}

static struct worker *fork_worker(const struct work *work, struct error *err)
{
	static uint32_t last_serial;
	int fd = tool_fork(work->tool, ++last_serial, err);

	if (fd < 0)
		return nullptr;

	struct worker *worker = allocate(sizeof(*worker));

	*worker = (struct worker){
		.tool = work->tool, .serial = last_serial, .user = work->user, .mode = work->mode
	};
	channel_init(&worker->channel, &ops, SIZE_MAX, settings.limits_request);
	uv_pipe_open(&worker->channel.pipe, fd);
	channel_start(&worker->channel);
	timer_repeat(&watch_timer, on_watch, WATCH_MS);
	return worker;
}

int worker_begin(struct run *run, unsigned max_workers, struct error *err)
{
	const struct work *work = &run->work;
	/* Background work lowers its worker for good, so it leaves the warm ones alone. */
	struct worker *worker = work->in_background ? nullptr : find_idle(work, max_workers);
	struct text line = {};

	if (worker)
		DL_DELETE(workers, worker);
	else if (!(worker = fork_worker(work, err)))
		return -1;
	DL_PREPEND(workers, worker);
	worker->run = run;
	run->worker = worker;
	run->started = loop_now();

	message_begin_request(&line, 1, work->method);
	text_add(&line, "{");
	text_add_bytes(&line, text_bytes(&work->params));
	if (work->scratch)
		text_add_string_member(&line, "scratch", work->scratch(work->user));
	text_add_number_member(&line, "threads", run->slots);
	text_add(&line, "}");
	message_end(&line, work->inputs, work->input_count);
	channel_send(&worker->channel, &line, work->inputs, work->input_count);
	text_fini(&line);
	return 0;
}

void workers_write_status(uid_t user, bool all, struct text *out)
{
	const struct worker *worker;

	DL_FOREACH(workers, worker) {
		if (worker->ending || worker->pid <= 0 || (!all && worker->user != user))
			continue;
		text_add_comma(out);
		text_add(out, "{");
		text_add_number_member(out, "pid", (uint64_t)worker->pid);
		text_add_string_member(out, "tool", worker->tool->title);
		text_add_number_member(out, "user", worker->user);
		text_add_bool_member(out, "busy", worker->run != nullptr);
		text_add_number_member(
			out, "for_ms",
			loop_now() - (worker->run ? worker->run->started : worker->idle_since));
		text_add_number_member(out, "resident_bytes", worker->resident);
		text_add(out, "}");
	}
}
