#include "daemon/jobs/job.h"

#include "daemon/table.h"
#include <utlist.h>

#include "daemon/cache/cache.h"
#include "daemon/cache/key.h"
#include "daemon/jobs/pool.h"
#include "daemon/log.h"
#include "protocol/io.h"

constexpr int WATCH_MS = 250;
constexpr int ORPHAN_MS = 2000;

struct job {
	struct task task;
	struct digest key;
	enum {
		JOB_READING,
		JOB_FETCHING,
		JOB_ASKING,
		JOB_RUNNING
	} state;
	bool uses_cache, is_private;
	struct ticket *tickets;
	struct ticket *supplier; /* whose work runs */
	struct store_op *read;
	struct farm_key on_farm;
	struct farm_op *fetch;
	struct run run;
	struct sharing sharing;
	uint64_t orphaned_at;
	UT_hash_handle hh;
};

static struct job *jobs;
static uv_timer_t watch_timer;

static void job_free(struct job *job)
{
	HASH_DEL(jobs, job);
	task_forget(&job->task);
	store_release(job->read);
	farm_release(job->fetch);
	sharing_end(&job->sharing);
	run_fini(&job->run);
	free(job);
}

/* Gives every ticket the run's entry or error. */
static void finish(struct job *job)
{
	struct ticket *ticket;

	/* If the supplier has left, the compile counts as the next caller's. */
	const struct ticket *payer = job->supplier ? job->supplier : job->tickets;
	const bool is_own = !job->sharing.came_from_farm;

	DL_FOREACH(job->tickets, ticket) {
		ticket->job = nullptr;
		ticket->state = TICKET_DONE;
		ticket->entry = entry_ref(&job->run.entry);
		ticket->spent_us = clock_us() - ticket->opened_us;
		ticket->origin = job->state == JOB_READING    ? FROM_DISK
				 : job->state == JOB_FETCHING ? FROM_FARM
				 : ticket == payer && is_own  ? FROM_RUN
							      : FROM_JOINED;
		ticket->supplied = ticket == job->supplier && is_own;
		ticket->user = is_own ? job->run.work.user : FARM_USER;
		ticket->keep = job->run.keep;
		memcpy(ticket->remark, job->run.remark, sizeof(ticket->remark));
		if (!job->run.entry.blob) {
			ticket->error = allocate(sizeof(*ticket->error));
			*ticket->error = job->run.error;
		}
		task_wake(ticket->task);
	}
	job_free(job);
}

/* Asks one more ticket for the work. Those asked before may still answer first. */
static void ask_next(struct job *job)
{
	struct ticket *ticket;

	DL_SEARCH_SCALAR(job->tickets, ticket, state, TICKET_WAITING);
	if (ticket) {
		ticket->state = TICKET_ASKED;
		task_wake(ticket->task);
	}
}

/* Stops the run, and offers the job to the others first. */
static void withdraw(struct job *job)
{
	struct ticket *supplier = job->supplier;

	if (supplier) {
		DL_DELETE(job->tickets, supplier);
		DL_APPEND(job->tickets, supplier);
	}
	job->supplier = nullptr;
	job->state = JOB_ASKING;
	sharing_end(&job->sharing);
	run_fini(&job->run);
	if (job->tickets)
		ask_next(job);
	else
		job_free(job);
}

/* A stalled supplier keeps only a worker that it has already, and only while nobody else waits. */
static bool is_held_up(const struct job *job)
{
	const struct ticket *supplier = job->supplier;

	return supplier && supplier->is_stalled &&
	       (job->run.place.turn ||
		((job->run.question || run_is_granted(&job->run)) && job->tickets->next)) &&
	       supplier->is_stalled(supplier);
}

static bool needs_supplier(const struct job *job)
{
	return job->run.question || job->run.work.tool == &client_tool;
}

static void open_entry(struct ticket *ticket, const struct farm_key *key, struct task *task);

/* The user has no copy of their own, so each ticket goes on to the entry that is for all. */
static void pass_on(struct job *job)
{
	for (struct ticket *ticket; (ticket = job->tickets);) {
		DL_DELETE(job->tickets, ticket);
		open_entry(ticket, &(struct farm_key){ FARM_ENTRY, ticket->public_key },
			   ticket->task);
		task_wake(ticket->task);
	}
	job_free(job);
}

/* Done when the entry is there, or nowhere. */
static enum progress look_up(struct job *job)
{
	if (job->state == JOB_READING) {
		AWAIT(cache_read(&job->key, &job->task, &job->read, &job->run.entry));
		if (job->run.entry.blob || job->on_farm.kind == FARM_NONE || !farm_is_up())
			return DONE;
	}
	job->state = JOB_FETCHING;
	if (!job->fetch)
		job->fetch = farm_get(&job->on_farm, &job->task);
	if (!job->fetch->done)
		return WAITING;
	if (job->fetch->entry.blob) {
		job->run.entry = entry_ref(&job->fetch->entry);
		cache_put_copy(&job->key, &job->run.entry);
	}
	return DONE;
}

static void advance(struct task *task)
{
	struct job *job = CONTAINER(task, struct job, task);

	sharing_advance(&job->sharing);
	if (job->state < JOB_ASKING) {
		if (look_up(job) == WAITING)
			return;
		if (job->run.entry.blob) {
			finish(job);
			return;
		}
		job->state = JOB_ASKING;
		if (job->is_private)
			pass_on(job);
		else
			ask_next(job);
	} else if (job->run.done) {
		if (job->run.entry.blob && job->uses_cache)
			cache_put(&job->key, &job->run.entry, job->run.keep);
		finish(job);
	} else if ((job->run.question || run_is_granted(&job->run)) && job->supplier) {
		task_wake(job->supplier->task);
	} else if (!job->supplier && needs_supplier(job)) {
		withdraw(job);
	}
}

