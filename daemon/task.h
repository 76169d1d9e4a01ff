/*
 * Work on the loop thread that may have to wait. A task's function looks at the state of what it
 * needs, does what it can, and returns; whatever it waits for wakes it. Waking only marks the task,
 * so no callback ever runs inside another.
 */
#pragma once

#include <uv.h>

/* What a step of a task returns. A step may be called again after any of them. */
enum progress {
	FAILED = -1,
	DONE = 0,
	WAITING = 1
};

/* Runs a step, and passes on anything but DONE. */
#define AWAIT(step)                                              \
	do {                                                     \
		enum progress progress_ = (enum progress)(step); \
		if (progress_ != DONE)                           \
			return progress_;                        \
	} while (0)

struct task {
	void (*run)(struct task *task);
	unsigned chores; /* while any is running, the task's memory must stay */
	bool is_patient; /* its work goes behind that of callers who wait */
	struct task **list;
	struct task *prev, *next;
};

/* The loop stays awake on request only while `cores_are_free`. */
void tasks_start(bool (*cores_are_free)(void));
void task_wake(struct task *task);

/* Waits for the next tasks_unpark(), for rare events that need no list of their own. */
void task_park(struct task *task);
void tasks_unpark(void);

/* To be called before a task is freed. */
void task_forget(struct task *task);

/* A computation that would hold up the loop if it were large. Starts as {}. */
struct chore {
	enum {
		CHORE_NEW,
		CHORE_RUNNING,
		CHORE_DONE
	} state;
	void (*work)(struct chore *chore);
	struct task *task;
	uv_work_t request;
};

/* Runs `work` once: at once if `size` bytes are few, and otherwise on another thread. */
enum progress chore_run(struct chore *chore, struct task *task, size_t size,
			void (*work)(struct chore *chore));

/* Keeps the loop from sleeping for a moment. */
void loop_stay_awake(unsigned microseconds);

/* Makes sure that `timer` fires every `period_ms` until it is stopped. */
void timer_repeat(uv_timer_t *timer, uv_timer_cb callback, uint64_t period_ms);

static inline uint64_t loop_now(void)
{
	return uv_now(uv_default_loop());
}
