/* The local GPUs. The loader is asked once, and again when the driver has changed. */
#pragma once

#include "daemon/context.h"
#include "daemon/jobs/job.h"
#include "protocol/arch.h"

/* Starts as {}. */
struct gpus {
	struct ticket ticket;
	json_t *list;       /* objects with `name` and `capability`; may be empty */
	const char *reason; /* why it is empty */
	json_t *answer;
	struct digest identity; /* of the driver and the models */
};

enum progress gpus_find(struct gpus *gpus, struct context *context);
void gpus_fini(struct gpus *gpus);

/* Makes the next request ask again. */
void gpus_forget(void);

/*
 * The target for a request that says `native`, or nothing (`wanted` is null). `own` is the target
 * of its PTX, if it has one. Leaves `out` alone if there is neither that nor a GPU.
 */
enum progress gpus_choose_target(struct gpus *gpus, struct context *context, const char *wanted,
				 struct arch own, struct arch *out);
