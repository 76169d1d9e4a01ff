/*
 * A compiler or the loader, as a warmed parent process that forks its workers. The parent says
 * what it is when it starts, and reaps a worker only when told to, so a worker's id stays valid
 * until then.
 */
#pragma once

#include "daemon/task.h"
#include "protocol/digest.h"
#include "protocol/message.h"

struct parent;

struct tool {
	const char *title;   /* for messages */
	const char *program; /* one of jitd's own */
	const char *arguments[3];
	bool uses_gpu; /* runs one job at a time, outside the worker slots */
	bool stays;    /* otherwise its parent goes after jobs.idle without work */

	json_t *about;          /* what its parent said; null until then */
	struct digest identity; /* of the code that will really run */
	struct parent *parent;  /* null while it is down */
	uint64_t serial;        /* of its parent, among all that were started */
	struct error error;     /* why it last failed to start */
	uint64_t failed_at, needed_at;
	struct tool *next; /* among those that have been started */
};

extern struct tool cuda_tool, ptx_tool, link_tool, pack_tool, loader_tool;
/* Stands for whatever a client runs itself. It has no processes here. */
extern struct tool client_tool;

/* Starts the parent, unless it is running. Cannot fail without tool_identify() saying so later. */
void tool_start(struct tool *tool);
void tools_stop(void);
/* Ends its parent, and forgets what that said. */
void tool_forget(struct tool *tool);

/* Done once `about` and `identity` are known. Starts anew if its libraries have been replaced. */
enum progress tool_identify(struct tool *tool, struct task *task, struct error *err);

/* Done once the parent can fork. */
enum progress tool_ready(struct tool *tool, struct task *task, struct error *err);

bool tool_can_fork(const struct tool *tool, const struct digest *identity);
/* Returns the socket to a new worker, or -1. The parent answers through worker_started(). */
int tool_fork(struct tool *tool, uint32_t serial, struct error *err);

/* Kills and reaps a worker. The parent answers through worker_reaped(). */
void tool_reap(struct tool *tool, uint32_t serial);
