/*
 * Gets the entry for a key: from memory, from disk, from the farm, or from one run that all who
 * want the key share. Each of them holds a ticket.
 */
#pragma once

#include "daemon/jobs/sharing.h"

/* Where an entry came from, the cheapest first. */
enum origin {
	FROM_MEMORY,
	FROM_DISK,
	FROM_FARM,
	FROM_JOINED,
	FROM_RUN
};

/* Starts as {}. */
struct ticket {
	enum {
		TICKET_NEW,
		TICKET_WAITING,
		TICKET_ASKED, /* nothing has the key: its holder should call ticket_submit() */
		TICKET_DONE,
	} state;
	struct digest key;
	struct digest public_key; /* while its user's own copy is looked for */
	struct entry entry;
	enum origin origin;
	uint64_t opened_us, spent_us;
	/* About the run, if there was one. */
	bool supplied; /* it was this ticket's work, to the end */
	uid_t user;
	enum keep keep;
	char remark[sizeof(((struct run *)nullptr)->remark)];

	bool (*is_stalled)(const struct ticket *ticket);

	struct task *task;
	struct job *job;
	struct error *error;
	struct ticket *prev, *next;
};

/* `task` is woken whenever the state changes later. */
void ticket_open(struct ticket *ticket, const struct digest *key, uid_t user, struct task *task);
/* The same for what is true only of this host. */
void ticket_open_here(struct ticket *ticket, const struct digest *key, struct task *task);
/* The same for a stage that another host has offered. */
void ticket_borrow(struct ticket *ticket, const struct farm_key *key, struct task *task);

/*
 * Shares a run without the cache, for a result whose key is known only afterwards. When the holder
 * `is_stalled`, and so would not answer the worker's questions, the job goes to another.
 */
void ticket_join(struct ticket *ticket, const struct digest *key, const struct farm_key *on_farm,
		 struct task *task, bool (*is_stalled)(const struct ticket *ticket));

/* The question of the worker that has this ticket's work, or null. */
const struct message *ticket_question(const struct ticket *ticket);
void ticket_answer(struct ticket *ticket, const struct message *answer);

/* For the work of `client_tool`: whether this ticket's client is to run it now. */
bool ticket_has_slot(const struct ticket *ticket);
/* Ends that run, unless it has gone to another, and closes the ticket. `entry` may be null. */
void ticket_publish(struct ticket *ticket, const struct entry *entry);
/* Takes over `work`. */
void ticket_submit(struct ticket *ticket, struct work *work);

enum progress ticket_result(const struct ticket *ticket, struct error *err);

/*
 * Makes the ticket new again. A run that nobody else waits for is stopped: at once if `cancel`, and
 * otherwise after a moment, in which it may finish or be joined.
 */
void ticket_close(struct ticket *ticket, bool cancel);

void jobs_stop(void);
