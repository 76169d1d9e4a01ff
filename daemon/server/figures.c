#include "daemon/server/figures.h"

#include "daemon/cache/cache.h"
#include "daemon/counters.h"
#include "daemon/farm/farm.h"
#include "daemon/jobs/pool.h"
#include "daemon/server/budget.h"

struct figure {
	const char *name;
	uint64_t value;
	const char *help;
	bool is_gauge;
};

static void for_each(void (*write)(const struct figure *figure, struct text *out), struct text *out)
{
	const struct database_usage disk = store_usage();
	const struct figure figures[] = {
#define COUNTER(name, help) { #name, counters.name, help },
#define BYPASSED(constant, name, help)                             \
	{ "bypassed_" #name, counters.bypassed[BYPASS_##constant], \
	  "Calls that a drop-in ran uncached, since they " help },
		COUNTERS(COUNTER) BYPASS_REASONS(BYPASSED){ "evicted", disk.evicted,
							    "Entries that made room on disk" },
		{ "damaged", disk.damaged, "Entries that failed their checksum" },
		{ "disk_faults", disk.faults, "Operations on the store that failed" },
		{ "memory_entries", cache_memory()->count, "Entries in memory", true },
		{ "memory_bytes", cache_memory()->size, "Size of the entries in memory", true },
		{ "disk_entries", disk.entries, "Entries on disk", true },
		{ "disk_bytes", disk.bytes, "Size of the store", true },
		{ "farm_up", farm_is_up(), "Whether the farm's server answers", true },
		{ "running", pool_running(), "Jobs that are running", true },
		{ "queued", pool_queued(), "Jobs that wait for a slot", true },
		{ "connections", budget_connections(), "Open connections", true },
		{ "buffer_bytes", budget_held(), "Memory that counts against limits.buffers",
		  true },
	};

	for (size_t i = 0; i < COUNT(figures); i++)
		write(&figures[i], out);
}

static void write_member(const struct figure *figure, struct text *out)
{
	text_add_number_member(out, figure->name, figure->value);
}

static void write_metric(const struct figure *figure, struct text *out)
{
	const char *ending = figure->is_gauge ? "" : "_total";

	text_format(out, "# HELP jitd_%s%s %s.\n", figure->name, ending, figure->help);
	text_format(out, "# TYPE jitd_%s%s %s\n", figure->name, ending,
		    figure->is_gauge ? "gauge" : "counter");
	text_format(out, "jitd_%s%s %lu\n", figure->name, ending, figure->value);
}

void figures_write_json(struct text *out)
{
	for_each(write_member, out);
}

void figures_write_metrics(struct text *out)
{
	for_each(write_metric, out);
}
