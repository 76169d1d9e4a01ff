/* Passes a worker's questions about files to the client, and keeps the answers. */
#pragma once

#include "daemon/context.h"
#include "daemon/jobs/job.h"

/* The client's answers, by the question. */
struct answers;

/* Null if that was never answered. */
const struct message *answers_find(struct answers *answers, const struct message *question);
void answers_free(struct answers *answers);

/* Starts as {}. */
struct relay {
	struct answers *answers;
	struct blob *asked; /* the params of the open question */
	struct question question;
	size_t size; /* of the request so far */
};

/* Never waits: the ticket's state says whether there is more to come. Leaves other questions open.
 */
int relay_advance(struct relay *relay, struct ticket *ticket, struct context *context);
void relay_fini(struct relay *relay);
