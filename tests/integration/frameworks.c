/* Real frameworks that compile without a GPU, with and without `jitctl run`. */
#include <stdlib.h>

#include "tests/support/test.h"

static const char *const scripts[] = { "tvm_compile.py nvrtc", "tvm_compile.py nvcc",
				       "triton_compile.py" };

static void use_frameworks(void)
{
	setenv("PYTHONPATH", OTHER_RELEASES "/python", 1);
	setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
	setenv("LD_LIBRARY_PATH", NVRTC_LIBRARIES, 1);
}

static const char *code_of(const char *prefix, const char *script)
{
	assert_exit(run("rm -rf out.cubin .triton; %s python3 %s/%s", prefix, data_path("python"),
			script),
		    0);
	return machine_code("out.cubin");
}

START_TEST(the_code_is_the_same_on_a_miss_a_hit_and_with_no_daemon)
{
	const char *prefix = "jitctl run";

	use_frameworks();

	const char *code = code_of("", scripts[_i]);

	ck_assert_str_eq(code_of(prefix, scripts[_i]), code);
	daemon_start("");
	setenv("JITD_STRICT", "1", 1);
	for (int hits = 0; hits < 2; hits++) {
		ck_assert_str_eq(code_of(prefix, scripts[_i]), code);
		ck_assert_int_eq(daemon_stat("compiles"), 1);
		ck_assert_int_eq(daemon_stat("hits"), hits);
	}
}
END_TEST

START_TEST(the_ptx_that_triton_writes_for_the_benchmarks_compiles)
{
	use_frameworks();
	assert_exit(run("python3 %s ptx", data_path("python/triton_ptx.py")), 0);
	daemon_start("");
	assert_exit(run("for each in ptx/*; do jitctl compile $each --arch sm_90a --load never "
			"-o out.cubin || exit; done"),
		    0);
	ck_assert_int_eq(daemon_stat("compiles"), 4);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_code_is_the_same_on_a_miss_a_hit_and_with_no_daemon, 0,
			    COUNT(scripts));
	tcase_add_test(tests, the_ptx_that_triton_writes_for_the_benchmarks_compiles);
	return nullptr;
}
