/* jitd-bench: picks the inputs and the benchmarks, and runs each against a fresh daemon. */
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/loader/driver.h"
#include "tests/bench/bench.h"

static const struct {
	const char *name, *title;
	void (*run)(const struct bench *bench);
	bool needs_gpu;
	const char *settings;
} benchmarks[] = {
	{ "hit", "A libjitd hit, against a bare socket round trip plus SHA-256 of the input",
	  bench_hit, false, "" },
	{ "miss", "A miss, against the ptxas program", bench_miss, false, "" },
	{ "idle", "The idle daemon with its child processes, beside the memory tier", bench_idle,
	  false, "--set jobs.idle=1s --set loader.idle=1s" },
	{ "cuda", "CUDA C++ through jitctl, against NVRTC in a new process", bench_cuda, false,
	  "" },
	{ "cuda-hit", "A jitctl hit on CUDA C++, against a ccache hit on nvcc -c", bench_cuda_hit,
	  false, "" },
	{ "cuda-burst", "64 different kernels from one process, against NVRTC on threads",
	  bench_cuda_burst, false, "" },
	{ "fatbin", "A fatbin for 4 targets with nothing warm, against nvcc -fatbin", bench_fatbin,
	  false, "" },
	{ "relink", "A link after one of ten sources changed, against NVRTC and nvJitLink",
	  bench_relink, false, "" },
	{ "nvcc-hit", "A hit of the nvcc drop-in, against ccache and sccache", bench_nvcc_hit,
	  false, "" },
	{ "nvcc-miss", "A miss of the nvcc drop-in, against plain nvcc", bench_nvcc_miss, false,
	  "" },
	{ "ptxas", "The ptxas drop-in, and the preloaded library", bench_ptxas, false, "" },
	{ "interfaces", "A hit by each interface, against a bare round trip or a bare process",
	  bench_interfaces, false, "" },
	{ "batch", "jitctl batch with 10,000 hits, against jitd_compile_batch()", bench_batch,
	  false, "" },
	{ "tvm", "A hit of build-tvm, against configuring plus two plain copies of the output",
	  bench_tvm, false, "" },
	{ "entries", "Hits and the start with a million entries, against a thousand", bench_entries,
	  false, "" },
	{ "tenfold", "Ten times the usual PTX, headers and clients", bench_tenfold, false, "" },
	{ "busy", "A hit while every worker compiles, against an idle daemon", bench_busy, false,
	  "" },
	{ "farm-hit", "A hit on the farm, against the floor and against ccache on the same server",
	  bench_farm_hit, false, "" },
	{ "farm-burst", "A burst sent to one of four hosts, against that host alone",
	  bench_farm_burst, false, "" },
	{ "farm-away", "With the farm's server stalled, against a host with no farm",
	  bench_farm_away, false, "" },
	{ "cupy", "A CuPy script with an empty cache of its own, with and without jitctl run",
	  bench_cupy, true, "" },
	{ "driver-hit",
	  "A hit, against one in the driver's own cache, both above loading the cubin",
	  bench_driver_hit, true, "" },
	{ "burst", "64 different modules from one process, against the driver's JIT on threads",
	  bench_burst, true, "" },
};

static unsigned shortfalls;

void harness_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	daemon_abandon();
	_exit(1);
}

double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

void sample(struct samples *samples, double start)
{
	REQUIRE(samples->count < MAX_SAMPLES);
	samples->values[samples->count++] = now_us() - start;
}

