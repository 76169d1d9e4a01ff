/* What the drop-ins cost, beside the tools that they stand for and other caches. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/bench.h"

constexpr int MANY = 200;
constexpr int MANY_ROUNDS = 5;
constexpr int MISS_ROUNDS = 9;

struct nvcc_call {
	const char *launcher, *name, *arch, *include;
	struct samples *samples;
};

static struct nvcc_call nvcc_call(const struct bench *bench, const char *launcher, const char *name,
				  struct samples *samples)
{
	return (struct nvcc_call){ launcher, name, format("-arch=sm_%u", bench->capability),
				   strcmp(name, "gemm.cu") == 0
					   ? format("-I%s", data_path("cutlass"))
					   : nullptr,
				   samples };
}

/* On any thread. Each index has an output of its own. */
static void run_nvcc(size_t index, void *context)
{
	const struct nvcc_call *call = context;
	char output[32];
	const char *const argv[] = { call->launcher, "nvcc",     "-c",          call->name, "-o",
				     output,         call->arch, call->include, nullptr };

	snprintf(output, sizeof(output), "out%zu.o", index);
	if (call->samples)
		time_program(argv + !call->launcher, call->samples);
	else
		REQUIRE(run_directly(argv + !call->launcher) == 0);
}

void time_nvcc(const struct bench *bench, const char *launcher, const char *name,
	       struct samples *samples)
{
	struct nvcc_call call = nvcc_call(bench, launcher, name, samples);

	run_nvcc(0, &call);
}

/* As in a clean build, with a caller on each core. */
static void time_many_hits(const struct bench *bench, const char *name)
{
	static struct samples times[2];

	memset(times, 0, sizeof(times));
	for (int i = 0; i < 2 * MANY_ROUNDS; i++) {
		struct nvcc_call call =
			nvcc_call(bench, i % 2 ? "ccache" : "jitctl", name, nullptr);
		const double start = now_us();

		in_parallel(bench, MANY, run_nvcc, &call);
		sample(&times[i % 2], start);
	}
	print_row(name, format("%d at once, against ccache", MANY), &times[0], &times[1], 0);
}

/* A user's own daemon exits when idle, so this is the first hit of most days. */
static void time_first_hits(const struct bench *bench, const char *name)
{
	static struct samples ours, ccache;
	const char *folder = json_text(daemon_status(), "cache_dir");

	for (int i = 0; i < 7; i++) {
		daemon_stop();
		daemon_start(format("--cache-dir %s", folder));
		daemon_status();
		time_nvcc(bench, "jitctl", name, &ours);
		time_nvcc(bench, "ccache", name, &ccache);
	}
	print_row(name, "a new daemon's first hit", &ours, &ccache, 0);
}

void bench_nvcc_hit(const struct bench *bench)
{
	static const char *const names[] = { "saxpy.cu", "sort.cu", "gemm.cu", "attention.cu",
					     "spectrum.cu" };

	setenv("CCACHE_DIR", format("%s/ccache-nvcc", getenv("HOME")), 1);
	setenv("SCCACHE_DIR", format("%s/sccache", getenv("HOME")), 1);
	for (size_t n = 0; n < COUNT(names); n++)
		write_file(names[n], read_file(data_path(names[n])));
	/* The caches distrust files that are new. */
	sleep_ms(3100);
	printf("%-43s %9s %9s\n", "", "jitd ms", "peer ms");
	for (size_t n = 0; n < COUNT(names); n++) {
		static struct samples ours, ccache, sccache;

		ours.count = ccache.count = sccache.count = 0;
		for (int i = 0; i < 101; i++) {
			time_nvcc(bench, "jitctl", names[n], &ours);
			time_nvcc(bench, "ccache", names[n], &ccache);
		}
		for (int i = 0; i < 7; i++)
			time_nvcc(bench, "sccache", names[n], &sccache);
		print_row(names[n], "a hit, against ccache", &ours, &ccache, 2);
		print_row(names[n], "a hit, against sccache", &ours, &sccache, 50);
		time_many_hits(bench, names[n]);
	}
	REQUIRE(daemon_stat("hits") == (100 + MANY * MANY_ROUNDS) * COUNT(names));
	time_first_hits(bench, "sort.cu");
	printf("%s", run("ccache --version | head -1; sccache --version; sccache --stop-server | "
			 "grep 'Cache hits  '")
			     .out);
}

static void run_one_of(size_t index, void *calls)
{
	run_nvcc(index, (struct nvcc_call *)calls + index);
}

/* The two run at the same time, since a machine's speed drifts by more than they differ. */
void bench_nvcc_miss(const struct bench *bench)
{
	static const char *const names[] = { "sort.cu", "gemm.cu", "spectrum.cu" };

	printf("%-43s %9s %9s\n", "", "jitd ms", "nvcc ms");
	for (size_t n = 0; n < COUNT(names); n++) {
		static struct samples ours, theirs;
		const long long before = daemon_stat("disk_entries");

		if (is_left_out(bench, names[n]))
			continue;
		ours.count = theirs.count = 0;
		for (int i = 0; i < MISS_ROUNDS; i++) {
			struct nvcc_call calls[2];

			calls[i % 2] = nvcc_call(bench, "jitctl", names[n], &ours);
			calls[1 - i % 2] = nvcc_call(bench, nullptr, names[n], &theirs);
			write_file(names[n], bytes_of(unseen(read_file(data_path(names[n])).data)));
			in_parallel(bench, COUNT(calls), run_one_of, calls);
		}
		print_row(names[n], "a miss", &ours, &theirs, 1 / 1.03);
		REQUIRE(daemon_stat("disk_entries") == before + 2LL * MISS_ROUNDS);
	}
}

void bench_ptxas(const struct bench *bench)
{
	static struct samples ours, theirs;

	printf("%-43s %9s %9s\n", "", "jitd ms", "plain ms");
	for (size_t n = 0; n < bench->input_count; n += bench->input_count / 3 + 1) {
		const struct input *input = &bench->inputs[n];
		const char *arch = format("-arch=%s", bench_arch(bench, input->ptx.data));

		ours.count = theirs.count = 0;
		for (int i = 0; i < 11; i++) {
			time_program((const char *[]){ "jitd-ptxas", "-lineinfo", "-v", arch,
						       input->path, "-o", "out", nullptr },
				     &ours);
			time_program((const char *[]){ "ptxas", "-lineinfo", "-v", arch,
						       input->path, "-o", "out", nullptr },
				     &theirs);
		}
		print_row(format("%.1f KB", (double)input->ptx.size / 1000), "a ptxas hit", &ours,
			  &theirs, 0);
	}
	ours.count = theirs.count = 0;
	for (int i = 0; i < 500; i++) {
		setenv("LD_PRELOAD", format("%s/libjitd-preload.so", build_folder()), 1);
		time_program((const char *[]){ "/bin/true", nullptr }, &ours);
		unsetenv("LD_PRELOAD");
		time_program((const char *[]){ "/bin/true", nullptr }, &theirs);
	}
	printf("a process that never compiles starts %.0f us later\n",
	       median(&ours) - median(&theirs));
}
