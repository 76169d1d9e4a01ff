/* What CUDA C++ costs. The peer is NVRTC itself, and for a hit ccache. */
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/support/plain.h"

constexpr int BURST = 64;

static const char *arch_flag(const struct bench *bench)
{
	return format("-arch=sm_%u", bench->capability);
}

/* A source whose text and code no cache has seen. */
static const char *new_kernel(const char *name)
{
	static unsigned count;

	return format("%s\n__device__ int salt = %u;\n", read_file(data_path(name)).data, ++count);
}

/* gemm.cu needs CUTLASS; otherwise these end the flags. */
static const char *cutlass_flag(const char *name)
{
	return strcmp(name, "gemm.cu") == 0 ? format("-I%s", data_path("cutlass")) : nullptr;
}

void time_compile(const struct bench *bench, const char *name, const char *flag,
		  struct samples *samples)
{
	time_program((const char *[]){ "jitctl", "compile", name, "--load", "never", "-o",
				       "out.cubin", "--", arch_flag(bench), flag,
				       cutlass_flag(name), "-default-device", nullptr },
		     samples);
}

static void time_nvrtc(const struct bench *bench, const char *name, const char *flag,
		       struct samples *samples)
{
	time_program((const char *[]){ "plain-nvrtc", name, "out.cubin", arch_flag(bench), flag,
				       cutlass_flag(name), "-default-device", nullptr },
		     samples);
}

static void time_first_compiles(const struct bench *bench, const char *name)
{
	static unsigned daemons;
	struct samples ours = {};
	struct samples theirs = {};

	for (int i = 0; i < 9; i++) {
		daemon_stop();
		write_file(name, bytes_of(new_kernel(name)));
		time_nvrtc(bench, name, "--std=c++17", &theirs);
		daemon_start(format("--cache-dir first-%u", daemons++));
		daemon_status();
		time_compile(bench, name, "--std=c++17", &ours);
	}
	print_row(name, "first compile, nothing warm", &ours, &theirs, 1 / 1.05);
}

/* NVRTC with its own precompiled header, in a process that has used it before. */
static void time_own_pch(const struct bench *bench, const char *name, struct samples *samples)
{
	const char *const flags[] = { arch_flag(bench),   "--std=c++17",     "--pch",
				      cutlass_flag(name), "-default-device", nullptr };
	const char *source = read_file(name).data;
	struct text output = {};
	struct text log = {};
	const double start = now_us();

	REQUIRE(plain_nvrtc(name, source, flags, &output, &log));
	sample(samples, start);
	text_fini(&output);
	text_fini(&log);
}

/* What a hit saves is the time that the workers spent in the compilers, in whole milliseconds. */
static double time_in_workers(const struct bench *bench, const char *name, const char *flag,
			      const char *emit)
{
	const long long before = daemon_stat("saved_ms");

	REQUIRE(run("jitctl compile %s --emit %s --load never -o /dev/null -- %s %s %s", name, emit,
		    arch_flag(bench), flag,
		    cutlass_flag(name) ? format("%s -default-device", cutlass_flag(name)) : "")
			.status == 0);
	return 1000 * (double)(daemon_stat("saved_ms") - before);
}

