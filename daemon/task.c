#include "daemon/task.h"

#include <sched.h>
#include <utlist.h>

#include "protocol/io.h"

/* Hashing this much takes about as long as handing it to another thread. */
constexpr int INLINE_BYTES = 64 * 1024;

static struct task *ready, *parked;
static uv_prepare_t before_poll;
static uv_idle_t awake;
static uint64_t awake_until;
static bool (*may_stay_awake)(void);

void task_forget(struct task *task)
{
	if (task->list)
		DL_DELETE(*task->list, task);
	task->list = nullptr;
}

static void move_to(struct task *task, struct task **list)
{
	if (task->list == &ready)
		return;
	task_forget(task);
	DL_APPEND(*list, task);
	task->list = list;
}

void task_wake(struct task *task)
{
	move_to(task, &ready);
}

void task_park(struct task *task)
{
	move_to(task, &parked);
}

void tasks_unpark(void)
{
	while (parked)
		task_wake(parked);
}

static void run_ready(uv_prepare_t *)
{
	while (ready) {
		struct task *task = ready;

		task_forget(task);
		task->run(task);
	}
}

void tasks_start(bool (*cores_are_free)(void))
{
	uv_prepare_init(uv_default_loop(), &before_poll);
	uv_prepare_start(&before_poll, run_ready);
	uv_idle_init(uv_default_loop(), &awake);
	/* With few cores, a loop that stays awake gets in the way of the client that it waits for.
	 */
	may_stay_awake = uv_available_parallelism() >= 4 ? cores_are_free : nullptr;
}

static void on_awake(uv_idle_t *handle)
{
	if (clock_us() >= awake_until || !may_stay_awake())
		uv_idle_stop(handle);
	else
		sched_yield(); /* the client may be waiting for this very core */
}

void loop_stay_awake(unsigned microseconds)
{
	if (!may_stay_awake)
		return;

	const uint64_t until = clock_us() + microseconds;

	awake_until = until > awake_until ? until : awake_until;
	uv_idle_start(&awake, on_awake);
}

static void do_chore(uv_work_t *request)
{
	struct chore *chore = CONTAINER(request, struct chore, request);

	chore->work(chore);
}

static void after_chore(uv_work_t *request, int)
{
	struct chore *chore = CONTAINER(request, struct chore, request);

	chore->state = CHORE_DONE;
	chore->task->chores--;
	task_wake(chore->task);
}

enum progress chore_run(struct chore *chore, struct task *task, size_t size,
			void (*work)(struct chore *chore))
{
	if (chore->state == CHORE_NEW && size <= INLINE_BYTES) {
		work(chore);
		chore->state = CHORE_DONE;
	} else if (chore->state == CHORE_NEW) {
		*chore = (struct chore){ .state = CHORE_RUNNING, .work = work, .task = task };
		task->chores++;
		uv_queue_work(uv_default_loop(), &chore->request, do_chore, after_chore);
	}
	return chore->state == CHORE_DONE ? DONE : WAITING;
}

void timer_repeat(uv_timer_t *timer, uv_timer_cb callback, uint64_t period_ms)
{
	if (!timer->loop)
		uv_timer_init(uv_default_loop(), timer);
	if (!uv_is_active((uv_handle_t *)timer))
		uv_timer_start(timer, callback, period_ms, period_ms);
}
