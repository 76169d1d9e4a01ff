/* How much of the machine this process may use: all of it, or what its cgroups allow. */
#pragma once

#include <stdint.h>

struct allowance {
	uint64_t cores, memory;
};

/* `root` goes before /proc and /sys, and is empty except in tests. */
struct allowance machine_allowance(const char *root);
