/* One piece of work on its way through the pool. */
#pragma once

#include "daemon/cache/entry.h"
#include "daemon/jobs/queue.h"
#include "daemon/jobs/tool.h"

/* Whose work it is when it comes from another host. */
#define FARM_USER ((uid_t) - 2)

/* What a worker is to do. It owns the text, and a reference to each input. */
struct work {
	struct tool *tool;
	struct digest identity; /* the tool's, when the key was made */
	const char *method;
	uint64_t *counter;  /* counts the start; may be null */
	struct text params; /* members of an object */
	struct slice *inputs;
	size_t input_count;
	unsigned threads; /* as many as it could use; 0 means 1 */
	uid_t user;
	struct digest
		mode; /* a worker is reused only for work of the same mode, and the same user */
	const char *(*scratch)(
		uid_t user); /* gives the one folder that the worker may write; may be null */
	bool is_portable;    /* any host with the tool could do it */
	bool in_background;  /* nobody waits for it, so it takes no slot */
};

void work_add_input(struct work *work, struct slice input);
void work_fini(struct work *work);

struct run {
	struct work work;
	struct task *task; /* woken when it is done, or has a question */
	bool done;
	struct entry entry; /* empty if there is an error */
	enum keep keep;
	char remark[16];
	struct message *question; /* the worker waits for pool_answer() */
	uint64_t asked_at;
	struct error error;

	struct queue_item place;
	struct worker *worker;
	unsigned slots;
	bool paused;   /* its slots are lent out while it waits for an answer */
	bool has_gate; /* once it has a slot, it waits for pool_open_gate() */
	bool is_patient;
	bool has_crashed;
	uint64_t queued_at, started;
	struct run *prev, *next;
};

/* Takes it out of the pool, and makes it new again. */
void run_fini(struct run *run);

/* Whether its client may run the tool now. */
static inline bool run_is_granted(const struct run *run)
{
	return run->work.tool == &client_tool && run->slots && !run->has_gate;
}

static inline bool run_is_at_gate(const struct run *run)
{
	return run->has_gate && run->slots;
}
