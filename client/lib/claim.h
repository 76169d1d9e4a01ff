/* A client-run job: its request, and the answer to the daemon's `run`. */
#pragma once

#include "client/lib/survey.h"
#include "client/lib/wire.h"
#include "include/jitd.h"

/* How often a holder that has asked for a lease shows that it is alive. */
constexpr int RENEW_MS = 1000;

struct client_job {
	const char *tool;
	struct digest key;
	unsigned lease_ms; /* 0: the daemon's jobs.timeout */
	bool no_echo;      /* the reply need not repeat the outputs of the job's own run */
	/* Says whether the outputs are to be published. */
	int (*run)(struct jitd_claim *claim, void *context);
	void *context;
	/* What is true of a name. If null, names are paths. */
	look_function *look;
	void *look_context;
	bool has_many_files; /* as a rule, so that a drop-in makes ready for them */
};

struct jitd_claim {
	struct wire *wire;
	uint64_t renewed_us;
	struct text facts;   /* members of an object */
	struct text index;   /* likewise */
	struct text outputs; /* in a row */
	json_t *read;        /* the paths of jitd_claim_read(), with their facts */
	bool is_unsound;     /* the outputs are good for this call, and for no other */
};

void claim_write_params(const struct client_job *job, struct text *out);
void claim_add_fact(struct jitd_claim *claim, const char *name, const struct fact *fact);
/* Runs the job, and appends the answer's result. `*outputs` is its attachment. */
int claim_answer(const struct client_job *job, struct wire *wire, const struct message *question,
		 struct text *line, struct text *outputs, struct error *err);
