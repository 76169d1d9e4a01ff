/* How the costs grow with the cache, the input and the load. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/echo.h"

constexpr int PROBES = 200;

static int make_output(struct jitd_claim *claim, void *number)
{
	jitd_claim_output(claim, "out", number, sizeof(size_t));
	return 0;
}

/* Each job leaves two entries. */
static void add_job(size_t index, void *client)
{
	struct jitd_result *result =
		jitd_run_job(client,
			     &(struct jitd_job){ sizeof(struct jitd_job), "filler", &index,
						 sizeof(index), make_output, &index },
			     -1);

	REQUIRE(jitd_result_status(result) == JITD_OK);
	jitd_result_free(result);
}

static void time_hits(const struct bench *bench, const struct jitd_request *requests,
		      struct samples *samples)
{
	for (size_t i = 0; i < PROBES; i++) {
		const double start = now_us();

		jitd_result_free(must_compile(bench, &requests[i], JITD_CACHE_HIT));
		sample(samples, start);
	}
}

void bench_entries(const struct bench *bench)
{
	static const size_t sizes[] = { 1000, 1000000 };
	static struct samples start[2], disk[2], memory[2];
	static struct jitd_request requests[PROBES];

	for (size_t i = 0; i < PROBES; i++)
		requests[i] = ptx_request(bench, unseen(input_named(bench, "saxpy.ptx")->ptx.data));
	for (size_t n = 0; n < COUNT(sizes); n++) {
		daemon_stop();
		daemon_start(format("--cache-dir entries-%zu", n));
		for (size_t i = 0; i < PROBES; i++)
			jitd_result_free(must_compile(bench, &requests[i], JITD_CACHE_MISS));
		in_parallel(bench, (sizes[n] - PROBES) / 2, add_job, bench->client);
		EVENTUALLY(daemon_stat("disk_entries") == (long long)sizes[n]);
	}
	for (size_t round = 0; round < 10; round++) {
		daemon_stop();

		const double before = now_us();

		daemon_start(format("--cache-dir entries-%zu", round % 2));
		jitd_result_free(must_compile(bench, &requests[0], JITD_CACHE_HIT));
		sample(&start[round % 2], before);
		time_hits(bench, requests, &disk[round % 2]);
		time_hits(bench, requests, &memory[round % 2]);
	}
	printf("%-30s %9s %9s\n%-30s %9.1f %9.1f", "entries", "1,000,000", "1,000",
	       "a hit in memory (us)", median(&memory[1]), median(&memory[0]));
	verdict_at_most(median(&memory[1]) / median(&memory[0]), 1.5);
	printf("%-30s %9.1f %9.1f", "a hit on disk (us)", median(&disk[1]), median(&disk[0]));
	verdict_at_most(median(&disk[1]) / median(&disk[0]), 1.5);
	printf("%-30s %9.1f %9.1f", "start to first hit, of 100 ms", median(&start[1]) / 1000,
	       median(&start[0]) / 1000);
	verdict_at_most(median(&start[1]) / 100000, 1);
}

struct tails {
	double hit, echo;
};

/* A pause between the hits lets each meet a daemon that sleeps, as most do. */
static struct tails time_tails(const struct bench *bench, const struct jitd_request *request,
			       const struct echo *echo, const char *state)
{
	static struct samples hits, echoes;

	hits.count = echoes.count = 0;
	for (int i = 0; i < 2000; i++) {
		const double start = now_us();

		jitd_result_free(must_compile(bench, request, JITD_CACHE_HIT));
		sample(&hits, start);
		sleep_ms(1);
		echo_time(echo, bytes_of(request->source), &echoes);
		sleep_ms(1);
	}
	printf("medians, %s (us): a hit %.0f, a bare round trip %.0f\n", state, median(&hits),
	       median(&echoes));
	return (struct tails){ hits.values[hits.count * 99 / 100],
			       echoes.values[echoes.count * 99 / 100] };
}

void bench_busy(const struct bench *bench)
{
	const struct jitd_request request =
		ptx_request(bench, input_named(bench, "saxpy.ptx")->ptx.data);
	struct echo echo = { .request = 1000, .reply = 4000 };
	struct text lines = {};

	jitd_result_free(must_compile(bench, &request, JITD_CACHE_MISS));
	echo_start(&echo);

	const struct tails idle = time_tails(bench, &request, &echo, "idle");

	for (unsigned i = 0; i < 400 * bench->cores; i++) {
		text_add(&lines, "{");
		text_add_string_member(
			&lines, "source",
			format("%s//%u", input_named(bench, "sort.ptx")->ptx.data, i));
		text_add(&lines, "}\n");
	}
	write_file("load", text_bytes(&lines));
	text_fini(&lines);
	run("jitctl batch load >/dev/null 2>&1 & echo $! >load.pid");
	EVENTUALLY(daemon_stat("queued") > 0);

	const struct tails busy = time_tails(bench, &request, &echo, "busy");

	REQUIRE(daemon_stat("queued") > 0);
	run("kill $(cat load.pid)");
	echo_stop(&echo);
	printf("99th percentiles (us)           idle    busy\na hit                        %7.0f "
	       "%7.0f",
	       idle.hit, busy.hit);
	verdict_at_most(busy.hit / idle.hit, 3);
	printf("the floor: a bare round trip %7.0f %7.0f", idle.echo, busy.echo);
	verdict_at_most(busy.echo / idle.echo, 0);
}
