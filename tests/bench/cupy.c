/* Unchanged CuPy scripts under `jitctl run`. */
#include <stdlib.h>

#include "tests/bench/bench.h"

/*
 * A script also times itself, from when CuPy is imported and has its context. Python keeps its
 * bytecode, as in an installation by pip.
 */
static void time_script(const char *prefix, const char *script, struct samples samples[2])
{
	const double start = now_us();
	const struct ran ran =
		run("env -u PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX=$PWD/bytecode "
		    "CUPY_CACHE_DIR=$(mktemp -d cupy.XXXXXX) "
		    "CUDA_CACHE_PATH=$(mktemp -d $PWD/nv.XXXXXX) %s python3 %s",
		    prefix, data_path(format("python/%s", script)));

	sample(&samples[0], start);
	REQUIRE(ran.status == 0);
	sample(&samples[1], now_us() - 1e6 * strtod(ran.err, nullptr));
}

static void restart_empty(void)
{
	static unsigned daemons;

	daemon_stop();
	daemon_start(format("--cache-dir cupy-%u", daemons++));
}

/* Returns the number of compiles that the script needs. */
static long long time_ways(const char *script)
{
	enum {
		PLAIN,
		EMPTY,
		WARM,
		OWN_PCH,
		OWN_CACHE,
		COMPILER,
		WAYS
	};
	static const struct {
		const char *name, *prefix;
		double target;
	} ways[WAYS] = { [PLAIN] = { nullptr, "" },
			 [EMPTY] = { "an empty daemon", "JITD_STRICT=1 jitctl run", 2 },
			 [WARM] = { "a warm daemon", "JITD_STRICT=1 jitctl run", 10 },
			 [OWN_PCH] = { "NVRTC's own warm headers", "CUPY_NVRTC_USE_PCH=1" },
			 [OWN_CACHE] = { "the floor: CuPy's own cache", "CUPY_CACHE_DIR=kept" },
			 [COMPILER] = { "the floor when empty: and NVRTC" } };
	static struct samples times[WAYS][2];

	time_script(ways[OWN_CACHE].prefix, script, times[OWN_CACHE]);
	memset(times, 0, sizeof(times));
	for (int round = 0; round < 3; round++) {
		restart_empty();
		for (int way = 0; way < COMPILER; way++) {
			time_script(ways[way].prefix, script, times[way]);
			await_warm_headers();
		}
		/* What the warm daemon has saved is the time that the empty one's workers took. */
		for (int i = 0; i < 2; i++)
			times[COMPILER][i].values[times[COMPILER][i].count++] =
				times[OWN_CACHE][i].values[round] +
				1000 * (double)daemon_stat("saved_ms");
	}
	printf("%s: %lld compiles, %lld on warm headers\n", script, daemon_stat("compiles"),
	       daemon_stat("warm_uses"));
	for (int i = 0; i < 2; i++)
		for (int way = EMPTY; way < WAYS; way++)
			print_row(i ? "its work" : "the process", ways[way].name, &times[way][i],
				  &times[PLAIN][i], ways[way].target);
	return daemon_stat("compiles");
}

void bench_cupy(const struct bench *bench)
{
	printf("%-43s %9s %9s\n", "", "ms", "plain ms");
	if (!is_left_out(bench, "cupy_pipeline.py"))
		time_ways("cupy_pipeline.py");
	if (is_left_out(bench, "cupy_kernels.py"))
		return;

	const long long kernels = time_ways("cupy_kernels.py");

	restart_empty();
	REQUIRE(run("for i in 1 2 3 4 5 6 7 8; do CUPY_CACHE_DIR=eight$i jitctl run python3 %s & "
		    "done; wait",
		    data_path("python/cupy_kernels.py"))
			.status == 0);
	printf("eight copies at once: %lld requests, %lld compiles\n", daemon_stat("requests"),
	       daemon_stat("compiles"));
	REQUIRE(daemon_stat("compiles") == kernels);
}
