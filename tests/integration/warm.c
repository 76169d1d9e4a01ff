/* Warm headers: when a set is made and used, and that it changes no result. */
#include <signal.h>
#include <stdlib.h>

#include "tests/support/caller.h"
#include "tests/support/tree.h"

static long long sets_ready(void)
{
	return json_int(json_object_get(daemon_status(), "warm_headers"), "ready");
}

enum way {
	FEW_CORES,
	BESIDE, /* only so is a set made beside its compile */
	LONE_COMPILE
};

static void start(enum way way)
{
	daemon_start(way == FEW_CORES ? "--set jobs.workers=2" : "--set jobs.workers=4");
	put("earlier.cu", "__global__ void k() {}\n");
	if (way != LONE_COMPILE)
		jitctl(0, "compile earlier.cu --arch sm_90 --emit ptx");
	put("inc/first.h",
	    format("%s#define WHERE char[sizeof(__FILE__)]\n#define ONWARD END\n"
		   "#define GLUE(a, b) a##b\n#define CAT(a, b) GLUE(a, b)\n#define PASTED "
		   "char[sizeof(CAT(__FI, END))]\n"
		   "#define AS_IS(...) #__VA_ARGS__\n#define QUOTE(x) AS_IS(x)\n"
		   "#define QUOTED QUOTE(ONWARD)\n"
		   "namespace n { typedef long L; template <int N = __builtin_LINE()> using Line = "
		   "char[N]; }\n",
		   padding()));
	put("inc/column.h", "template <int N = __builtin_COLUMN()> using Column = char[N];\n");
	put("inc/second.h", format("%s#pragma once\nconstexpr int size = sizeof(T);\n", padding()));
}

static void compare(const char *path, const char *head, const char *body, const char *flags)
{
	static unsigned salt;

	put(path,
	    format("%s\n__global__ void k(int *p) { *p = size + %u; %s }\n", head, salt++, body));
	compare_with_nvrtc(path, format("-arch=sm_90 -Iinc %s", flags));
	await_warm_headers();
}

START_TEST(warm_headers_stay_bounded_and_survive_damage)
{
	daemon_start("--set cache.warm_headers=20M --set jobs.idle=100ms");
	put("value.h", format("%s#define VALUE N\n", padding()));
	for (int i = 0; i < 12; i++) {
		put("k.cu", format("%s// %d\n", value_source, i));
		jitctl(0, "compile k.cu --arch sm_90 -DN=%d", i / 2);
		await_warm_headers();
		/* Each set is used by a worker that did not make it. */
		EVENTUALLY(json_array_size(json_object_get(daemon_status(), "workers")) == 0);
		ck_assert_int_le(strtol(run("du -sb cache/warm").out, nullptr, 10), 20 << 20);
	}
	ck_assert_int_eq(daemon_stat("warm_uses"), 6);
	assert_exit(run("set -e; for f in cache/warm/*/*.pch; do head -c 3000000 /dev/urandom 1<> "
			"$f; done; echo // >> k.cu"),
		    0);
	ck_assert_ptr_nonnull(compare_with_nvrtc("k.cu", "-arch=sm_90 -DN=5"));
	ck_assert_int_eq(daemon_stat("warm_uses"), 6);

	/* A sweep would never use what it made. */
	const long long builds = daemon_stat("warm_builds");

	for (int i = 100; i < 112; i++)
		jitctl(0, "compile k.cu --arch sm_90 -DN=%d", i);
	ck_assert_int_le(daemon_stat("warm_builds") - builds, 3);
}
END_TEST

START_TEST(a_compile_that_began_before_a_set_was_ready_makes_no_second)
{
	struct caller late;

	daemon_start("--set jobs.workers=2");
	put("a/value.h", format("%s#define VALUE 11\n", padding()));
	put("a/k.cu", format("%s//", value_source));
	caller_begin(&late, "a", value_source);
	ck_assert(caller_hears_question(&late));
	jitctl(0, "compile a/k.cu --arch sm_90 -o k.ptx");
	await_warm_headers();
	caller_answer(&late);
	assert_has(caller_finish(&late), ", 11;");
	await_warm_headers();
	ck_assert_int_eq(daemon_stat("warm_builds"), 1);
}
END_TEST

START_TEST(a_result_from_warm_headers_moves_like_any_other)
{
	daemon_start("");
	put("fixed/value.h", format("%s#define VALUE 11\n", padding()));
	for (int i = 0; i < 3; i++) {
		put(format("%d/k.cu", i), format("%s//%d", value_source, i > 0));
		jitctl(0, "compile ~/%d/k.cu -I ~/fixed --arch sm_90 -o k.ptx", i);
		await_warm_headers();
	}
	ck_assert_int_eq(daemon_stat("warm_uses"), 1);
	ck_assert_int_eq(daemon_stat("hits"), 1);
}
END_TEST

