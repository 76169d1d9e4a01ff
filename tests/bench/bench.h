/* What the benchmarks share. Each takes jitd and its peer in turns, and compares medians. */
#pragma once

#include "jitd.h"
#include "protocol/arch.h"
#include "tests/support/harness.h"

struct input {
	const char *name, *path;
	struct bytes ptx;
};

struct bench {
	struct input *inputs; /* PTX files, the smallest first */
	size_t input_count;
	bool has_gpu;
	unsigned cores, capability; /* the latter is 90 without a GPU */
	struct jitd_client *client;
	const char *only; /* the one source that the slowest benchmarks take, or null */
};

constexpr int MAX_SAMPLES = 4096;

struct samples {
	double values[MAX_SAMPLES];
	size_t count;
};

double now_us(void);

/* Adds the time since `start`. */
void sample(struct samples *samples, double start);
double median(struct samples *samples);
void time_program(const char *const *argv, struct samples *samples);
/* `jitctl compile` on CUDA C++, with one more flag. */
void time_compile(const struct bench *bench, const char *name, const char *flag,
		  struct samples *samples);
/* `launcher` may be null. */
void time_nvcc(const struct bench *bench, const char *launcher, const char *name,
	       struct samples *samples);

/* Prints a ratio and whether it meets its target, and ends the row. A target of 0 is none. */
void verdict_at_least(double ratio, double target);
void verdict_at_most(double ratio, double target);

/* A whole row of two times in milliseconds. */
void print_row(const char *name, const char *what, struct samples *ours, struct samples *theirs,
	       double target);

/* The GPU's architecture, unless the PTX needs its own. */
const char *bench_arch(const struct bench *bench, const char *ptx);
struct jitd_request ptx_request(const struct bench *bench, const char *ptx);

/* A copy of a source that no cache has seen. */
const char *unseen(const char *source);

/* Compiles, requiring success and this use of the cache. */
struct jitd_result *must_compile(const struct bench *bench, const struct jitd_request *request,
				 enum jitd_cache expected);

bool is_left_out(const struct bench *bench, const char *name);
const struct input *input_named(const struct bench *bench, const char *name);

/* Makes a context current on this thread. */
void use_gpu(void);

/* Runs `work` for each index, on as many threads as there are cores. */
void in_parallel(const struct bench *bench, size_t count, void (*work)(size_t index, void *context),
		 void *context);

void bench_hit(const struct bench *bench);
void bench_driver_hit(const struct bench *bench);
void bench_miss(const struct bench *bench);
void bench_burst(const struct bench *bench);
void bench_idle(const struct bench *bench);
void bench_cuda(const struct bench *bench);
void bench_cuda_hit(const struct bench *bench);
void bench_cuda_burst(const struct bench *bench);
void bench_fatbin(const struct bench *bench);
void bench_relink(const struct bench *bench);
void bench_cupy(const struct bench *bench);
void bench_nvcc_hit(const struct bench *bench);
void bench_nvcc_miss(const struct bench *bench);
void bench_ptxas(const struct bench *bench);
void bench_batch(const struct bench *bench);
void bench_farm_hit(const struct bench *bench);
void bench_farm_burst(const struct bench *bench);
void bench_farm_away(const struct bench *bench);
void bench_tvm(const struct bench *bench);
void bench_entries(const struct bench *bench);
void bench_busy(const struct bench *bench);
void bench_interfaces(const struct bench *bench);
void bench_tenfold(const struct bench *bench);
