#include "daemon/headers/warming.h"

#include <utlist.h>

#include "daemon/counters.h"
#include "daemon/jobs/pool.h"

constexpr int MAX_MAKING = 8;
constexpr int SMALLEST_SIZE = 8 << 20; /* what NVRTC's own declarations take */
constexpr int MAX_UNUSED = 3;
constexpr int RECENT_MS = 60 * 1000;
constexpr int SPARE_SLOTS = 2;
constexpr int RUN_MS = 10 * 1000;

static uint64_t last_compiled_at;

struct blob *warming_due(const struct warm_choice *choice)
{
	const struct bytes wanted = warm_wanted(choice);
	struct warm *seen = nullptr;
	size_t making = 0;
	size_t unused = 0;
	struct warm *warm;

	DL_FOREACH(warm_sets, warm) {
		const bool recent = loop_now() - warm->created_at < RECENT_MS;
		const bool is_same = warm->prefix->size == wanted.size && warm_fits(warm, choice);

		/* One that was not ready for this request will probably serve the next. */
		if (is_same && (warm->state == MAKING || warm->readied > choice->readied ||
				(warm->state == IMPOSSIBLE && recent)))
			return nullptr;
		if (is_same && warm->state == SEEN_ONCE)
			seen = warm;
		making += warm->state == MAKING && (!warm->relay || warm->user == choice->user);
		unused += warm->user == choice->user && warm->state != SEEN_ONCE && !warm->used &&
			  recent;
	}
	if (!wanted.size || choice->making || warm_max_size() < SMALLEST_SIZE ||
	    making >= MAX_MAKING)
		return nullptr;

	struct blob *prefix = blob_copy(wanted);

	/* In a sweep of -D values nobody would use a set, so then one must be wanted twice. */
	if (prefix && !seen && unused >= MAX_UNUSED) {
		warm_add(&choice->key, prefix, choice->user);
		return nullptr;
	}
	if (seen)
		warm_drop(seen);
	return prefix;
}

/* The run is done, or has a question that nobody will answer. */
static void conclude(struct warm *warm)
{
	const struct path path = warm_path(warm);
	struct run *run = &warm->run;

	if (run->done && run->entry.ok && stamp_take(path.text, &warm->stamp) &&
	    warm->stamp.size <= warm_max_size()) {
		warm->state = READY;
		warm->readied = ++warm_readied;
		work_fini(&run->work);
		answers_free(warm->answers);
		warm->answers = nullptr;
		warm_make_room();
	} else {
		warm_empty(warm);
	}
	tasks_unpark();
}

static void advance(struct task *task)
{
	struct warm *warm = CONTAINER(task, struct warm, task);
	struct run *run = &warm->run;

	if (warm->state != MAKING)
		return;

	const struct message *answer =
		run->question ? answers_find(warm->relay ? warm->relay->answers : warm->answers,
					     run->question)
			      : nullptr;

	if (answer) {
		pool_answer(run, answer);
	} else if (run->done || (run->question && !warm->relay)) {
		warm->relay = nullptr;
		conclude(warm);
	}
}

static void submit(struct warm *warm)
{
	if (warm->run.task)
		return;
	warm->run.task = &warm->task;
	pool_submit(&warm->run);
}

/* Even on a spare core, a set slows its compile by about 5%. That pays only in a run of them. */
static bool is_made_at_once(void)
{
	return last_compiled_at && loop_now() - last_compiled_at < RUN_MS &&
	       pool_free_slots() >= SPARE_SLOTS;
}

void warming_begin(struct warm_choice *choice, struct blob *prefix, struct work *work,
		   struct relay *relay)
{
	struct warm *warm = warm_add(&choice->key, blob_ref(prefix), choice->user);

	warm_begin_params(work, warm, choice);
	text_add(&work->params, "}");
	work->method = "warm";
	work->counter = &counters.warm_builds;
	work->in_background = true;
	warm->task.run = advance;
	warm->state = MAKING;
	warm->relay = relay;
	warm->run.work = *work;
	choice->making = warm->serial;
	if (is_made_at_once())
		submit(warm);
}

void warming_follow(const struct warm_choice *choice)
{
	struct warm *warm = warm_find(choice->making);

	if (warm)
		task_wake(&warm->task);
}

void warming_let_go(const struct warm_choice *choice, bool has_compiled, uint64_t spent_ms)
{
	struct warm *warm = warm_find(choice->making);

	if (has_compiled && spent_ms)
		last_compiled_at = loop_now();
	if (warm && warm->state != READY && !has_compiled) {
		warm_drop(warm);
	} else if (warm && warm->state == MAKING) {
		warm->answers = warm->relay->answers;
		warm->relay->answers = nullptr;
		warm->relay = nullptr;
		warm->request_ms = spent_ms;
		submit(warm);
		task_wake(&warm->task);
	}
}
