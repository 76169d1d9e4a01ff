#include "daemon/machine.h"

#include <stdlib.h>
#include <uv.h>

#include "protocol/io.h"
#include "protocol/places.h"

/* The numbers that a file starts with. One that is missing, "max" or -1 is 0. */
static uint64_t read_numbers(const char *folder, const char *name, uint64_t *second)
{
	struct path path;
	struct blob *file =
		path_format(&path, "%s/%s", folder, name) ? io_read_file(path.text, 256) : nullptr;
	char *rest = "";
	const long long first = file ? strtoll(file->data, &rest, 10) : 0;

	if (second)
		*second = strtoull(rest, nullptr, 10);
	blob_unref(file);
	return first > 0 ? (uint64_t)first : 0;
}

static void lower(uint64_t *value, uint64_t limit)
{
	if (limit && limit < *value)
		*value = limit;
}

/* Both versions of cgroups. */
static void apply_folder(const char *folder, struct allowance *allowance)
{
	uint64_t period;
	uint64_t quota = read_numbers(folder, "cpu.max", &period);

	if (!quota) {
		quota = read_numbers(folder, "cpu.cfs_quota_us", nullptr);
		period = read_numbers(folder, "cpu.cfs_period_us", nullptr);
	}
	lower(&allowance->cores, period ? (quota + period - 1) / period : 0);
	lower(&allowance->memory, read_numbers(folder, "memory.max", nullptr));
	lower(&allowance->memory, read_numbers(folder, "memory.high", nullptr));
	lower(&allowance->memory, read_numbers(folder, "memory.limit_in_bytes", nullptr));
}

struct allowance machine_allowance(const char *root)
{
	struct allowance allowance = { uv_available_parallelism(), uv_get_total_memory() };
	struct path path;

	path_format(&path, "%s/proc/self/cgroup", root);

	struct blob *groups = io_read_file(path.text, 1 << 20);

	/* Each line is ID:CONTROLLERS:PATH, and each group above that one limits it too. */
	for (struct bytes rest = groups ? blob_bytes(groups) : bytes_of(""), line, controllers;
	     bytes_split(&rest, '\n', &line) && bytes_split(&line, ':', &controllers) &&
	     bytes_split(&line, ':', &controllers);) {
		for (const char *end = line.data + line.size; end;
		     end = memrchr(line.data, '/', (size_t)(end - line.data)))
			if (path_format(&path, "%s/sys/fs/cgroup/%.*s%.*s", root,
					BYTES_ARGS(controllers),
					BYTES_ARGS(bytes_between(line.data, end))))
				apply_folder(path.text, &allowance);
	}
	blob_unref(groups);
	return allowance;
}
