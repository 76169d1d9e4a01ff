/* Time and memory at the usual size and at ten times that. Linear growth is a ratio of 10. */
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/support/raw.h"

struct costs {
	double miss_us, hit_us;
};

static struct costs time_command(const char *const *argv)
{
	static struct samples miss, hits;

	miss.count = hits.count = 0;
	time_program(argv, &miss);
	await_warm_headers();
	for (int i = 0; i < 21; i++)
		time_program(argv, &hits);
	return (struct costs){ median(&miss), median(&hits) };
}

static struct costs time_jitctl(const char *name)
{
	return time_command((const char *[]){ "jitctl", "compile", name, "--arch", "sm_90",
					      "--load", "never", "-o", "out", nullptr });
}

static struct costs with_kernels(unsigned count)
{
	struct text ptx = {};

	text_add(&ptx, ".version 8.0\n.target sm_90\n.address_size 64\n");
	for (unsigned i = 0; i < count; i++) {
		text_format(&ptx,
			    ".visible .entry k%u(.param .u64 p) {\n.reg .b64 a;\n.reg .f32 x;\n"
			    "ld.param.u64 a, [p];\nld.f32 x, [a];\n",
			    i);
		for (unsigned line = 0; line < 100; line++)
			text_format(&ptx, "fma.rn.f32 x, x, x, %u.5;\n", i + line);
		text_add(&ptx, "st.f32 [a], x;\nret;\n}\n");
	}
	write_file("k.ptx", text_bytes(&ptx));
	text_fini(&ptx);
	return time_jitctl("k.ptx");
}

static void write_headers(unsigned count)
{
	struct text source = {};

	for (unsigned i = 0; i < count; i++) {
		write_file(format("h/%u/%u.h", i / 50, i),
			   bytes_of(format("#pragma once\nconstexpr int n%u = %u;\n", i, i)));
		text_format(&source, "#include \"h/%u/%u.h\"\n", i / 50, i);
	}
	text_add(&source, "__global__ void k(int *p) { *p = n7; }\n");
	write_file("k.cu", text_bytes(&source));
	text_fini(&source);
	/* Files that are new are hashed each time. */
	sleep_ms(3100);
}

static struct costs with_headers(unsigned count)
{
	write_headers(count);
	return time_jitctl("k.cu");
}

static struct costs with_nvcc_headers(unsigned count)
{
	write_headers(count);
	return time_command((const char *[]){ "jitd-nvcc", "-cubin", "k.cu", nullptr });
}

/* All connect and ask at once. */
static double time_clients(unsigned count, const char *ptx)
{
	struct raw *clients = calloc(count, sizeof(*clients));
	const double start = now_us();

	REQUIRE(clients != nullptr);
	for (unsigned i = 0; i < count; i++) {
		raw_open(&clients[i]);
		raw_compile(&clients[i], 1, ptx);
	}
	for (unsigned i = 0; i < count; i++)
		REQUIRE(json_flag(raw_result(&clients[i]), "ok"));

	const double spent = now_us() - start;

	for (unsigned i = 0; i < count; i++)
		raw_close(&clients[i]);
	free(clients);
	return spent;
}

static struct costs with_clients(unsigned count)
{
	const char *ptx = read_file(data_path("saxpy.ptx")).data;
	struct costs costs = { time_clients(count, ptx) };
	static struct samples hits;

	for (hits.count = 0; hits.count < 9;)
		hits.values[hits.count++] = time_clients(count, ptx);
	costs.hit_us = median(&hits);
	return costs;
}

static void print_growth(const char *what, double usual, double tenfold)
{
	printf("  %-28s %9.1f %9.1f", what, usual, tenfold);
	verdict_at_most(tenfold / usual, 12);
}

void bench_tenfold(const struct bench *)
{
	static const struct {
		const char *name;
		struct costs (*measure)(unsigned count);
		unsigned usual;
	} kinds[] = { { "kernels of 2.7 KB in one PTX file", with_kernels, 100 },
		      { "headers, through jitctl", with_headers, 1000 },
		      { "headers, through jitd-nvcc", with_nvcc_headers, 1000 },
		      { "clients at once", with_clients, 90 } };

	for (size_t n = 0; n < COUNT(kinds); n++) {
		struct costs costs[2];
		double peaks[2];

		for (size_t i = 0; i < 2; i++) {
			daemon_stop();

			const pid_t daemon =
				daemon_start(format("--cache-dir tenfold-%zu-%zu", n, i));

			costs[i] = kinds[n].measure(kinds[n].usual * (i ? 10 : 1));
			peaks[i] = (double)daemon_figure(daemon, "VmHWM");
		}
		printf("%u and %u %s\n", kinds[n].usual, 10 * kinds[n].usual, kinds[n].name);
		print_growth("a miss (ms)", costs[0].miss_us / 1000, costs[1].miss_us / 1000);
		print_growth("a hit (ms)", costs[0].hit_us / 1000, costs[1].hit_us / 1000);
		print_growth("the daemon's peak (MiB)", peaks[0] / 1024, peaks[1] / 1024);
	}
}
