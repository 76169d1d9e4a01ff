/* Answers the daemon's questions about a request. */
#pragma once

#include "client/lib/claim.h"
#include "client/lib/request.h"
#include "client/lib/wire.h"

/* `request` and `job` are null if the question is about no such thing that is open. */
void answer_question(struct wire *wire, const struct message *question,
		     const struct jitd_request *request, const struct client_job *job,
		     const char *working_folder);
