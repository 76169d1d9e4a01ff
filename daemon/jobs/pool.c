#include "daemon/jobs/pool.h"

#include "daemon/jobs/worker.h"
#include "daemon/settings.h"

/* The compilers share one lane. The loader and background work each have their own. */
struct lane {
	struct task task;
	struct queue queue;
	struct run *starting; /* left the queue, and waits for its tool */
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

void pool_submit(struct run *run)
{
	queue_add(&lane_of(run)->queue, &run->place, run->work.user);
	task_wake(&lane_of(run)->task);
}

static void leave_lane(struct run *run)
{
	struct lane *lane = lane_of(run);

	queue_remove(&lane->queue, &run->place);
	if (lane->starting == run)
		lane->starting = NULL;
	lane->used -= run->paused ? 0 : run->slots;
	message_free(run->question);
	run->question = NULL;
	lane->running -= run->slots > 0;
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
	run->question = NULL;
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
	size_t spare = slots_of(lane) - lane->used;

	spare = spare > lane->queue.count ? spare - lane->queue.count : 1;
	run->slots = work->threads > spare ? (unsigned)spare : work->threads ? work->threads : 1;
	lane->used += run->slots;
	lane->running++;
	if (work->counter)
		++*work->counter;
	if (work->tool == &client_tool) {
		run->started = loop_now();
		task_wake(run->task);
		return DONE;
	}
	return worker_begin(run, lane == &gpu_lane ? 1 : (unsigned)settings.jobs_workers,
			    &run->error);
}

static void schedule(struct task *task)
{
	struct lane *lane = CONTAINER(task, struct lane, task);

	while (lane->used < slots_of(lane) && (lane->starting || lane->queue.count)) {
		if (!lane->starting)
			lane->starting = CONTAINER(queue_take(&lane->queue), struct run, place);

		enum progress progress = start(lane, lane->starting);

		if (progress == WAITING)
			return;
		if (progress == FAILED)
			pool_finish(lane->starting);
		lane->starting = NULL;
	}
}

bool pool_is_idle(void)
{
	return !compile_lane.running && !background_lane.running;
}

void pool_write_status(struct text *out)
{
	text_add_number_member(out, "running", compile_lane.running + gpu_lane.running);
	text_add_number_member(out, "queued", compile_lane.queue.count + gpu_lane.queue.count);
}
