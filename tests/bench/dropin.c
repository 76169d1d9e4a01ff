/* What the drop-ins cost, beside the tools that they stand for and other caches. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/bench.h"

/* The script also times itself, from when CuPy is imported and has its context. */
static void time_cupy(const char *prefix, const char *types, struct samples samples[2])
{
	const double start = now_us();
	const struct ran ran = run("CUPY_CACHE_DIR=$(mktemp -d cupy.XXXXXX) "
				   "CUDA_CACHE_PATH=$(mktemp -d $PWD/nv.XXXXXX) %s python3 %s %s",
				   prefix, data_path("python/cupy_kernels.py"), types);

	sample(&samples[0], start);
	REQUIRE(ran.status == 0);
	sample(&samples[1], now_us() - 1e6 * strtod(ran.err, NULL));
}

static void restart_empty(void)
{
	static unsigned daemons;

	daemon_stop();
	daemon_start(format("--cache-dir cupy-%u", daemons++));
}

static long long time_types(const char *types)
{
	static struct samples times[4][2];

	memset(times, 0, sizeof(times));
	time_cupy("CUPY_CACHE_DIR=kept", types, times[0]);
	memset(times, 0, sizeof(times));
	for (int i = 0; i < 3; i++) {
		time_cupy("", types, times[0]);
		restart_empty();
		time_cupy("JITD_STRICT=1 jitctl run", types, times[1]);
		await_warm_headers();
		time_cupy("JITD_STRICT=1 jitctl run", types, times[2]);
		time_cupy("CUPY_CACHE_DIR=kept", types, times[3]);
	}
	printf("%s: %lld compiles, %lld on warm headers\n", types, daemon_stat("compiles"),
	       daemon_stat("warm_uses"));
	for (int i = 0; i < 2; i++) {
		print_row(i ? "its work" : "the process", "an empty daemon", &times[1][i],
			  &times[0][i], 2);
		print_row(i ? "its work" : "the process", "a warm daemon", &times[2][i],
			  &times[0][i], 10);
		print_row(i ? "its work" : "the process", "the floor: CuPy's own cache",
			  &times[3][i], &times[0][i], 0);
	}
	return daemon_stat("compiles");
}

void bench_cupy(const struct bench *bench)
{
	(void)bench;
	printf("%-43s %9s %9s\n", "", "ms", "plain ms");
	time_types("float16 float32");

	const long long kernels = time_types("float32 float64");

	restart_empty();
	REQUIRE(run("for i in 1 2 3 4 5 6 7 8; do CUPY_CACHE_DIR=eight$i jitctl run python3 %s & "
		    "done; wait",
		    data_path("python/cupy_kernels.py"))
			.status == 0);
	printf("eight copies at once: %lld requests, %lld compiles\n", daemon_stat("requests"),
	       daemon_stat("compiles"));
	REQUIRE(daemon_stat("compiles") == kernels);
}

void time_nvcc(const struct bench *bench, const char *launcher, const char *name,
	       struct samples *samples)
{
	const char *const argv[] = { launcher,
				     "nvcc",
				     "-c",
				     name,
				     "-o",
				     "out.o",
				     format("-arch=sm_%u", bench->capability),
				     strcmp(name, "gemm.cu") == 0
					     ? format("-I%s", data_path("cutlass"))
					     : NULL,
				     NULL };

	time_program(argv + !launcher, samples);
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
	}
	REQUIRE(daemon_stat("hits") == 100 * COUNT(names));
	time_first_hits(bench, "sort.cu");
	printf("%s", run("ccache --version | head -1; sccache --version; sccache --stop-server | "
			 "grep 'Cache hits  '")
			     .out);
}

void bench_nvcc_miss(const struct bench *bench)
{
	static const char *const names[] = { "sort.cu", "gemm.cu", "spectrum.cu" };

	printf("%-43s %9s %9s\n", "", "jitd ms", "nvcc ms");
	for (size_t n = 0; n < COUNT(names); n++) {
		static struct samples ours, theirs;

		ours.count = theirs.count = 0;
		for (int i = 0; i < 15; i++) {
			write_file(names[n], bytes_of(unseen(read_file(data_path(names[n])).data)));
			time_nvcc(bench, i % 2 ? "jitctl" : NULL, names[n],
				  i % 2 ? &ours : &theirs);
			time_nvcc(bench, i % 2 ? NULL : "jitctl", names[n],
				  i % 2 ? &theirs : &ours);
		}
		print_row(names[n], "a miss", &ours, &theirs, 1 / 1.03);
	}
	REQUIRE(daemon_stat("disk_entries") == 90);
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
						       input->path, "-o", "out", NULL },
				     &ours);
			time_program((const char *[]){ "ptxas", "-lineinfo", "-v", arch,
						       input->path, "-o", "out", NULL },
				     &theirs);
		}
		print_row(format("%.1f KB", (double)input->ptx.size / 1000), "a ptxas hit", &ours,
			  &theirs, 0);
	}
	ours.count = theirs.count = 0;
	for (int i = 0; i < 500; i++) {
		setenv("LD_PRELOAD", format("%s/libjitd-preload.so", build_folder()), 1);
		time_program((const char *[]){ "/bin/true", NULL }, &ours);
		unsetenv("LD_PRELOAD");
		time_program((const char *[]){ "/bin/true", NULL }, &theirs);
	}
	printf("a process that never compiles starts %.0f us later\n",
	       median(&ours) - median(&theirs));
}
