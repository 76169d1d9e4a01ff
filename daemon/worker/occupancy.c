#include "daemon/worker/occupancy.h"

#include "protocol/bytes.h"

constexpr int WARP = 32;
constexpr int MAX_BLOCK = 1024;
constexpr int PARTITIONS = 4;
constexpr int PARTITION_REGISTERS = 16384;
constexpr int REGISTER_UNIT = 256;

/* What one multiprocessor holds. `barriers` is 0 where they never run out. */
static const struct multiprocessor {
	unsigned capability, threads, blocks, shared_kib, barriers;
} multiprocessors[] = {
	{ 75, 1024, 16, 64, 0 },    { 80, 2048, 32, 164, 0 },   { 86, 1536, 16, 100, 0 },
	{ 87, 1536, 16, 164, 0 },   { 88, 1536, 16, 100, 0 },   { 89, 1536, 24, 100, 0 },
	{ 90, 2048, 32, 228, 64 },  { 100, 2048, 32, 228, 64 }, { 103, 2048, 32, 228, 64 },
	{ 110, 1536, 24, 228, 24 }, { 120, 1536, 24, 100, 24 }, { 121, 1536, 24, 100, 24 },
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/* Lowers `blocks` to as many as `supply` serves. */
static void limit(unsigned *blocks, uint64_t supply, uint64_t demand)
{
	if (demand && supply / demand < *blocks)
		*blocks = (unsigned)(supply / demand);
}

static unsigned resident_blocks(const struct multiprocessor *sm, const struct kernel_needs *needs,
				unsigned block_size)
{
	const uint64_t warps = round_up(block_size, WARP) / WARP;
	const uint64_t warp_registers = round_up((uint64_t)needs->registers * WARP, REGISTER_UNIT);
	/* From sm_80 on, the system takes 1 KiB of shared memory for each block. */
	const uint64_t shared = sm->capability >= 80 ? round_up(needs->shared_bytes + 1024, 128)
						     : round_up(needs->shared_bytes, 256);
	unsigned blocks = sm->blocks;

	limit(&blocks, sm->threads / WARP, warps);
	limit(&blocks, (uint64_t)sm->shared_kib * 1024, shared);
	if (warp_registers)
		limit(&blocks, PARTITION_REGISTERS / warp_registers * PARTITIONS, warps);
	if (sm->barriers)
		limit(&blocks, sm->barriers, needs->barriers);
	return blocks;
}

bool occupancy_best(unsigned capability, const struct kernel_needs *needs, struct occupancy *out)
{
	const struct multiprocessor *sm = multiprocessors;
	unsigned size = needs->max_threads && needs->max_threads < MAX_BLOCK ? needs->max_threads
									     : MAX_BLOCK;

	while (sm < multiprocessors + COUNT(multiprocessors) && sm->capability != capability)
		sm++;
	if (sm == multiprocessors + COUNT(multiprocessors))
		return false;
	*out = (struct occupancy){ size, resident_blocks(sm, needs, size), sm->threads };
	while (!needs->exact && (size = (size - 1) / WARP * WARP) > 0) {
		unsigned blocks = resident_blocks(sm, needs, size);

		if (blocks * size > out->blocks * out->block_size)
			*out = (struct occupancy){ size, blocks, sm->threads };
	}
	return true;
}
