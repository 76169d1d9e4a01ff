/* What the daemon counts from its start. Only the loop thread touches these. */
#pragma once

#include "protocol/text.h"

#define COUNTERS(X)                                                  \
	X(requests) /* compile and load requests */                  \
	X(hits)     /* of those, answered from the cache alone */    \
	X(memory_hits)                                               \
	X(disk_hits)                                                 \
	X(joined)       /* shared another request's compile */       \
	X(misses)       /* ran a stage */                            \
	X(errors)       /* ended with an error, not with a result */ \
	X(compiles)     /* stages that a compiler was given */       \
	X(warm_uses)    /* of those, the ones on warm headers */     \
	X(warm_builds)  /* sets of warm headers that were begun */   \
	X(loads)        /* binaries that the loader was given */     \
	X(crashes)      /* workers that died during a job */         \
	X(timeouts)     /* jobs stopped by jobs.timeout */           \
	X(memory_kills) /* jobs stopped by jobs.memory */

struct counters {
#define FIELD(name) uint64_t name;
	COUNTERS(FIELD)
#undef FIELD
};

extern struct counters counters;

void counters_write_json(struct text *out);
