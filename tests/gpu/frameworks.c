/* Real frameworks on a GPU, with and without `jitctl run`. The machine's python3 must have them. */
#include <stdlib.h>

#include "tests/gpu/gpu.h"

static const char *const scripts[] = { "cupy_kernels.py", "torch_operators.py",
				       "cuda_core_kernel.py", "triton_autotune.py",
				       "torch_compile.py" };

/* Each framework keeps its own cache under one of these folders. */
static const char *numbers_of(const char *prefix, const char *script)
{
	const struct ran ran =
		run("rm -rf own; mkdir own; HOME=$PWD/own TMPDIR=$PWD/own %s python3 %s/%s", prefix,
		    data_path("python"), script);

	ck_assert_msg(ran.status == 0 && *ran.out, "%s: %.3000s", script, ran.err);
	return ran.out;
}

START_TEST(the_numbers_are_equal_and_a_second_run_compiles_nothing)
{
	const char *numbers = numbers_of("", scripts[_i]);

	daemon_start("");
	ck_assert_str_eq(numbers_of("JITD_STRICT=1 jitctl run", scripts[_i]), numbers);

	const long long compiles = daemon_stat("compiles");

	ck_assert_str_eq(numbers_of("JITD_STRICT=1 jitctl run", scripts[_i]), numbers);
	printf("%s: %lld compiles, then %lld hits\n", scripts[_i], compiles, daemon_stat("hits"));
	ck_assert_int_gt(compiles, 0);
	ck_assert_msg(daemon_stat("compiles") == compiles, "%s", run("jitctl stats").out);
	ck_assert_int_ge(daemon_stat("hits"), compiles);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_numbers_are_equal_and_a_second_run_compiles_nothing, 0,
			    COUNT(scripts));
	return gpu_obstacle();
}