static const struct {
	const char *between, *body, *flags;
	int sets, uses; /* after four compiles */
} declarations[] = {
	{ "typedef short T;", "", "", 2, 3 },
	{ "\r\n  /* why */ using namespace n;\r\n\tusing T = L *; \r\n// and\r", "", "", 2, 3 },
	{ "#if 0\ntypedef char T;\n#else\ntypedef int T;\n#endif", "", "", 2, 3 },
	{ "\n\nusing T = n::Line<>;", "*p += __LINE__; int idle;", "", 2, 3 },
	/* These would show the header that stands in for the line. */
	{ "using T = WHERE;", "", "", 1, 3 },
	{ "using T = char[sizeof __FILE__];", "", "", 1, 3 },
	{ "#include <column.h>\n   using T = Column<>;", "", "", 1, 3 },
	{ "using T = PASTED;", "", "-DEND=LE__", 1, 3 },
	{ "typedef short T;", "T t = *p; *p = t;", "-G", 1, 3 },
	/* In a header this would get no warning. */
	{ "typedef short T; static __device__ int idle;", "", "", 1, 3 },
};

START_TEST(declarations_between_includes_are_warmed_too)
{
	const size_t each = (size_t)_i / 2;
	const char *head =
		format("#include <first.h>\n%s\n#include <second.h>", declarations[each].between);

	start(_i % 2);
	for (int i = 0; i < 4; i++)
		compare(format("%.*s.cu", i + 1, "kkkk"), head, declarations[each].body,
			declarations[each].flags);
	ck_assert_int_eq(sets_ready(), declarations[each].sets);
	ck_assert_int_eq(daemon_stat("warm_uses"), declarations[each].uses);
}
END_TEST

START_TEST(a_message_about_a_warmed_declaration_names_the_source)
{
	static const char head[] = "#include <first.h>\ntypedef short T;\n#include <second.h>";

	start(FEW_CORES);
	for (int i = 0; i < 3; i++)
		compare("k.cu", i < 2 ? head : format("%s\ntypedef long T;", head), "", "");
	ck_assert_int_eq(daemon_stat("warm_uses"), 1);
	ck_assert_int_eq(sets_ready(), 2);
}
END_TEST

START_TEST(a_path_that_warm_macros_paste_or_lead_to_does_not_move)
{
	static const char *const ways[][2] = { { "#define END LE__\n", "PASTED" },
					       { "#define END __FILE__\n", "ONWARD" },
					       { "#define END assert(1)\n", "QUOTED" } };

	start(FEW_CORES);
	for (int i = 0; i < 3; i++) {
		const char *path = format("%.*s/k.cu", i + 1, "aaa");

		put(path,
		    format("#include <first.h>\n%s__global__ void k(int *p) { *p = sizeof(%s); }\n",
			   i ? ways[_i][0] : "", i ? ways[_i][1] : "int"));
		ck_assert_ptr_nonnull(compare_with_nvrtc(path, "-arch=sm_90 -I ~/inc"));
		await_warm_headers();
	}
	ck_assert_int_eq(daemon_stat("warm_uses"), 2);
}
END_TEST

START_TEST(random_starts_of_sources_share_only_sets_that_fit)
{
	static const char *const lines[] = { "", "typedef char A;", "using namespace n;",
					     "#include <third.h>", "#define X 1" };
	static const char *const types[] = { "char", "long", "n::Line<>" };

	random_seed(5 + (uint64_t)_i);
	start(_i);
	for (int step = 0; step < 40; step++) {
		if (step % 10 == 0)
			put("inc/third.h", format("%s#undef X\n#define X %d\n", padding(), step));
		compare("k.cu",
			format("#include <first.h>\n%s\nusing T = %s;\n#include <second.h>",
			       lines[random_below(COUNT(lines))],
			       types[random_below(COUNT(types))]),
			"\n#ifdef X\n*p += X;\n#endif\n", "");
	}
	ck_assert_int_gt(sets_ready(), 3);
	ck_assert_int_eq(daemon_stat("warm_uses"), 39);
}
END_TEST

/* Answers up to the first question about `name`. */
static void answer_until(struct caller *caller, const char *name)
{
	for (ck_assert(caller_hears_question(caller));
	     !strstr(json_text(json_object_get(caller->message, "params"), "path"), name);
	     ck_assert(caller_hears_question(caller)))
		caller_answer(caller);
}

