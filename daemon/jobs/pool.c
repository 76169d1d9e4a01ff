#include "daemon/jobs/pool.h"

#include <utlist.h>

#include "daemon/jobs/worker.h"
#include "daemon/settings.h"

constexpr int PATIENCE_MS = 500;

/* The compilers share one lane. The loader and background work each have their own. */
struct lane {
	struct task task;
	struct queue queue, patient;
	struct run *starting; /* left the queue, and waits for its tool */
	struct run *runs;     /* those with slots */
	unsigned used, running;
};

static void schedule(struct task *task);

static struct lane compile_lane = { .task.run = schedule };
static struct lane gpu_lane = { .task.run = schedule };
static struct lane background_lane = { .task.run = schedule };

static struct lane *lane_of(const struct run *run)
{
	if (run->work.in_background)
		return &background_lane;
	return run->work.tool->uses_gpu ? &gpu_lane : &compile_lane;
}

static unsigned slots_of(const struct lane *lane)
{
	if (lane == &background_lane)
		return (unsigned)(settings.jobs_workers + 3) / 4;
	return lane == &gpu_lane ? 1 : (unsigned)settings.jobs_workers;
}

static struct queue *queue_of(const struct run *run)
{
	return run->is_patient ? &lane_of(run)->patient : &lane_of(run)->queue;
}

void pool_hurry(struct run *run)
{
	const bool moves = run->is_patient && run->place.turn;

	if (moves)
		queue_remove(queue_of(run), &run->place);
	run->is_patient = false;
	if (moves)
		pool_submit(run);
}

void pool_submit(struct run *run)
{
	run->queued_at = loop_now();
	queue_add(queue_of(run), &run->place, run->work.user);
	task_wake(&lane_of(run)->task);
}

static void leave_lane(struct run *run)
{
	struct lane *lane = lane_of(run);

	queue_remove(queue_of(run), &run->place);
	if (lane->starting == run)
		lane->starting = nullptr;
	lane->used -= run->paused ? 0 : run->slots;
	message_free(run->question);
	run->question = nullptr;
	if (run->slots)
		DL_DELETE(lane->runs, run);
	lane->running -= run->slots > 0;
	run->paused = false;
	run->slots = 0;
	run->done = true;
	task_wake(&lane->task);
}

void pool_cancel(struct run *run)
{
	if (run->done || !run->work.tool)
		return;
	if (run->worker)
		worker_abandon(run->worker);
	leave_lane(run);
}

void pool_finish(struct run *run)
{
	leave_lane(run);
	task_wake(run->task);
}

void pool_set_aside(struct run *run)
{
	leave_lane(run);
	run->done = false;
}

void pool_retry(struct run *run)
{
	pool_set_aside(run);
	run->has_crashed = true;
	pool_submit(run);
}

void pool_pause(struct run *run)
{
	if (run->paused)
		return;
	run->paused = true;
	lane_of(run)->used -= run->slots;
	task_wake(&lane_of(run)->task);
}

void pool_answer(struct run *run, const struct message *answer)
{
	/* It goes on at once, even if its slots are taken: the lane starts nothing until they are
	 * back. */
	if (run->paused)
		lane_of(run)->used += run->slots;
	run->paused = false;
	worker_answer(run->worker, answer);
	message_free(run->question);
	run->question = nullptr;
}

static enum progress launch(struct lane *lane, struct run *run)
{
	if (run->work.counter && !run->has_crashed)
		++*run->work.counter;
	if (run->work.tool != &client_tool)
		return worker_begin(run, lane == &gpu_lane ? 1 : (unsigned)settings.jobs_workers,
				    &run->error);
	task_wake(run->task);
	return DONE;
}