static void on_watch(uv_timer_t *timer)
{
	struct job *job;
	struct job *next;

	HASH_ITER(hh, jobs, job, next) {
		if (job->state == JOB_ASKING)
			ask_next(job);
		else if (is_held_up(job))
			withdraw(job);
		else if (run_is_granted(&job->run) && job->supplier &&
			 job->supplier->is_stalled(job->supplier))
			pool_pause(&job->run);
		else if (!job->tickets && loop_now() - job->orphaned_at >= ORPHAN_MS)
			job_free(job);
	}
	if (!jobs)
		uv_timer_stop(timer);
}

static void enter(struct ticket *ticket, bool uses_cache, const struct farm_key *on_farm)
{
	struct job *job;

	HASH_FIND(hh, jobs, &ticket->key, sizeof(ticket->key), job);
	ticket->state = job || uses_cache ? TICKET_WAITING : TICKET_ASKED;
	if (!job) {
		job = allocate(sizeof(*job));
		job->task.run = advance;
		job->key = ticket->key;
		job->uses_cache = uses_cache;
		job->on_farm = *on_farm;
		job->state = uses_cache ? JOB_READING : JOB_ASKING;
		HASH_ADD(hh, jobs, key, sizeof(job->key), job);
		task_wake(&job->task);
		timer_repeat(&watch_timer, on_watch, WATCH_MS);
	}
	ticket->opened_us = clock_us();
	ticket->job = job;
	DL_APPEND(job->tickets, ticket);
	if (!ticket->task->is_patient)
		pool_hurry(&job->run);
}

static void open_entry(struct ticket *ticket, const struct farm_key *key, struct task *task)
{
	const struct entry *entry = cache_find(&key->digest);

	*ticket = (struct ticket){ .state = TICKET_DONE, .key = key->digest, .task = task };
	if (entry)
		ticket->entry = entry_ref(entry);
	else
		enter(ticket, true, key);
}

void ticket_open(struct ticket *ticket, const struct digest *key, uid_t user, struct task *task)
{
	if (!cache_has_importer(user) || cache_find(key)) {
		open_entry(ticket, &(struct farm_key){ FARM_ENTRY, *key }, task);
		return;
	}
	open_entry(ticket, &(struct farm_key){ FARM_NONE, key_for_user(key, user) }, task);
	ticket->public_key = *key;
	if (ticket->job)
		ticket->job->is_private = true;
}

void ticket_open_here(struct ticket *ticket, const struct digest *key, struct task *task)
{
	open_entry(ticket, &(struct farm_key){ FARM_NONE, *key }, task);
}

void ticket_join(struct ticket *ticket, const struct digest *key, const struct farm_key *on_farm,
		 struct task *task, bool (*is_stalled)(const struct ticket *ticket))
{
	*ticket = (struct ticket){ .key = *key, .task = task, .is_stalled = is_stalled };
	enter(ticket, false, on_farm);
}

void ticket_borrow(struct ticket *ticket, const struct farm_key *key, struct task *task)
{
	if (key->kind == FARM_ENTRY)
		open_entry(ticket, key, task);
	else
		ticket_join(ticket, &key->digest, key, task, nullptr);
}

const struct message *ticket_question(const struct ticket *ticket)
{
	return ticket->job && ticket->job->supplier == ticket ? ticket->job->run.question : nullptr;
}

void ticket_answer(struct ticket *ticket, const struct message *answer)
{
	pool_answer(&ticket->job->run, answer);
}

bool ticket_has_slot(const struct ticket *ticket)
{
	return ticket->job && ticket->job->supplier == ticket && run_is_granted(&ticket->job->run);
}

void ticket_publish(struct ticket *ticket, const struct entry *entry)
{
	if (ticket_has_slot(ticket)) {
		struct run *run = &ticket->job->run;

		if (entry)
			run->entry = entry_ref(entry);
		run->keep = KEEP_ALWAYS;
		error_set(&run->error, JITD_FAILED,
			  "another caller's run of the tool gave nothing to share");
		pool_finish(run);
		finish(ticket->job);
	}
	ticket_close(ticket, true);
}

void ticket_submit(struct ticket *ticket, struct work *work)
{
	struct job *job = ticket->job;

	job->state = JOB_RUNNING;
	job->supplier = ticket;
	job->run = (struct run){ .work = *work, .task = &job->task, .is_patient = true };
	DL_FOREACH(job->tickets, ticket) {
		ticket->state = TICKET_WAITING;
		job->run.is_patient &= ticket->task->is_patient;
	}
	sharing_submit(&job->sharing, &job->on_farm, &job->run);
}

enum progress ticket_result(const struct ticket *ticket, struct error *err)
{
	if (ticket->error) {
		*err = *ticket->error;
		return FAILED;
	}
	return ticket->state == TICKET_DONE ? DONE : WAITING;
}

static void leave(struct job *job, struct ticket *ticket, bool cancel)
{
	DL_DELETE(job->tickets, ticket);
	if (job->supplier == ticket)
		job->supplier = nullptr;
	job->orphaned_at = loop_now();
	if (!job->tickets && !job->run.done && (cancel || job->state != JOB_RUNNING))
		job_free(job);
	else if (ticket->state == TICKET_ASKED)
		ask_next(job);
	else if (needs_supplier(job))
		task_wake(&job->task);
}

void ticket_close(struct ticket *ticket, bool cancel)
{
	if (ticket->job)
		leave(ticket->job, ticket, cancel || ticket->job->run.place.turn);
	entry_fini(&ticket->entry);
	free(ticket->error);
	*ticket = (struct ticket){};
}

void jobs_stop(void)
{
	while (jobs)
		job_free(jobs);
}