static const char late_source[] =
	"#include \"first.h\"\n#include \"value.h\"\n__device__ int before;\n#include \"late.h\"\n"
	"__global__ void k(int *p) { *p = VALUE; }\n";

static void begin_late(struct caller *caller, enum way way, const char *held)
{
	start(way);
	put("inc/value.h", "#define VALUE 11\n");
	put("inc/late.h", "");
	caller_begin(caller, "inc", late_source);
	answer_until(caller, held);
}

START_TEST(a_set_is_made_beside_its_compile_only_in_a_run_with_spare_cores)
{
	struct caller caller;

	begin_late(&caller, _i, "late.h");
	if (_i == BESIDE)
		EVENTUALLY(sets_ready() == 1);
	ck_assert_int_eq(daemon_stat("warm_builds"), _i == BESIDE);
	caller_answer(&caller);
	assert_has(caller_finish(&caller), ", 11;");
	EVENTUALLY(sets_ready() == 1);
	ck_assert_int_eq(daemon_stat("warm_builds"), 1);
}
END_TEST

START_TEST(a_set_goes_with_a_caller_that_leaves)
{
	struct caller caller;

	begin_late(&caller, _i, "value.h");
	raw_close(&caller.raw);
	await_warm_headers();
	ck_assert_int_eq(sets_ready(), 0);
	caller_begin(&caller, "inc", late_source);
	assert_has(caller_finish(&caller), ", 11;");
	EVENTUALLY(sets_ready() == 1);
}
END_TEST

START_TEST(a_compile_waits_for_a_set_but_not_for_ever)
{
	struct caller caller;

	begin_late(&caller, BESIDE, "value.h");
	/* The newest worker is the first in the status. */
	EVENTUALLY(json_array_size(json_object_get(daemon_status(), "workers")) == 2);

	const pid_t maker = busy_worker("NVRTC");

	ck_assert_int_eq(kill(maker, SIGSTOP), 0);
	sleep_ms(3000);
	caller_answer(&caller);
	caller_finish(&caller);
	caller_begin(&caller, "inc", format("%s//", late_source));
	sleep_ms(200);
	if (_i)
		ck_assert_int_eq(kill(maker, SIGCONT), 0);
	assert_has(caller_finish(&caller), ", 11;");
	ck_assert_int_eq(daemon_stat("warm_uses"), _i);
	kill(maker, SIGCONT);
}
END_TEST

START_TEST(past_the_memory_limit_a_set_is_stopped_before_any_job)
{
	struct caller held;

	daemon_start("--set jobs.workers=4 --set jobs.memory=500M");
	put("earlier.cu", "__global__ void k() {}\n");
	jitctl(0, "compile earlier.cu --arch sm_90 --emit ptx");
	put("a/value.h", "#define VALUE 11\n");
	caller_begin(&held, "a", format("#include <cuda_fp16.h>\n%s", value_source));
	answer_until(&held, "value.h");
	EVENTUALLY(daemon_stat("warm_builds") == 1);
	jitctl(75, "compile %s --arch sm_90", data_path("awkward/memory_registers.ptx"));
	ck_assert_int_eq(daemon_stat("memory_kills"), 2);
	caller_answer(&held);
	assert_has(caller_finish(&held), ", 11;");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, warm_headers_stay_bounded_and_survive_damage);
	tcase_add_test(tests, a_compile_that_began_before_a_set_was_ready_makes_no_second);
	tcase_add_test(tests, a_result_from_warm_headers_moves_like_any_other);
	tcase_add_test(tests, past_the_memory_limit_a_set_is_stopped_before_any_job);
	tcase_add_loop_test(tests, declarations_between_includes_are_warmed_too, 0,
			    2 * COUNT(declarations));
	tcase_add_test(tests, a_message_about_a_warmed_declaration_names_the_source);
	tcase_add_loop_test(tests, a_path_that_warm_macros_paste_or_lead_to_does_not_move, 0, 3);
	tcase_add_loop_test(tests, random_starts_of_sources_share_only_sets_that_fit, 0, 2);
	tcase_add_loop_test(tests, a_set_is_made_beside_its_compile_only_in_a_run_with_spare_cores,
			    0, 3);
	tcase_add_loop_test(tests, a_set_goes_with_a_caller_that_leaves, 0, 2);
	tcase_add_loop_test(tests, a_compile_waits_for_a_set_but_not_for_ever, 0, 2);
	return nullptr;
}
