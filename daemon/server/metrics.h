/* Serves /metrics over HTTP, on the loop. */
#pragma once

#include "protocol/error.h"

/* Does nothing unless metrics.listen is set. */
int metrics_start(struct error *err);
