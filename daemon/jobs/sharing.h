/*
 * A run's life on the farm. When it gets a slot it takes the lease. If another host has that, it
 * gives the slot back and waits for that host's result, or for its lease to lapse. While queued it
 * is offered.
 */
#pragma once

#include "daemon/farm/farm.h"
#include "daemon/jobs/run.h"

/* Starts as {}. */
struct sharing {
	enum {
		SHARING_OFF,
		SHARING_QUEUED,
		SHARING_OFFERED,
		SHARING_LEASING,
		SHARING_HOLDING,
		SHARING_WAITING
	} state;
	struct farm_key key;
	struct run *run;
	struct farm_op *op;
	uint64_t since, moved_at, due_at;
	bool came_from_farm; /* the run is done, with another host's entry */
	struct sharing **list;
	struct sharing *prev, *next;
};

/* Submits the run. The run's task must call sharing_advance() whenever it is woken. */
void sharing_submit(struct sharing *sharing, const struct farm_key *key, struct run *run);
void sharing_advance(struct sharing *sharing);
/* Publishes the run's entry if there is one for others, and ends the lease. Makes it new again. */
void sharing_end(struct sharing *sharing);
