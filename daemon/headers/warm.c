#include "daemon/headers/warm.h"

#include <unistd.h>
#include <utlist.h>

#include "daemon/counters.h"
#include "daemon/jobs/pool.h"
#include "daemon/log.h"
#include "daemon/settings.h"
#include "protocol/facts.h"
#include "protocol/io.h"
#include "protocol/places.h"

enum {
	MAX_SETS = 256,
	MAX_MAKING = 8,
	SMALLEST_SIZE = 8 << 20, /* what NVRTC's own declarations take */
	MAX_UNUSED = 3,
	RECENT_MS = 60 * 1000,
};

struct warm {
	struct task task;
	enum {
		SEEN_ONCE,
		MAKING,
		READY,
		IMPOSSIBLE
	} state;
	struct digest key;
	uid_t user;
	uint64_t serial, created_at;
	uint64_t readied; /* its place among those that became ready */
	bool used;
	struct run run; /* has the entry in the end */
	struct answers *answers;
	struct stamp stamp;
	struct warm *prev, *next;
};

static struct warm *sets; /* the least recently used first */
static struct path folder;
static uint64_t readied;

static uint64_t max_size(void)
{
	return settings.cache_warm_headers < settings.cache_max_size ? settings.cache_warm_headers
								     : settings.cache_max_size;
}

const char *warm_folder(uid_t user)
{
	static struct path path;

	path_format(&path, "%s/%u", folder.text, user);
	if (access(path.text, F_OK) < 0)
		io_make_folder(path.text, 0700);
	return path.text;
}

static struct path path_of(const struct warm *warm)
{
	struct path path;

	path_format(&path, "%s/%u/%lu.pch", folder.text, warm->user, warm->serial);
	return path;
}

/* Lets go of all but the record that it was tried. */
static void empty(struct warm *warm)
{
	const struct path path = path_of(warm);

	run_fini(&warm->run);
	answers_free(warm->answers);
	warm->answers = NULL;
	warm->stamp.size = 0;
	warm->state = IMPOSSIBLE;
	unlink(path.text);
}

static void drop(struct warm *warm)
{
	empty(warm);
	task_forget(&warm->task);
	DL_DELETE(sets, warm);
	free(warm);
}

void warm_start(const char *cache_folder)
{
	path_format(&folder, "%s/warm", cache_folder);
	io_remove_tree(folder.text);
}

void warm_stop(void)
{
	while (sets)
		drop(sets);
}

static void make_room(void)
{
	struct warm *warm;
	struct warm *next;
	uint64_t size = 0;
	size_t count = 0;

	DL_FOREACH(sets, warm) {
		size += warm->stamp.size;
		count++;
	}
	DL_FOREACH_SAFE(sets, warm, next) {
		if (warm->state != MAKING &&
		    (count > MAX_SETS || (size > max_size() && warm->stamp.size))) {
			size -= warm->stamp.size;
			/* That it was made in vain still counts against making more. */
			if (count <= MAX_SETS && !warm->used) {
				empty(warm);
				continue;
			}
			count--;
			drop(warm);
		}
	}
}

static struct warm *find_serial(uint64_t serial)
{
	struct warm *warm;

	DL_SEARCH_SCALAR(sets, warm, serial, serial);
	return warm;
}

/* The newest with the key that is older than the last candidate, and is still as it was written. */
static const struct warm *next_candidate(const struct warm_choice *choice)
{
	struct warm *best = NULL;
	struct warm *warm;
	struct warm *next;

	DL_FOREACH_SAFE(sets, warm, next) {
		if (warm->state != READY || !digest_equal(&warm->key, &choice->key) ||
		    (choice->serial && warm->serial >= choice->serial))
			continue;

		const struct path path = path_of(warm);

		if (!stamp_holds(path.text, &warm->stamp))
			drop(warm);
		else if (!best || warm->serial > best->serial)
			best = warm;
	}
	return best;
}

