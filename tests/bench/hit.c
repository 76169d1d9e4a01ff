/* What a hit costs. */
#include <stdlib.h>
#include <unistd.h>

#include "client/lib/request.h"
#include "daemon/loader/driver.h"
#include "tests/bench/echo.h"

constexpr int ROUNDS = 20;
constexpr int CALLS = 100;
constexpr int LOADS = 300;

static void size_like_a_hit(const struct bench *bench, const struct jitd_request *request,
			    struct echo *echo)
{
	struct jitd_result *result = must_compile(bench, request, JITD_CACHE_MISS);
	struct text line = {};
	struct error err;

	message_begin_request(&line, 1, "compile");
	request_write_params(&(struct call_spec){ .method = "compile", .request = request }, &line,
			     &err);
	echo->request = line.size;
	jitd_result_output(result, &echo->reply);
	echo->reply += strlen(jitd_result_json(result));
	text_fini(&line);
	jitd_result_free(result);
}

void bench_hit(const struct bench *bench)
{
	printf("%-28s %9s %9s %9s %9s\n", "", "PTX KB", "cubin KB", "jitd us", "floor us");
	for (const struct input *input = bench->inputs; input < bench->inputs + bench->input_count;
	     input++) {
		const struct jitd_request request = ptx_request(bench, input->ptx.data);
		struct samples ours = {};
		struct samples floor = {};
		struct echo echo;

		size_like_a_hit(bench, &request, &echo);
		echo_start(&echo);
		for (int round = 0; round < ROUNDS; round++) {
			for (int i = 0; i < CALLS; i++) {
				const double start = now_us();

				jitd_result_free(must_compile(bench, &request, JITD_CACHE_HIT));
				sample(&ours, start);
			}
			for (int i = 0; i < CALLS; i++)
				echo_time(&echo, input->ptx, &floor);
		}
		echo_stop(&echo);
		printf("%-28s %9.1f %9.1f %9.1f %9.1f", input->name, (double)input->ptx.size / 1000,
		       (double)echo.reply / 1000, median(&ours), median(&floor));
		verdict_at_most(median(&ours) / median(&floor), 1.5);
	}
}

/* Loads an image, or what jitd gives for the request. */
static void time_load(const struct bench *bench, const void *image,
		      const struct jitd_request *request, struct samples *samples)
{
	const double start = now_us();
	struct jitd_result *result =
		request ? must_compile(bench, request, JITD_CACHE_HIT) : nullptr;
	CUmodule module;

	REQUIRE(driver.cuModuleLoadDataEx(&module,
					  result ? jitd_result_output(result, nullptr) : image, 0,
					  nullptr, nullptr) == CUDA_SUCCESS);
	jitd_result_free(result);
	sample(samples, start);
	driver.cuModuleUnload(module);
}

void bench_driver_hit(const struct bench *bench)
{
	use_gpu();
	printf("%-28s %9s %9s %9s %9s\n", "", "PTX KB", "load us", "+jitd us", "+driver us");
	for (const struct input *input = bench->inputs; input < bench->inputs + bench->input_count;
	     input++) {
		const struct jitd_request request = ptx_request(bench, input->ptx.data);
		struct samples plain = {};
		struct samples ours = {};
		struct samples theirs = {};

		if (input->ptx.size < 20000)
			continue;

		struct jitd_result *cubin = must_compile(bench, &request, JITD_CACHE_MISS);

		for (int i = 0; i < LOADS; i++) {
			time_load(bench, input->ptx.data, nullptr, &theirs);
			time_load(bench, jitd_result_output(cubin, nullptr), nullptr, &plain);
			time_load(bench, nullptr, &request, &ours);
		}
		jitd_result_free(cubin);

		const double load = median(&plain);

		printf("%-28s %9.1f %9.1f %9.1f %9.1f", input->name, (double)input->ptx.size / 1000,
		       load, median(&ours) - load, median(&theirs) - load);
		verdict_at_least((median(&theirs) - load) / (median(&ours) - load),
				 input->ptx.size >= 50000 ? 3 : 0);
	}
}
