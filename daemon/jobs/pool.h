/* Hands queued runs to workers, within the slots of jobs.workers. */
#pragma once

#include "daemon/jobs/run.h"

void pool_submit(struct run *run);
/* A caller now waits for it. */
void pool_hurry(struct run *run);

/* Takes a run back, killing its worker if it has one. Does nothing for one that is done. */
void pool_cancel(struct run *run);

/* For a run at its gate: starts it, or takes its slot back so that it may be submitted again. */
void pool_open_gate(struct run *run);
void pool_set_aside(struct run *run);
/* Passes a client's answer to the worker that asked. */
void pool_answer(struct run *run, const struct message *answer);

/* For worker.c: the run has waited long for an answer, so others may have its slots. */
void pool_pause(struct run *run);

/* For worker.c: the run's worker has died, and it gets another. */
void pool_retry(struct run *run);
/* For worker.c: the run has its entry or its error. */
void pool_finish(struct run *run);

bool pool_is_idle(void);

/* Whether a job of this user is getting on. */
bool pool_works_for(uid_t user);
/* Follows the settings, after a reload. */
void pool_resize(void);
uint64_t pool_free_slots(void);
uint64_t pool_running(void);
uint64_t pool_queued(void);
