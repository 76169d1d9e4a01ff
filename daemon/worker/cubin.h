/* Reads a cubin, which is an ELF file. */
#pragma once

#include <libelf.h>

#include "protocol/bytes.h"

struct cubin {
	Elf *elf;
	struct cubin_kernel *kernels; /* sorted by name */
	size_t kernel_count;
};

/* False if `bytes` are not a whole cubin. They must outlive it. Close it either way. */
bool cubin_open(struct cubin *cubin, struct bytes bytes);
void cubin_close(struct cubin *cubin);

/* The block size that a kernel declares, and whether it demands just that one. 0 if none. */
void cubin_block_limit(const struct cubin *cubin, struct bytes kernel, unsigned *threads,
		       bool *exact);
