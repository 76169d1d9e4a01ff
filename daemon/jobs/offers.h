/*
 * A host with a queue offers its self-contained stages on a stream, and hosts with free slots take
 * them. The result comes back as any other does: under the stage's key, by way of its lease.
 */
#pragma once

#include "daemon/farm/farm.h"
#include "daemon/jobs/run.h"

/* Does nothing without a farm. */
void offers_start(void);
/* False if the work is not one to offer. */
bool offers_post(const struct farm_key *key, const struct work *work);
/* Gives up what was taken, and takes no more. */
void offers_stop(void);
