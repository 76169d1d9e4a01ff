/* What a stage knows of the request that it serves, and how it asks that request's client. */
#pragma once

#include "daemon/table.h"

#include "daemon/channel.h"
#include "daemon/task.h"

struct peer {
	struct channel channel;
	uid_t user;
	struct question *questions;
	uint64_t last_question;
	uint64_t held;   /* by its open requests */
	bool is_clogged; /* it reads no replies, and they are past its budget */
	bool waits_for_exit;
};

struct context {
	struct task task;
	struct peer *peer; /* null once the request is over */
	struct message *message;
	struct error error;
	uint64_t held; /* its part of the peer's */
	bool only_looks, would_miss;
	const void *missing; /* the build that failed or would miss */
	bool cancelled;      /* by its client, which did not just go away */
};

/* Comes before a stage is run. Fails for a request that only wants to know whether one would be. */
static inline enum progress context_may_run(struct context *context)
{
	context->would_miss = context->only_looks;
	return context->only_looks ? FAIL(&context->error, JITD_FAILED, "it would miss") : DONE;
}

/* Starts as {}. */
struct question {
	uint64_t id; /* 0 until asked */
	uint64_t asked_at, answered_at;
	struct peer *peer;
	struct task *task;
	struct message *answer;
	UT_hash_handle hh;
};

/* `members` go into the params, beside the id of the request. */
void question_ask(struct question *question, struct context *context, const char *method,
		  const struct text *members);

/* Done when `answer` has a result. */
enum progress question_await(const struct question *question, struct error *err);

/* Makes the question new again. A late answer is dropped. */
void question_fini(struct question *question);

/* Owns the message. */
void peer_take_answer(struct peer *peer, struct message *answer);

/* Whether it has left a question unanswered for long. When that ends, parked tasks are woken. */
bool peer_is_stalled(const struct peer *peer);

/* Fails all open questions. */
void peer_went_silent(struct peer *peer);
