/* Finds out about paths, in rounds: the client is asked about its own, and the toolkit is looked
 * at. */
#pragma once

#include "daemon/context.h"
#include "daemon/headers/known.h"

struct errand {
	struct known **paths;
	size_t count;
	bool for_digests;
};

/* One thread's part of the errand for the toolkit. */
struct glance {
	struct chore chore;
	struct errand part;
};

/* Starts as {}. */
struct errands {
	struct errand for_client, for_toolkit;
	struct question question;
	bool was_answered;
	struct glance glances[4];
};

/* Plans to learn more about a path. False when out of memory. */
bool errand_add(struct errand *errand, struct known *known);
bool errands_are_planned(const struct errands *errands);

/* Asks the client for a first errand that is yet to be planned: all its paths among a manifest's
 * items. */
void errands_ask_ahead(struct errands *errands, struct context *context,
		       const struct folders *folders, struct bytes items);

/* A round is these three in turn. Only the second may run on another thread. */
enum progress errands_run(struct errands *errands, struct context *context, bool may_spread);
/* Returns what is wrong with the client's answer, or null. */
const char *errands_take_findings(struct errands *errands, uid_t user);
int errands_end_round(struct errands *errands, const char *fault, struct error *err);

void errands_fini(struct errands *errands);