void bench_cuda(const struct bench *bench)
{
	static const char *const names[] = { "softmax.cu", "sort.cu", "gemm.cu", "attention.cu",
					     "spectrum.cu" };

	printf("%-43s %9s %9s\n", "", "jitctl ms", "NVRTC ms");
	for (size_t n = 0; n < COUNT(names); n++) {
		const bool has_target = !cutlass_flag(names[n]);
		struct samples ours[2] = {};
		struct samples theirs[2] = {};
		struct samples floors[2] = {};
		struct samples own_pch = {};

		if (is_left_out(bench, names[n]))
			continue;
		time_first_compiles(bench, names[n]);
		await_warm_headers();
		for (int i = 0; i < 5; i++) {
			const char *registers = format("--maxrregcount=%d", 200 + i);

			write_file(names[n], bytes_of(new_kernel(names[n])));
			time_compile(bench, names[n], "--std=c++17", &ours[0]);
			time_nvrtc(bench, names[n], "--std=c++17", &theirs[0]);
			time_own_pch(bench, names[n], &own_pch);
			floors[0].values[floors[0].count++] =
				time_in_workers(bench, names[n], "--std=c++17", "cubin");

			time_compile(bench, names[n], registers, &ours[1]);
			time_nvrtc(bench, names[n], registers, &theirs[1]);
			floors[1].values[floors[1].count++] =
				time_in_workers(bench, names[n], registers, "cubin") -
				time_in_workers(bench, names[n], registers, "ptx");
		}
		print_row(names[n], "new kernel on known headers", &ours[0], &theirs[0],
			  has_target ? 3 : 0);
		print_row(names[n], "the floor: both compilers", &floors[0], &theirs[0], 0);
		print_row(names[n], "NVRTC with its own PCH", &own_pch, &theirs[0], 0);
		print_row(names[n], "new maxrregcount", &ours[1], &theirs[1], has_target ? 10 : 0);
		print_row(names[n], "the floor: the assembler", &floors[1], &theirs[1], 0);
	}
}

void bench_cuda_hit(const struct bench *bench)
{
	static const char *const names[] = { "saxpy.cu", "sort.cu", "gemm.cu", "attention.cu",
					     "spectrum.cu" };

	setenv("CCACHE_DIR", format("%s/ccache", getenv("HOME")), 1);
	for (size_t n = 0; n < COUNT(names); n++)
		write_file(names[n], read_file(data_path(names[n])));
	/* Both caches distrust files that are new. */
	sleep_ms(3100);
	printf("%-43s %9s %9s\n", "", "jitctl ms", "ccache ms");
	for (size_t n = 0; n < COUNT(names); n++) {
		struct samples ours = {};
		struct samples theirs = {};

		for (int i = 0; i < 41; i++) {
			time_compile(bench, names[n], "--std=c++17", &ours);
			time_nvcc(bench, "ccache", names[n], &theirs);
			if (i == 0)
				await_warm_headers();
		}
		print_row(names[n], "hit", &ours, &theirs, n ? 3 : 0);
	}
	REQUIRE(daemon_stat("hits") == 200);
	REQUIRE(strcmp(run("ccache --print-stats | awk '$1 == \"direct_cache_hit\" { print $2 }'")
			       .out,
		       "200\n") == 0);
	printf("%s", run("ccache --version | head -1").out);
}

static void compile_plainly(size_t index, void *requests)
{
	const struct jitd_request *request = (struct jitd_request *)requests + index;
	struct text output = {};
	struct text log = {};

	REQUIRE(plain_nvrtc("k.cu", request->source, (const char *[]){ request->options, nullptr },
			    &output, &log));
	text_fini(&output);
	text_fini(&log);
}

void bench_cuda_burst(const struct bench *bench)
{
	struct jitd_request requests[BURST];
	struct jitd_result *results[BURST];
	double ours[2];

	for (int warm = 0; warm < 2; warm++) {
		for (size_t i = 0; i < BURST; i++)
			requests[i] = (struct jitd_request){ .size = sizeof(requests[i]),
							     .source = new_kernel("sort.cu"),
							     .language = JITD_CUDA,
							     .options = arch_flag(bench) };
		ours[warm] = -now_us();
		REQUIRE(jitd_compile_batch(bench->client, requests, BURST, -1, results) == JITD_OK);
		ours[warm] += now_us();
		for (size_t i = 0; i < BURST; i++)
			jitd_result_free(results[i]);
		await_warm_headers();
	}

	const double start = now_us();

	in_parallel(bench, BURST, compile_plainly, requests);

	const double theirs = now_us() - start;

	printf("%-28s %9s %9s\n", "sort.cu", "jitd ms", "NVRTC ms");
	for (int warm = 0; warm < 2; warm++) {
		printf("%-28s %9.0f %9.0f", warm ? "on known headers" : "with nothing warm",
		       ours[warm] / 1000, theirs / 1000);
		verdict_at_least(theirs / ours[warm], bench->cores >= 16 ? 10 : 0);
	}
}
