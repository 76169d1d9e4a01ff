/* How many blocks of a kernel fit on one multiprocessor, worked out without a GPU. */
#pragma once

#include <stdint.h>

struct kernel_needs {
	unsigned registers, barriers;
	uint64_t shared_bytes; /* static; a launch may add more */
	unsigned max_threads;  /* 0: no limit of its own */
	bool exact;            /* a block must have just max_threads */
};

struct occupancy {
	unsigned block_size, blocks;
	unsigned most_threads; /* of the multiprocessor */
};

/* The largest block size that keeps the most threads resident. False for an unknown capability. */
bool occupancy_best(unsigned capability, const struct kernel_needs *needs, struct occupancy *out);
