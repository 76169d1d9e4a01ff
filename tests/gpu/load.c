/* Results on a GPU, and the loader. */
#include "jitd.h"
#include "tests/gpu/gpu.h"

START_TEST(a_kernel_from_libjitd_computes_the_right_values)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_request request = JITD_REQUEST_INIT;

	request.source = read_file(data_path("saxpy.ptx")).data;
	use_gpu();
	/* A miss, a hit in memory, and a hit on disk. */
	for (int i = 0; i < 3; i++) {
		if (i == 2)
			daemon_stop();
		if (i != 1)
			daemon_start("");

		struct jitd_result *result = jitd_compile(client, &request, -1);

		ck_assert_int_eq(jitd_result_cache(result), i ? JITD_CACHE_HIT : JITD_CACHE_MISS);
		check_saxpy(jitd_result_output(result, nullptr));
		jitd_result_free(result);
	}
	jitd_client_free(client);
}
END_TEST

START_TEST(cuda_for_the_local_gpu_computes_the_right_values)
{
	daemon_start("");
	use_gpu();
	/* Cold, and then on warm headers. */
	for (int i = 0; i < 2; i++) {
		run("(echo '#include <cuda_fp16.h>'; cat %s; echo '// %d') > k.cu",
		    data_path("saxpy.cu"), i);
		jitctl(0, "compile k.cu --load always -o k.cubin");
		check_saxpy(read_file("k.cubin").data);
		await_warm_headers();
	}
	ck_assert_int_eq(daemon_stat("warm_uses"), 1);
}
END_TEST

static const json_t *kernel_named(const json_t *holder, const char *name)
{
	const json_t *kernel;
	size_t i;

	json_array_foreach(json_object_get(holder, "kernels"), i, kernel)
		if (strcmp(json_text(kernel, "name"), name) == 0)
			return kernel;
	harness_fail(__FILE__, __LINE__, name);
}

static const json_t *first_gpu(void)
{
	return json_array_get(json_object_get(json_object_get(daemon_status(), "gpu"), "gpus"), 0);
}

/* The worker's figures come from the log and from arithmetic, and the loader's from the driver. */
static void check_figures(const char *path)
{
	static const char *const figures[] = { "registers", "block_size", "blocks_per_sm",
					       "min_grid" };
	const json_t *reply = jitctl(0, "compile '%s' --load always --options sm_count=%lld", path,
				     json_int(first_gpu(), "sm_count"));
	const json_t *load = json_object_get(reply, "load");
	const json_t *kernel;
	size_t i;

	ck_assert_uint_gt(json_array_size(json_object_get(reply, "kernels")), 0);
	json_array_foreach(json_object_get(reply, "kernels"), i, kernel) {
		const json_t *loaded = kernel_named(load, json_text(kernel, "name"));

		for (size_t j = 0; j < COUNT(figures); j++)
			ck_assert_msg(json_int(kernel, figures[j]) == json_int(loaded, figures[j]),
				      "%s: %s is %lld, and on the GPU %lld", path, figures[j],
				      json_int(kernel, figures[j]), json_int(loaded, figures[j]));
		ck_assert(json_number_value(json_object_get(loaded, "occupancy")) > 0);
	}
}

START_TEST(the_loader_agrees_with_the_compiler)
{
	struct bytes paths =
		bytes_of(run("find %s -name '*.ptx' ! -name 'memory_*'", data_path("")).out);

	daemon_start("");
	for (struct bytes path; bytes_split(&paths, '\n', &path);)
		check_figures(format("%.*s", BYTES_ARGS(path)));
}
END_TEST

static const char *reason_of(const json_t *reply)
{
	return json_text(json_object_get(reply, "load"), "reason");
}

static bool load_says(const json_t *reply, const char *member)
{
	return json_flag(json_object_get(reply, "load"), member);
}

START_TEST(reports_are_cached_and_the_loader_goes_when_idle)
{
	daemon_start("--set loader.idle=200ms --set jobs.idle=200ms");

	const json_t *first = jitctl(0, "compile %s", data_path("saxpy.ptx"));

	ck_assert_msg(load_says(first, "loaded"), "%s", reason_of(first));
	ck_assert(!load_says(first, "cached"));
	ck_assert_str_eq(json_text(first, "arch"),
			 format("sm_%lld", json_int(first_gpu(), "capability")));
	EVENTUALLY(json_array_size(json_object_get(daemon_status(), "workers")) == 0);
	EVENTUALLY(!run("nvidia-smi --query-compute-apps=pid --format=csv,noheader").out[0]);

	const json_t *second = jitctl(0, "compile %s --arch native", data_path("saxpy.ptx"));

	ck_assert(load_says(second, "loaded") && load_says(second, "cached"));
	ck_assert_str_eq(json_text(second, "cache"), "hit");
	ck_assert_int_eq(daemon_stat("loads"), 1);
}
END_TEST

START_TEST(auto_leaves_a_busy_gpu_alone)
{
	daemon_start("");
	use_gpu();
	assert_has(reason_of(jitctl(0, "compile %s", data_path("saxpy.ptx"))),
		   "another process is using the GPU");
	ck_assert(
		load_says(jitctl(0, "compile %s --load always", data_path("saxpy.ptx")), "loaded"));
}
END_TEST

START_TEST(what_cannot_load_is_explained)
{
	const char *saxpy = data_path("saxpy.ptx");

	daemon_start("");

	const char *foreign = json_int(first_gpu(), "capability") / 10 == 8 ? "sm_90" : "sm_80";

	assert_has(reason_of(jitctl(0, "compile %s --arch %s -o foreign.cubin", saxpy, foreign)),
		   "does not run on the local");
	assert_has(reason_of(jitctl(1, "load foreign.cubin")), "no code that this GPU can run");
	write_file("huge.ptx", bytes_of(".version 8.0\n.target sm_75\n.address_size 64\n.visible "
					".global .b8 all[900000000000];\n"
					".visible .entry k() { st.global.u8 [all], 1; ret; }\n"));
	assert_has(reason_of(jitctl(1, "compile huge.ptx")), "too little free memory");
	jitctl(0, "compile %s -o whole.cubin", saxpy);
	run("head -c 2000 whole.cubin > cut.cubin; echo hello > text");
	assert_has(reason_of(jitctl(1, "load cut.cubin")), "truncated");
	assert_has(reason_of(jitctl(1, "load text")), "neither a cubin nor a fatbin");
	assert_has(run("jitctl load whole.cubin").out, "saxpy: 10 registers");
	assert_exit(run("nvcc -fatbin -arch=native %s -o k.fatbin", saxpy), 0);
	ck_assert(load_says(jitctl(0, "load k.fatbin"), "loaded"));
}
END_TEST

START_TEST(doctor_compares_the_drivers_cuda_with_the_toolkits)
{
	int version = 0;

	daemon_start("");
	use_gpu();
	driver.cuDriverGetVersion(&version);
	assert_has(run("jitctl doctor").out,
		   format(" for CUDA %d.%d, ", version / 1000, version % 1000 / 10));
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, a_kernel_from_libjitd_computes_the_right_values);
	tcase_add_test(tests, cuda_for_the_local_gpu_computes_the_right_values);
	tcase_add_test(tests, the_loader_agrees_with_the_compiler);
	tcase_add_test(tests, reports_are_cached_and_the_loader_goes_when_idle);
	tcase_add_test(tests, auto_leaves_a_busy_gpu_alone);
	tcase_add_test(tests, what_cannot_load_is_explained);
	tcase_add_test(tests, doctor_compares_the_drivers_cuda_with_the_toolkits);
	return gpu_obstacle();
}
