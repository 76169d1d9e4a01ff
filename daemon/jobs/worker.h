/* Worker processes: their reuse, their deadlines and memory, and their end. */
#pragma once

#include "daemon/jobs/run.h"

/* Starts a run on an idle worker of its user, or on a new one. Its tool keeps `max_workers`. */
int worker_begin(struct run *run, unsigned max_workers, struct error *err);

void worker_answer(struct worker *worker, const struct message *answer);

/* Kills the worker, whose run is no longer wanted. */
void worker_abandon(struct worker *worker);

/* What tool.c hears from a parent. `status` is waitpid()'s. */
void worker_started(uint32_t serial, pid_t pid);
void worker_reaped(uint32_t serial, int status, const char *last_words);
void workers_lost(const struct tool *tool);

bool workers_exist(const struct tool *tool);

/* Appends a JSON object for each worker; only those of `user`, unless `all`. */
void workers_write_status(uid_t user, bool all, struct text *out);
