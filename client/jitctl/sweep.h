/* The results of a sweep. */
#pragma once

#include "client/jitctl/command.h"

constexpr int MOST_AXES = 16;

struct axis {
	struct bytes name, values; /* the latter with commas between */
	size_t count;
};

struct variant {
	struct text error; /* empty if it compiled */
	struct digest code;
	/* The worst of its kernels. */
	long long registers, spill_bytes, shared_bytes, occupancy_percent, size;
	size_t same_as; /* the first variant with this code, which may be itself */
};

struct sweep {
	struct axis axes[MOST_AXES];
	size_t axis_count;
	struct variant *variants;
	size_t count, best; /* `best` is `count` if nothing compiled */
};

struct bytes sweep_value(const struct sweep *sweep, size_t variant, size_t axis);

/* sweep_table.c */
void sweep_print_table(const struct sweep *sweep);
void sweep_print_json(const struct sweep *sweep);
void sweep_print_csv(const struct sweep *sweep);
