/* What fatbins and links cost. */
#include "tests/bench/bench.h"

#define GENCODE(n) "-gencode=arch=compute_" #n ",code=sm_" #n

void bench_fatbin(const struct bench *bench)
{
	static const char *const names[] = { "softmax.cu", "sort.cu" };
	static unsigned daemons;

	printf("%-28s %9s %12s %9s\n", "", "jitctl ms", "--threads 0", "nvcc ms");
	for (size_t n = 0; n < COUNT(names); n++) {
		const char *path = data_path(names[n]);
		struct samples ours = {};
		struct samples theirs[2] = {};

		if (is_left_out(bench, names[n]))
			continue;
		for (int i = 0; i < 3; i++) {
			daemon_stop();
			for (int threads = 0; threads < 2; threads++)
				time_program(
					(const char *[]){
						"nvcc", "-fatbin", path, "-o", "out.fatbin",
						GENCODE(80), GENCODE(86), GENCODE(90), GENCODE(120),
						threads ? "--threads=0" : nullptr, nullptr },
					&theirs[threads]);
			daemon_start(format("--cache-dir fatbin-%u", daemons++));
			daemon_status();
			time_program((const char *[]){ "jitctl", "compile", path, "--arch",
						       "80,86,90,120", "--load", "never", "-o",
						       "out.fatbin", nullptr },
				     &ours);
		}
		printf("%-28s %9.0f %12.0f %9.0f", names[n], median(&ours) / 1000,
		       median(&theirs[1]) / 1000, median(&theirs[0]) / 1000);
		verdict_at_least(median(&theirs[0]) / median(&ours), bench->cores >= 16 ? 3 : 0);
	}
}

/* softmax.cu under a name of its own. */
static void write_part(int part, int version)
{
	write_file(format("%d.cu", part),
		   bytes_of(format("%s\n__device__ int salt%d = %d;\n",
				   run("sed 's/void softmax/void softmax%d/' %s", part,
				       data_path("softmax.cu"))
					   .out,
				   part, version)));
}

void bench_relink(const struct bench *bench)
{
	printf("%-28s %9s %9s\n", "", "jitctl ms", "plain ms");
	for (int lto = 0; lto < 2; lto++) {
		const char *ours =
			format("exec jitctl link ?.cu --arch sm_%u --load never -o out.cubin %s",
			       bench->capability, lto ? "--lto" : "");
		const char *theirs = format(
			"exec plain-link out.cubin '-arch=sm_%1$u %2$s' '-arch=sm_%1$u %3$s' ?.cu",
			bench->capability, lto ? "-dlto" : "-dc", lto ? "-lto" : "");
		struct samples times[2] = {};

		for (int part = 0; part < 10; part++)
			write_part(part, 0);
		REQUIRE(run("%s", ours).status == 0);
		await_warm_headers();
		for (int i = 1; i <= 3; i++) {
			write_part(i, i);
			time_program((const char *[]){ "sh", "-c", ours, nullptr }, &times[0]);
			if (i == 1)
				time_program((const char *[]){ "sh", "-c", theirs, nullptr },
					     &times[1]);
		}
		printf("%-28s %9.0f %9.0f", lto ? "with LTO" : "without LTO",
		       median(&times[0]) / 1000, median(&times[1]) / 1000);
		verdict_at_least(median(&times[1]) / median(&times[0]), 5);
	}
}