void time_program(const char *const *argv, struct samples *samples)
{
	const double start = now_us();

	REQUIRE(run_directly(argv) == 0);
	sample(samples, start);
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

double median(struct samples *samples)
{
	qsort(samples->values, samples->count, sizeof(double), by_value);
	return samples->values[samples->count / 2];
}

static void verdict(double ratio, const char *bound, double target, bool met)
{
	printf(" %7.2fx", ratio);
	if (target > 0)
		printf("  %s %.3g: %s", bound, target, met ? "ok" : "SHORT");
	putchar('\n');
	shortfalls += target > 0 && !met;
}

void verdict_at_least(double ratio, double target)
{
	verdict(ratio, "at least", target, ratio >= target);
}

void verdict_at_most(double ratio, double target)
{
	verdict(ratio, "at most", target, ratio <= target);
}

void print_row(const char *name, const char *what, struct samples *ours, struct samples *theirs,
	       double target)
{
	printf("%-12s %-30s %9.1f %9.1f", name, what, median(ours) / 1000, median(theirs) / 1000);
	verdict_at_least(median(theirs) / median(ours), target);
}

struct jitd_request ptx_request(const struct bench *bench, const char *ptx)
{
	return (struct jitd_request){ .size = sizeof(struct jitd_request),
				      .source = ptx,
				      .source_size = strlen(ptx),
				      .options = format("arch=%s", bench_arch(bench, ptx)) };
}

const char *bench_arch(const struct bench *bench, const char *ptx)
{
	const struct arch own = ptx_target(bytes_of(ptx));
	const struct arch_name name = arch_name(
		own.number >= bench->capability ? own : (struct arch){ bench->capability, 0 });

	return format("%s", name.text);
}

const char *unseen(const char *source)
{
	static unsigned count;

	return format("%s\n// %u\n", source, count++);
}

struct jitd_result *must_compile(const struct bench *bench, const struct jitd_request *request,
				 enum jitd_cache expected)
{
	struct jitd_result *result = jitd_compile(bench->client, request, -1);

	if (jitd_result_status(result) != JITD_OK)
		harness_fail(__FILE__, __LINE__, jitd_result_message(result));
	REQUIRE(jitd_result_cache(result) == expected);
	return result;
}

bool is_left_out(const struct bench *bench, const char *name)
{
	return bench->only && strcmp(bench->only, name) != 0;
}

const struct input *input_named(const struct bench *bench, const char *name)
{
	for (size_t i = 0; i < bench->input_count; i++)
		if (strcmp(bench->inputs[i].name, name) == 0)
			return &bench->inputs[i];
	harness_fail(__FILE__, __LINE__, name);
}

void use_gpu(void)
{
	struct error err;
	CUdevice device;

	if (driver_use(0, &device, &err) < 0)
		harness_fail(__FILE__, __LINE__, err.message);
}

struct team {
	atomic_size_t next;
	size_t count;
	void (*work)(size_t index, void *context);
	void *context;
};

static void *take_work(void *shared)
{
	struct team *team = shared;

	for (size_t index; (index = atomic_fetch_add(&team->next, 1)) < team->count;)
		team->work(index, team->context);
	return nullptr;
}

void in_parallel(const struct bench *bench, size_t count, void (*work)(size_t index, void *context),
		 void *context)
{
	struct team team = { 0, count, work, context };
	pthread_t threads[64];
	const size_t size = bench->cores < COUNT(threads) ? bench->cores : COUNT(threads);

	for (size_t i = 0; i < size; i++)
		REQUIRE(pthread_create(&threads[i], nullptr, take_work, &team) == 0);
	for (size_t i = 0; i < size; i++)
		pthread_join(threads[i], nullptr);
}

static int by_size(const void *a, const void *b)
{
	return (int)((const struct input *)a)->ptx.size - (int)((const struct input *)b)->ptx.size;
}

static void find_inputs(struct bench *bench, const char *folder)
{
	glob_t found;

	REQUIRE(glob(data_path("*.ptx"), 0, nullptr, &found) == 0);
	REQUIRE(!folder || glob(format("%s/*.ptx", folder), GLOB_APPEND, nullptr, &found) == 0);
	bench->input_count = found.gl_pathc;
	REQUIRE((bench->inputs = calloc(found.gl_pathc, sizeof(struct input))) != nullptr);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = format("%s", found.gl_pathv[i]);

		bench->inputs[i] = (struct input){ path_base(path), path, read_file(path) };
	}
	qsort(bench->inputs, bench->input_count, sizeof(struct input), by_size);
	globfree(&found);
}

static void find_gpu(struct bench *bench)
{
	struct error err;

	setenv("CUDA_CACHE_PATH", format("%s/driver-cache", getenv("HOME")), 1);
	daemon_start("");

	const json_t *gpu =
		json_array_get(json_object_get(json_object_get(daemon_status(), "gpu"), "gpus"), 0);

	daemon_stop();
	bench->has_gpu = gpu && driver_open(&err) == 0;
	bench->capability = gpu ? (unsigned)json_int(gpu, "capability") : 90;
	printf("%u cores (%s), %s\n", bench->cores,
	       run("awk -F': ' '/model name/ { printf \"%%s\", $2; exit }' /proc/cpuinfo").out,
	       gpu ? json_text(gpu, "name") : "no GPU");
}

static bool is_chosen(const char *name, int count, char **names)
{
	for (int i = 0; i < count; i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return count == 0;
}

static int usage(void)
{
	puts("Usage: ./dev bench [--ptx FOLDER] [--only FILE] [NAME...]\n\n"
	     "  --ptx FOLDER  also measure the PTX files there\n"
	     "  --only FILE   in cuda, cupy, farm-hit, fatbin and nvcc-miss, take only that "
	     "source");
	for (size_t i = 0; i < COUNT(benchmarks); i++)
		printf("  %-13s %s\n", benchmarks[i].name, benchmarks[i].title);
	return 64;
}

int main(int argc, char **argv)
{
	struct bench bench = { .cores = (unsigned)sysconf(_SC_NPROCESSORS_ONLN) };
	const char *ptx_folder = nullptr;
	struct path folder;
	int known = 0;
	int first = 1;

	for (; first + 1 < argc && *argv[first] == '-'; first += 2) {
		if (strcmp(argv[first], "--only") == 0)
			bench.only = argv[first + 1];
		else if (strcmp(argv[first], "--ptx") != 0 ||
			 !(ptx_folder = realpath(argv[first + 1], folder.text)))
			return usage();
	}
	for (size_t i = 0; i < COUNT(benchmarks) && first < argc; i++)
		known += is_chosen(benchmarks[i].name, argc - first, argv + first);
	if (known < argc - first)
		return usage();
	setvbuf(stdout, nullptr, _IOLBF, 0);
	harness_begin();
	setenv("PATH", format("%s:" TOOLKIT_BIN, getenv("PATH")), 1);
	find_inputs(&bench, ptx_folder);
	find_gpu(&bench);
	for (size_t i = 0; i < COUNT(benchmarks); i++) {
		if (!is_chosen(benchmarks[i].name, argc - first, argv + first))
			continue;
		printf("\n%s: %s\n", benchmarks[i].name, benchmarks[i].title);
		if (benchmarks[i].needs_gpu && !bench.has_gpu) {
			puts("skipped: there is no GPU");
			continue;
		}
		daemon_start(format("--cache-dir cache-%zu %s", i, benchmarks[i].settings));
		bench.client = jitd_client_new(nullptr);
		benchmarks[i].run(&bench);
		jitd_client_free(bench.client);
		daemon_stop();
	}
	printf("\n%u rows fall short of their targets\n", shortfalls);
	free(bench.inputs);
	harness_end();
	return 0;
}
