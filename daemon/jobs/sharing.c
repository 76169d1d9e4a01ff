#include "daemon/jobs/sharing.h"

#include <utlist.h>

#include "daemon/counters.h"
#include "daemon/jobs/offers.h"
#include "daemon/jobs/pool.h"
#include "daemon/settings.h"

constexpr int TICK_MS = 4;
constexpr int SLOWEST_POLL_MS = 500;
constexpr int MOST_OFFERS = 64;

/* Those that may yet be offered, the oldest first, and those that have something due. */
static struct sharing *queued, *timed;
static size_t offer_count;
static uv_timer_t timer;

static void on_tick(uv_timer_t *handle);

static void move(struct sharing *sharing, unsigned state)
{
	if (sharing->list)
		DL_DELETE(*sharing->list, sharing);
	offer_count += (size_t)(state == SHARING_OFFERED) - (sharing->state == SHARING_OFFERED);
	sharing->state = state;
	sharing->moved_at = loop_now();
	sharing->list = state == SHARING_OFFERED || state >= SHARING_HOLDING        ? &timed
			: state == SHARING_QUEUED && sharing->run->work.is_portable ? &queued
										    : nullptr;
	if (sharing->list) {
		DL_APPEND(*sharing->list, sharing);
		timer_repeat(&timer, on_tick, TICK_MS);
	}
}

/* Polling adds a tenth to the wait for another host. */
static void poll_later(struct sharing *sharing)
{
	const uint64_t pause = (loop_now() - sharing->moved_at) / 10;

	sharing->due_at = loop_now() + (pause < SLOWEST_POLL_MS ? pause : SLOWEST_POLL_MS);
}

/* A holder whose client has stalled lets its lease lapse. */
static void do_what_is_due(struct sharing *sharing)
{
	if (sharing->state == SHARING_HOLDING) {
		sharing->due_at = loop_now() + LEASE_RENEWAL_MS;
		if (!sharing->run->paused)
			farm_renew_lease(&sharing->key);
	} else if (!sharing->op) {
		sharing->op = farm_get_or_lease(&sharing->key, false, sharing->run->task);
		task_wake(sharing->run->task);
	}
}

static void on_tick(uv_timer_t *handle)
{
	struct sharing *sharing;

	DL_FOREACH(timed, sharing)
		if (loop_now() >= sharing->due_at)
			do_what_is_due(sharing);
	while ((sharing = queued) && offer_count < MOST_OFFERS &&
	       loop_now() - sharing->since >= TICK_MS) {
		const bool is_offered =
			farm_may_write() && offers_post(&sharing->key, &sharing->run->work);

		sharing->run->work.is_portable = false;
		move(sharing, is_offered ? SHARING_OFFERED : SHARING_QUEUED);
		poll_later(sharing);
	}
	if (!timed && !queued)
		uv_timer_stop(handle);
}

void sharing_submit(struct sharing *sharing, const struct farm_key *key, struct run *run)
{
	*sharing = (struct sharing){ .key = *key, .run = run, .since = loop_now() };
	run->has_gate = key->kind != FARM_NONE && farm_is_up();
	if (run->has_gate)
		move(sharing, SHARING_QUEUED);
	pool_submit(run);
}

static void take_answer(struct sharing *sharing, struct farm_op *op)
{
	struct run *run = sharing->run;
	const bool waits =
		op->lease == LEASE_TAKEN && loop_now() - sharing->since < settings.jobs_timeout_ms;

	if (op->entry.blob) {
		pool_finish(run);
		run->entry = entry_ref(&op->entry);
		run->keep = KEEP_ALWAYS;
		sharing->came_from_farm = true;
		move(sharing, SHARING_OFF);
	} else if (sharing->state == SHARING_LEASING && waits) {
		counters.farm_waits++;
		pool_set_aside(run);
		move(sharing, SHARING_WAITING);
		poll_later(sharing);
	} else if (sharing->state == SHARING_LEASING) {
		move(sharing, op->lease == LEASE_OURS ? SHARING_HOLDING : SHARING_OFF);
		sharing->due_at = loop_now() + LEASE_RENEWAL_MS;
		op->lease = LEASE_UNKNOWN;
		pool_open_gate(run);
	} else if (sharing->state == SHARING_WAITING && !waits) {
		move(sharing, SHARING_QUEUED);
		pool_submit(run);
	} else {
		poll_later(sharing);
	}
}

void sharing_advance(struct sharing *sharing)
{
	struct run *run = sharing->run;

	if (sharing->state == SHARING_OFF || run->done)
		return;
	if (run_is_at_gate(run) && sharing->state != SHARING_LEASING) {
		farm_release(sharing->op);
		sharing->op = farm_get_or_lease(&sharing->key, farm_may_write(), run->task);
		move(sharing, SHARING_LEASING);
	}
	if (sharing->op && sharing->op->done) {
		take_answer(sharing, sharing->op);
		farm_release(sharing->op);
		sharing->op = nullptr;
	}
}

void sharing_end(struct sharing *sharing)
{
	const struct run *run = sharing->run;

	if (!run)
		return;
	if (sharing->key.kind != FARM_NONE && run->entry.blob && run->keep == KEEP_ALWAYS &&
	    !sharing->came_from_farm)
		farm_put(&sharing->key, &run->entry, sharing->state == SHARING_HOLDING);
	else if (sharing->state == SHARING_HOLDING)
		farm_end_lease(&sharing->key);
	farm_release(sharing->op);
	move(sharing, SHARING_OFF);
	*sharing = (struct sharing){};
}
