/* Keeps the work that a worker died of, in `crashes/` of the cache folder. Both count and size are
 * bounded. */
#pragma once

#include "daemon/jobs/run.h"

void crash_save(const struct work *work, const char *cause);