void pool_open_gate(struct run *run)
{
	run->has_gate = false;
	/* The tool's parent may have gone, or been replaced, meanwhile. */
	if (run->work.tool != &client_tool && !tool_can_fork(run->work.tool, &run->work.identity)) {
		pool_set_aside(run);
		pool_submit(run);
	} else if (launch(lane_of(run), run) == FAILED) {
		pool_finish(run);
	}
}

static enum progress start(struct lane *lane, struct run *run)
{
	const struct work *work = &run->work;

	if (work->tool != &client_tool)
		AWAIT(tool_ready(work->tool, &lane->task, &run->error));
	if (work->params.failed)
		return FAIL_NO_MEMORY(&run->error);
	if (!digest_equal(&work->identity, &work->tool->identity))
		return FAIL(&run->error, JITD_UNAVAILABLE, "%s was replaced meanwhile; try again",
			    work->tool->title);

	/* Threads are less efficient than jobs, so they get only what no queued job could use. */
	size_t spare = slots_of(lane) > lane->used ? slots_of(lane) - lane->used : 0;

	const size_t waiting = lane->queue.count + lane->patient.count;

	spare = spare > waiting ? spare - waiting : 1;
	run->slots = work->threads > spare ? (unsigned)spare : work->threads ? work->threads : 1;
	lane->used += run->slots;
	lane->running++;
	DL_APPEND(lane->runs, run);
	if (!run->has_gate)
		return launch(lane, run);
	task_wake(run->task);
	return DONE;
}

static bool lane_has_user(const struct lane *lane, uid_t user)
{
	const struct run *run;

	DL_SEARCH_SCALAR(lane->runs, run, work.user, user);
	return run != nullptr;
}

static bool is_shut_out(const struct queue_item *item)
{
	const struct run *run = CONTAINER(item, struct run, place);

	return loop_now() - run->queued_at >= PATIENCE_MS &&
	       !lane_has_user(&compile_lane, run->work.user);
}

static void on_patience(uv_timer_t *timer)
{
	uv_timer_stop(timer);
	task_wake(&compile_lane.task);
}

/* Others' jobs may hold all slots for minutes, so a user who has none gets one more, up to twice as
 * many in all. */
static struct queue_item *take_next(struct lane *lane)
{
	static uv_timer_t patience;

	if (lane->used < slots_of(lane))
		return queue_take(lane->queue.count ? &lane->queue : &lane->patient, nullptr);
	if (lane != &compile_lane || !lane->queue.count || lane->used >= 2 * slots_of(lane))
		return nullptr;
	timer_repeat(&patience, on_patience, PATIENCE_MS / 2);
	return queue_take(&lane->queue, is_shut_out);
}

static void schedule(struct task *task)
{
	struct lane *lane = CONTAINER(task, struct lane, task);

	for (struct queue_item *next = nullptr; lane->starting || (next = take_next(lane));) {
		if (!lane->starting)
			lane->starting = CONTAINER(next, struct run, place);

		enum progress progress = start(lane, lane->starting);

		if (progress == WAITING)
			return;
		if (progress == FAILED)
			pool_finish(lane->starting);
		lane->starting = nullptr;
	}
}

bool pool_is_idle(void)
{
	return !compile_lane.running && !background_lane.running;
}

bool pool_works_for(uid_t user)
{
	for (const struct run *run = compile_lane.runs; run; run = run->next)
		if (run->work.user == user && !run->paused)
			return true;
	return false;
}

void pool_resize(void)
{
	task_wake(&compile_lane.task);
}

uint64_t pool_free_slots(void)
{
	const uint64_t wanted =
		compile_lane.used + compile_lane.queue.count + compile_lane.patient.count;

	return wanted < slots_of(&compile_lane) ? slots_of(&compile_lane) - wanted : 0;
}

uint64_t pool_running(void)
{
	return compile_lane.running + gpu_lane.running;
}

uint64_t pool_queued(void)
{
	return compile_lane.queue.count + compile_lane.patient.count + gpu_lane.queue.count +
	       gpu_lane.patient.count;
}
