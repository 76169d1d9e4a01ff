/* Runs real tools under libjitd-trace, with a scratch folder of their own. */
#pragma once

#include "client/dropin/dropin.h"
#include "client/dropin/trace/trace.h"
#include "client/lib/claim.h"

struct traced {
	struct trace *trace;
	int memory, library;
	struct text out, err; /* all that the tools have printed */
	int status;           /* the last one's, from waitpid() */
	int signal;           /* that this process got meanwhile, and must die of in the end */
	/* May be null. Gets what is printed as it comes. */
	void (*watch)(struct traced *traced, int fd, struct bytes printed);
};

int traced_init(struct traced *traced, struct obstacle *obstacle);
/* Removes the scratch folder. */
void traced_fini(struct traced *traced);
/* Keeps the claim, which may be null, alive meanwhile. Fails only if the tool was not started. */
int traced_run(struct traced *traced, char *const *argv, struct jitd_claim *claim,
	       struct obstacle *obstacle);
/* Walks the events; `event` starts as null. */
const struct trace_event *traced_next(const struct traced *traced, const struct trace_event *event);