enum progress warm_choose(struct warm_choice *choice, struct check *check, struct context *context)
{
	while (!choice->chosen) {
		if (!choice->entry.blob) {
			const struct warm *warm = next_candidate(choice);

			choice->readied = choice->serial ? choice->readied : readied;
			if (!warm)
				return DONE;
			choice->serial = warm->serial;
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

static void begin_params(struct work *work, const struct warm *warm)
{
	const struct path path = path_of(warm);

	text_add(&work->params, ",\"warm\":{");
	text_add_string_member(&work->params, "path", path.text);
}

void warm_add_to_work(const struct warm_choice *choice, struct work *work)
{
	struct warm *warm = choice->chosen ? find_serial(choice->serial) : NULL;

	if (!warm)
		return;
	warm->used = true;
	DL_DELETE(sets, warm);
	DL_APPEND(sets, warm);
	begin_params(work, warm);
	text_add_number_member(&work->params, "manifest", work->input_count);
	text_add_number_member(&work->params, "macros", work->input_count + 1);
	text_format(&work->params, ",\"notes\":{%.*s}}",
		    BYTES_ARGS(choice->entry.parts[PART_FIELDS]));
	work_add_input(work, entry_slice(&choice->entry, PART_MANIFEST));
	work_add_input(work, entry_slice(&choice->entry, PART_OUTPUT));
}

void warm_discard(const struct warm_choice *choice)
{
	struct warm *warm = find_serial(choice->serial);

	if (warm)
		drop(warm);
}

static struct warm *add(const struct digest *key, uid_t user)
{
	static uint64_t last_serial;
	struct warm *warm = allocate(sizeof(*warm));

	make_room();
	warm->key = *key;
	warm->user = user;
	warm->serial = ++last_serial;
	warm->created_at = loop_now();
	DL_APPEND(sets, warm);
	return warm;
}

bool warm_is_due(const struct warm_choice *choice, uid_t user)
{
	const struct digest *key = &choice->key;
	struct warm *seen = NULL;
	size_t making = 0;
	size_t unused = 0;
	struct warm *warm;

	DL_FOREACH(sets, warm) {
		const bool recent = loop_now() - warm->created_at < RECENT_MS;

		/* One that was not ready for this request will probably serve the next. */
		if (digest_equal(&warm->key, key) &&
		    (warm->state == MAKING || warm->readied > choice->readied ||
		     (warm->state == IMPOSSIBLE && recent)))
			return false;
		if (digest_equal(&warm->key, key) && warm->state == SEEN_ONCE)
			seen = warm;
		making += warm->state == MAKING;
		unused += warm->user == user && warm->state != SEEN_ONCE && !warm->used && recent;
	}
	if (max_size() < SMALLEST_SIZE || making >= MAX_MAKING)
		return false;
	/* In a sweep of -D values nobody would use a set, so then a key must come twice. */
	if (seen)
		drop(seen);
	else if (unused >= MAX_UNUSED)
		add(key, user);
	return seen || unused < MAX_UNUSED;
}

static void advance(struct task *task)
{
	struct warm *warm = CONTAINER(task, struct warm, task);
	const struct path path = path_of(warm);
	struct run *run = &warm->run;
	const struct message *answer =
		run->question ? answers_find(warm->answers, run->question) : NULL;

	if (answer) {
		pool_answer(run, answer);
	} else if (run->done && run->entry.ok && stamp_take(path.text, &warm->stamp) &&
		   warm->stamp.size <= max_size()) {
		warm->state = READY;
		warm->readied = ++readied;
		work_fini(&run->work);
		answers_free(warm->answers);
		warm->answers = NULL;
		make_room();
	} else if (run->done || run->question) {
		empty(warm);
	}
}

void warm_make(const struct digest *key, struct work *work, struct answers *answers)
{
	struct warm *warm = add(key, work->user);

	begin_params(work, warm);
	text_add(&work->params, "}");
	work->method = "warm";
	work->counter = &counters.warm_builds;
	work->in_background = true;
	warm->task.run = advance;
	warm->state = MAKING;
	warm->answers = answers;
	warm->run = (struct run){ .work = *work, .task = &warm->task };
	pool_submit(&warm->run);
}

void warm_write_status(struct text *out)
{
	uint64_t in_state[IMPOSSIBLE + 1] = { 0 };
	const struct warm *warm;
	uint64_t size = 0;

	DL_FOREACH(sets, warm) {
		in_state[warm->state]++;
		size += warm->stamp.size;
	}
	text_add_number_member(out, "ready", in_state[READY]);
	text_add_number_member(out, "making", in_state[MAKING]);
	text_add_number_member(out, "bytes", size);
}
