/* The stage from PTX to a cubin. */
#pragma once

#include "daemon/context.h"
#include "daemon/jobs/job.h"
#include "protocol/arch.h"
#include "protocol/options/set.h"

/* Refuses a target that the compiler lacks, and lists those that it has. */
int assemble_check_target(struct arch target, struct error *err);

/* The oldest target that the compiler has. */
struct arch assemble_oldest_target(void);

/* Opens a new ticket. The tool must be identified. */
void assemble_open(struct ticket *ticket, struct context *context, const struct option_set *options,
		   const struct digest *ptx);

/* Answers a ticket that was asked for its work. */
void assemble_submit(struct ticket *ticket, struct context *context,
		     const struct option_set *options, struct slice ptx);

/* Appends the member `flags`, and returns how many threads these could use. */
unsigned assemble_write_flags(const struct option_set *options, struct bytes ptx, struct text *out);
