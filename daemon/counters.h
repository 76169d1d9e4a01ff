/* What the daemon counts from its start. Only the loop thread touches these. */
#pragma once

#include "protocol/message.h"

#define COUNTERS(X)                                                                         \
	X(requests, "Requests to compile, link, load or claim")                             \
	X(hits, "Requests that were answered from the cache alone")                         \
	X(memory_hits, "Hits in memory")                                                    \
	X(disk_hits, "Hits on disk")                                                        \
	X(farm_hits, "Hits on the farm")                                                    \
	X(joined, "Requests that shared another's compile")                                 \
	X(misses, "Requests that ran a stage")                                              \
	X(errors, "Requests that ended with an error, not with a result")                   \
	X(compiles, "Stages and client-run jobs that were started")                         \
	X(saved_ms, "Milliseconds that the results of hits and joins once took to compile") \
	X(warm_uses, "Compiles on warm headers")                                            \
	X(warm_builds, "Sets of warm headers that were begun")                              \
	X(loads, "Binaries that the loader was given")                                      \
	X(farm_puts, "Values sent to the farm")                                             \
	X(farm_waits, "Stages that waited for another host's lease")                        \
	X(farm_offered, "Queued stages that were offered to other hosts")                   \
	X(farm_taken, "Other hosts' stages that were compiled here")                        \
	X(farm_rejected, "Values from the farm that failed their seal")                     \
	X(farm_errors, "Commands that the farm's server refused")                           \
	X(farm_outages, "Times that the farm's server was found away")                      \
	X(refused, "Connections past limits.connections")                                   \
	X(crashes, "Workers that died during a job")                                        \
	X(timeouts, "Jobs stopped by jobs.timeout")                                         \
	X(memory_kills, "Jobs stopped by jobs.memory")

struct counters {
#define FIELD(name, help) uint64_t name;
	COUNTERS(FIELD)
#undef FIELD
	uint64_t bypassed[BYPASS_NONE];
};

extern struct counters counters;
