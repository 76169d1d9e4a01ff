/* What compiling PTX costs. */
#include "daemon/loader/driver.h"
#include "tests/bench/bench.h"

constexpr int BURST = 64;

static double miss_target(const struct bench *bench, const struct input *input)
{
	if (strcmp(input->name, "many.ptx") == 0)
		return bench->cores >= 16 ? 2.5 : bench->cores >= 2 ? 1.5 : 1;
	return input->ptx.size < 10000 ? 2 : 1;
}

/* In whole milliseconds: what a hit saves is the time that the worker's call of the compiler took.
 */
static double time_in_worker(const struct bench *bench, const struct jitd_request *request)
{
	const long long before = daemon_stat("saved_ms");

	jitd_result_free(must_compile(bench, request, JITD_CACHE_HIT));
	return (double)(daemon_stat("saved_ms") - before);
}

void bench_miss(const struct bench *bench)
{
	printf("%-28s %9s %9s %10s %9s %9s\n", "", "PTX KB", "jitctl ms", "libjitd ms", "floor ms",
	       "ptxas ms");
	for (const struct input *input = bench->inputs; input < bench->inputs + bench->input_count;
	     input++) {
		const char *arch = bench_arch(bench, input->ptx.data);
		struct samples library = {};
		struct samples command = {};
		struct samples ptxas = {};
		struct samples floor = {};

		for (int i = 0; i < (input->ptx.size < 10000 ? 21 : 7); i++) {
			const struct jitd_request request =
				ptx_request(bench, unseen(input->ptx.data));
			const double start = now_us();

			jitd_result_free(must_compile(bench, &request, JITD_CACHE_MISS));
			sample(&library, start);
			floor.values[floor.count++] = time_in_worker(bench, &request);
			write_file("new.ptx", bytes_of(unseen(input->ptx.data)));
			time_program((const char *[]){ "jitctl", "compile", "new.ptx", "--arch",
						       arch, "--load", "never", "-o", "/dev/null",
						       nullptr },
				     &command);
			time_program((const char *[]){ "ptxas", "new.ptx", "-arch", arch, "-o",
						       "/dev/null", nullptr },
				     &ptxas);
		}
		printf("%-28s %9.1f %9.1f %10.1f %9.0f %9.1f", input->name,
		       (double)input->ptx.size / 1000, median(&command) / 1000,
		       median(&library) / 1000, median(&floor), median(&ptxas) / 1000);
		verdict_at_least(median(&ptxas) / median(&library), miss_target(bench, input));
	}
}

static void load_with_driver(size_t index, void *requests)
{
	CUmodule module;

	use_gpu();
	REQUIRE(driver.cuModuleLoadDataEx(&module, ((struct jitd_request *)requests)[index].source,
					  0, nullptr, nullptr) == CUDA_SUCCESS);
	driver.cuModuleUnload(module);
}

/* Both sides end with every module loaded. The first round starts with no worker. */
void bench_burst(const struct bench *bench)
{
	const struct input *input = input_named(bench, "sort.ptx");
	struct jitd_request requests[BURST];
	struct jitd_result *results[BURST];

	use_gpu();
	printf("%-28s %9s %9s\n", input->name, "jitd ms", "driver ms");
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < BURST; i++)
			requests[i] = ptx_request(bench, unseen(input->ptx.data));

		const double start = now_us();

		REQUIRE(jitd_compile_batch(bench->client, requests, BURST, -1, results) == JITD_OK);
		for (size_t i = 0; i < BURST; i++) {
			load_with_driver(0, &(struct jitd_request){ .source = jitd_result_output(
									    results[i], nullptr) });
			jitd_result_free(results[i]);
		}

		const double middle = now_us();

		in_parallel(bench, BURST, load_with_driver, requests);

		const double theirs = now_us() - middle;

		printf("%-28s %9.0f %9.0f", round ? "with workers running" : "with no worker yet",
		       (middle - start) / 1000, theirs / 1000);
		verdict_at_least(theirs / (middle - start), bench->cores >= 16 ? 10 : 0);
	}
}
