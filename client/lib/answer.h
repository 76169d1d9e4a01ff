/* Answers the daemon's questions about a request. */
#pragma once

#include "client/lib/request.h"
#include "client/lib/wire.h"

/* `request` is NULL if the question is about none that is open. */
void answer_question(struct wire *wire, const struct message *question,
		     const struct jitd_request *request, const char *working_folder);
