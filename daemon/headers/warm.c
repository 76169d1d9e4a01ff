#include "daemon/headers/warm.h"

#include <utlist.h>

constexpr int RETHINK_MS = 20;

bool warm_fits(const struct warm *warm, const struct warm_choice *choice)
{
	return digest_equal(&warm->key, &choice->key) &&
	       bytes_start_with(text_bytes(&choice->prefix.text), warm->prefix->data);
}

/* Candidates go from long to short, and then from new to old. */
static bool comes_after(const struct warm *warm, size_t size, uint64_t serial)
{
	return warm->prefix->size == size ? warm->serial < serial : warm->prefix->size < size;
}

/* The next that is still as it was written. */
static const struct warm *next_candidate(const struct warm_choice *choice)
{
	struct warm *best = nullptr;
	struct warm *warm;
	struct warm *next;

	DL_FOREACH_SAFE(warm_sets, warm, next) {
		if (warm->state != READY || !warm_fits(warm, choice) ||
		    (choice->serial && !comes_after(warm, choice->size, choice->serial)))
			continue;

		const struct path path = warm_path(warm);

		if (!stamp_holds(path.text, &warm->stamp))
			warm_drop(warm);
		else if (!best || comes_after(best, warm->prefix->size, warm->serial))
			best = warm;
	}
	return best;
}

/*
 * A set takes up to a third longer than the compile that called for it. So from four fifths of that
 * time on, waiting is quicker than reading the headers again, unless the set is being starved.
 */
static bool is_worth_waiting(const struct warm_choice *choice, const struct warm *ready)
{
	const struct warm *warm;

	DL_FOREACH(warm_sets, warm) {
		const uint64_t fifths = 5 * (loop_now() - warm->run.started);

		if (warm->state == MAKING && warm->run.worker && warm_fits(warm, choice) &&
		    (!ready || warm->prefix->size > ready->prefix->size) &&
		    fifths >= 4 * warm->request_ms && fifths < 9 * warm->request_ms)
			return true;
	}
	return false;
}

static void on_rethink(uv_timer_t *timer)
{
	uv_timer_stop(timer);
	tasks_unpark();
}

static enum progress wait_a_moment(struct task *task)
{
	static uv_timer_t rethink;

	timer_repeat(&rethink, on_rethink, RETHINK_MS);
	task_park(task);
	return WAITING;
}

enum progress warm_choose(struct warm_choice *choice, struct check *check, struct context *context)
{
	while (!choice->chosen) {
		if (!choice->entry.blob) {
			const struct warm *warm = next_candidate(choice);

			if (!choice->serial && is_worth_waiting(choice, warm))
				return wait_a_moment(&context->task);
			choice->readied = choice->serial ? choice->readied : warm_readied;
			if (!warm)
				return DONE;
			choice->serial = warm->serial;
			choice->size = warm->prefix->size;
			choice->entry = entry_ref(&warm->run.entry);
		}

		bool matches;

		AWAIT(check_manifest(check, context, choice->entry.parts[PART_MANIFEST], true,
				     &matches));
		choice->chosen = matches;
		if (!matches)
			entry_fini(&choice->entry);
	}
	return DONE;
}

/* Declarations differ more between kernels than directives do, so they come second. */
struct bytes warm_wanted(const struct warm_choice *choice)
{
	const size_t covered = choice->chosen ? choice->size : 0;
	const struct prefix *prefix = &choice->prefix;

	return (struct bytes){ text_string(&prefix->text),
			       covered < prefix->plain_size  ? prefix->plain_size
			       : covered < prefix->text.size ? prefix->text.size
							     : 0 };
}

void warm_begin_params(struct work *work, const struct warm *warm, const struct warm_choice *choice)
{
	const struct path path = warm_path(warm);

	text_add(&work->params, ",\"warm\":{");
	text_add_string_member(&work->params, "path", path.text);
	if (choice->chosen) {
		text_add_number_member(&work->params, "manifest", work->input_count);
		work_add_input(work, entry_slice(&choice->entry, PART_MANIFEST));
	}
}

void warm_add_to_work(const struct warm_choice *choice, struct work *work)
{
	struct warm *warm = choice->chosen ? warm_find(choice->serial) : nullptr;

	text_add_bool_member(&work->params, "may_warm", warm_wanted(choice).size);
	if (!warm)
		return;
	warm->used = true;
	DL_DELETE(warm_sets, warm);
	DL_APPEND(warm_sets, warm);
	warm_begin_params(work, warm, choice);
	text_add_number_member(&work->params, "macros", work->input_count);
	work_add_input(work, entry_slice(&choice->entry, PART_OUTPUT));
	text_format(&work->params, ",\"notes\":{%.*s}}",
		    BYTES_ARGS(choice->entry.parts[PART_FIELDS]));
}

void warm_discard(const struct warm_choice *choice)
{
	struct warm *warm = choice->chosen ? warm_find(choice->serial) : nullptr;

	if (warm)
		warm_drop(warm);
}

void warm_choice_fini(struct warm_choice *choice)
{
	entry_fini(&choice->entry);
	text_fini(&choice->prefix.text);
}
