/* The one table of what `jitctl stats` and the metrics show. */
#pragma once

#include "protocol/text.h"

/* Appends JSON members. */
void figures_write_json(struct text *out);
/* Appends Prometheus's text format. No label holds a user's text. */
void figures_write_metrics(struct text *out);
