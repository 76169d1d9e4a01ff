/* What the daemon holds while it does nothing. */
#include <stdlib.h>

#include "tests/bench/bench.h"

/* A figure of /proc/PID/smaps_rollup in MiB, summed over the daemon and its children. */
static double family_mib(long long pid, const char *figure)
{
	return strtod(run("for p in %lld $(cat /proc/%lld/task/*/children); do cat "
			  "/proc/$p/smaps_rollup; done | "
			  "awk '$1 == \"%s:\" { sum += $2 } END { print sum / 1024 }'",
			  pid, pid, figure)
			      .out,
		      nullptr);
}

static void report(const char *when)
{
	EVENTUALLY(json_array_size(json_object_get(daemon_status(), "workers")) == 0);
	sleep_ms(1500);

	const long long pid = json_int(daemon_status(), "pid");
	const double tier = (double)daemon_stat("memory_bytes") / (1 << 20);
	const double resident = family_mib(pid, "Rss") - tier;

	printf("%-28s %9.1f %9.1f %9.1f", when, tier, family_mib(pid, "Pss") - tier, resident);
	verdict_at_most(resident / 20, 1);
}

void bench_idle(const struct bench *bench)
{
	printf("%-28s %9s %9s %9s  of 20 MiB\n", "", "tier MiB", "PSS MiB", "RSS MiB");
	report("after the start");
	for (size_t i = 0; i < bench->input_count; i++) {
		struct jitd_request request = ptx_request(bench, bench->inputs[i].ptx.data);

		request.load = JITD_LOAD_AUTO;
		jitd_result_free(must_compile(bench, &request, JITD_CACHE_MISS));
	}
	report("after compiling every input");
	REQUIRE(run("jitctl compile %s --arch sm_90", data_path("sort.cu")).status == 0);
	report("after CUDA C++ as well");
	REQUIRE(run("jitctl link %1$s --arch sm_90 && jitctl compile %1$s --arch sm_90 --emit "
		    "fatbin",
		    data_path("saxpy.cu"))
			.status == 0);
	report("and a link and a fatbin");
}
