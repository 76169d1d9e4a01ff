/* Programs that use NVRTC, with and without `jitctl run`. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/test.h"

#define OWN_NVRTC NVRTC_LIBRARIES "/libnvrtc.so.13"

static const char *const users[] = { "nvrtc-linked", "nvrtc-opened" };

static const char kernel[] =
	"template <class T> __global__ void scale(T *p) { int unused; *p *= 3; }\n"
	"extern \"C\" __global__ void k(float *p) { *p = *p * *p + 1 / *p; }\n";

static void begin(const char *settings)
{
	setenv("NVRTC", OWN_NVRTC, 1);
	setenv("LD_LIBRARY_PATH", NVRTC_LIBRARIES, 1);
	/* NVRTC keeps memory until the process ends, and its own cache would drop parts of logs. */
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	setenv("CUDA_CACHE_DISABLE", "1", 1);
	write_file("k.cu", bytes_of(kernel));
	if (settings)
		daemon_start(settings);
}

static void assert_same_files(const char *arguments)
{
	const struct ran diff = run("sed -i '/Compile time/d' theirs.log ours.log; for each in log "
				    "ptx; do diff -a theirs.$each ours.$each; done | cat -v");

	ck_assert_msg(!*diff.out, "%s:\n%.2000s", arguments, diff.out);
	if (read_file("theirs.cubin").size > 4000)
		ck_assert_str_eq(machine_code("ours.cubin"), machine_code("theirs.cubin"));
}

/* Requires the same as without the drop-in, and returns what was printed on standard error. */
static const char *compare(const char *user, const char *source, const char *arguments, int rounds)
{
	const struct ran theirs = run("%s %s theirs %s", user, source, arguments);
	struct ran ours = {};

	ck_assert_msg(theirs.status <= 1, "%s: %s", arguments, theirs.err);
	for (int i = 0; i < rounds; i++) {
		ours = run("jitctl run %s %s ours %s", user, source, arguments);
		write_file("theirs.out", bytes_of(theirs.out));
		write_file("ours.out", bytes_of(ours.out));

		const struct ran diff = run("diff -U2 theirs.out ours.out");

		ck_assert_msg(!diff.status && ours.status == theirs.status, "%s %s:\n%s%s", source,
			      arguments, diff.out, ours.err);
		assert_same_files(arguments);
	}
	return ours.err;
}

static void assert_served(const char *user, const char *source, const char *arguments)
{
	const long long hits = daemon_stat("hits");

	ck_assert_str_eq(compare(user, source, arguments, 2), "");
	ck_assert_msg(daemon_stat("hits") > hits, "no hit with %s", arguments);
}

START_TEST(a_miss_a_hit_and_an_error_are_as_without_it)
{
	begin("");
	write_file("bad.cu", bytes_of("__global__ void k() { oops; }\n"));
	assert_served(users[_i], "k.cu", "-arch=sm_90 '+scale<float>' '+scale<int>'");
	ck_assert_str_eq(machine_code("ours.cubin"), machine_code("theirs.cubin"));
	assert_has(read_file("ours.log").data, "\"unused\" was declared");
	ck_assert_int_eq(daemon_stat("compiles"), 1);
	assert_served(users[_i], "bad.cu", "-arch=sm_90 +k");
	assert_has(read_file("ours.log").data, "\"oops\" is undefined");
}
END_TEST

START_TEST(flags_and_outputs_are_as_without_it)
{
	static const char *const cases[] = {
		"",
		"-arch=compute_80",
		"-arch sm_86 -D X=1 -UY --std=c++20 :nameless",
		"-arch=sm_90a --use_fast_math -Xptxas=-v -Xptxas -O1 --maxrregcount=32",
		"-arch=sm_90 -lineinfo",
		"-arch=sm_90 -G",
		"-arch=sm_90 -rdc=true -dlto '+scale<char>'",
		"-arch=compute_90 --optix-ir",
		"-arch=sm_90 :twice",
		"-arch=sm_90 +no_such_kernel",
		("-arch=sm_90 -Xptxas=-Werror -Xptxas=--warn-on-double-precision-use "
		 "'+scale<double>'"),
		"-arch=sm_90 -include h.h '@h.h=#warning from a header'",
	};

	begin("");
	for (size_t i = 0; i < COUNT(cases); i++)
		assert_served("nvrtc-opened", "k.cu", cases[i]);
}
END_TEST

/* jitctl compile cleans or refuses these, and finds the toolkit's headers. NVRTC does not. */
START_TEST(sources_reach_nvrtc_as_they_are)
{
	begin("");
	write_file("empty.cu", bytes_of(""));
	write_file("half.cu", bytes_of("#include <cuda_fp16.h>\n"));
	assert_served("nvrtc-linked", "empty.cu", "-arch=compute_90");
	ck_assert_str_eq(compare("nvrtc-linked", data_path("awkward/bom.cu"), "-arch=sm_90", 1),
			 "");
	assert_served("nvrtc-linked", data_path("awkward/latin1_warning.cu"), "-arch=sm_90");
	assert_served("nvrtc-linked", "half.cu", "-arch=sm_90");
	assert_has(read_file("ours.log").data, "open source file");
}
END_TEST

START_TEST(each_spelling_of_a_folder_is_as_without_it)
{
	static const char *const spellings[] = { "-Imy",
						 "-I my",
						 "'-I my'",
						 "-I=my",
						 "--include-path=my",
						 "--include-path my",
						 "'-I\"my\"'",
						 "'-Imy '",
						 "' -Imy'" };

	begin("");
	write_file("h.cu", bytes_of("#include <h.h>\n__global__ void k(int *p) { *p = N; }\n"));
	for (size_t i = 0; i < COUNT(spellings); i++) {
		write_file("my/h.h", bytes_of(format("#define N %zu\n", i)));
		compare("nvrtc-linked", "h.cu", format("-arch=sm_90 %s", spellings[i]), 1);
	}
}
END_TEST

/* As CuPy does it: its own copy of the headers, and a new folder for each program. */
START_TEST(new_folders_hit_and_share_warm_headers)
{
	static const char flags[] =
		"-arch=sm_90 -I" NVRTC_HEADERS " -I" NVRTC_HEADERS "/cccl --pch";

	begin("");
	for (int i = 0; i < 4; i++) {
		const char *path = format("%s/folder%d/k.cu", getenv("HOME"), i);

		write_file(path, bytes_of(format("%s__device__ int salt = %d;\n",
						 read_file(data_path("sort.cu")).data, i / 2)));
		assert_exit(run("JITD_STRICT=1 jitctl run nvrtc-linked %s ours %s", path, flags),
			    0);
		await_warm_headers();
	}
	ck_assert_int_eq(daemon_stat("hits"), 2);
	ck_assert_int_eq(daemon_stat("warm_uses"), 1);
	assert_exit(run("nvrtc-linked folder2/k.cu theirs %s", flags), 0);
	ck_assert_str_eq(machine_code("ours.cubin"), machine_code("theirs.cubin"));
}
END_TEST

static void start_slow_compile(const char *user)
{
	assert_exit(run("(jitctl run %s %s ours -arch=sm_90 -I" NVRTC_HEADERS " -I" NVRTC_HEADERS
			"/cccl >out 2>err; echo $? >s; mv s status) &",
			user, data_path("sort.cu")),
		    0);
	EVENTUALLY(busy_worker("NVRTC"));
}

static void assert_ended_with(const char *status)
{
	EVENTUALLY(access("status", F_OK) == 0);
	ck_assert_str_eq(read_file("status").data, status);
}

START_TEST(nvrtc_runs_if_the_daemon_dies_or_hangs_in_a_call)
{
	begin("");

	const pid_t daemon = (pid_t)json_int(daemon_status(), "pid");

	start_slow_compile(users[_i % 2]);
	if (_i < 2)
		daemon_kill();
	else
		kill(daemon, SIGSTOP);
	assert_ended_with("0\n");
	if (_i >= 2)
		kill(daemon, SIGCONT);
	assert_has(read_file("err").data, "jitd: NVRTC runs uncached");
	assert_exit(run("%s %s theirs -arch=sm_90 -I" NVRTC_HEADERS " -I" NVRTC_HEADERS
			"/cccl | cmp - out",
			users[_i % 2], data_path("sort.cu")),
		    0);
	assert_same_files("sort.cu");
}
END_TEST

START_TEST(the_flow_callback_cancels)
{
	begin("");
	start_slow_compile("nvrtc-linked");
	write_file("cancel", bytes_of(""));
	assert_ended_with("1\n");
	assert_has(read_file("out").data, "compiled: 16");
	ck_assert_str_eq(compare("nvrtc-linked", "k.cu", "-arch=sm_90", 1), "");
}
END_TEST

START_TEST(an_obstacle_gives_one_warning_and_is_counted)
{
	begin(nullptr);
	assert_has(compare("nvrtc-linked", "k.cu", "-arch=sm_90", 1), "no daemon answers");
	ck_assert_str_eq(
		run("jitctl run nvrtc-opened k.cu ours -arch=sm_90 :threads 2>&1 | wc -l").out,
		"1\n");
	assert_exit(run("jitctl run nvrtc-opened k.cu ours -arch=sm_90 --use-pch=never-made"), 0);

	daemon_start("--set limits.request=2K");
	assert_has(compare("nvrtc-linked", "k.cu", "-arch=sm_90 --time=times.csv", 1),
		   "writes a file");
	assert_has(compare("nvrtc-linked", "k.cu", "--no-such-flag", 1), "--no-such-flag");
	assert_has(compare("nvrtc-linked", "k.cu", "-arch=90", 1), "NVRTC_ERROR_INVALID_OPTION");
	compare("nvrtc-linked", "k.cu", "'@caf\xE9.h='", 1);
	ck_assert_int_eq(daemon_stat("bypassed_flag"), 4);
	assert_has(compare("nvrtc-linked", "k.cu", "-arch=sm_90", 1), "limits.request");
	ck_assert_int_eq(daemon_stat("bypassed_limit"), 1);
	setenv("NVRTC_APPEND_FLAGS", "--use_fast_math", 1);
	assert_has(compare("nvrtc-linked", "k.cu", "-arch=sm_90", 1), "NVRTC_APPEND_FLAGS");
	assert_has(run("jitctl stats").out, "bypassed_environment");
}
END_TEST

START_TEST(strict_makes_an_obstacle_an_error)
{
	begin(nullptr);
	setenv("JITD_STRICT", "1", 1);
	assert_has(run("jitctl run nvrtc-linked k.cu ours -arch=sm_90").out, "compiled: 11");
	assert_has(read_file("ours.log").data, "no daemon answers");
	daemon_start("");
	assert_has(run("jitctl run nvrtc-linked k.cu ours --time=t.csv").out, "compiled: 5");
	assert_exit(run("JITD_STRICT=0 jitctl run nvrtc-linked k.cu ours --time=t.csv"), 0);
}
END_TEST

START_TEST(threads_and_forked_children_compile)
{
	begin("");
	/* AddressSanitizer's own allocator can hang in the forked child of a process with threads.
	 */
	assert_exit(run("JITD_STRICT=1 jitctl run %s k.cu ours -arch=sm_90 :%s", users[_i],
			IS_SANITIZED ? "threads" : "forks"),
		    0);
	ck_assert_int_eq(daemon_stat("compiles"), IS_SANITIZED ? 5 : 9);
}
END_TEST

/* For nvrtc-opened. Returns the release's folder. */
static const char *use_release(const char *release, const char *major)
{
	const char *folder = format("%s/nvrtc-%s", OTHER_RELEASES, release);

	setenv("NVRTC", format("%s/libnvrtc.so.%s", folder, major), 1);
	/* A sanitizer's dlopen() does not look beside NVRTC. */
	if (IS_SANITIZED) {
		run("mkdir builtins; ln -s %s/*builtins* builtins", folder);
		setenv("LD_LIBRARY_PATH", format(NVRTC_LIBRARIES ":%s/builtins", getenv("HOME")),
		       1);
	}
	return folder;
}

START_TEST(another_release_is_served_by_itself)
{
	static const char *const releases[][2] = { { "13.5", "13" },
						   { "12.9", "12" },
						   { "12.4", "12" } };
	const char *half = "-arch=sm_80 -I. -I" NVRTC_HEADERS;

	begin("");

	const char *folder = use_release(releases[_i][0], releases[_i][1]);

	assert_served("nvrtc-linked", "k.cu", "-arch=sm_80 '+scale<int>'");
	assert_served("nvrtc-opened", "k.cu", "-arch=sm_80 '+scale<int>'");
	assert_has(read_file("ours.ptx").data, format("release %s", releases[_i][0]));
	ck_assert_int_eq(daemon_stat("compiles"), 2);
	assert_has(run("jitctl status").out, path_base(folder));

	/* Its look-ups and its warm headers are followed like the toolkit's. */
	for (int i = 0; i < 4; i++) {
		write_file("h.h", bytes_of(format("#define N %d\n", i / 2)));
		write_file("h.cu", bytes_of(format("#include <h.h>\n#include <cuda_fp16.h>\n"
						   "__global__ void k(half *p) { p[N] = %d; }\n",
						   i % 2)));
		ck_assert_str_eq(compare("nvrtc-opened", "h.cu", half, 1), "");
		await_warm_headers();
	}
	/* 12.4 has no precompiled headers. */
	ck_assert_int_eq(daemon_stat("warm_uses"), _i < 2 ? 2 : 0);
	/* A second set goes across the declaration. */
	for (int i = 0; i < 2; i++) {
		write_file("t.cu",
			   bytes_of(format("#include <h.h>\n#include <cuda_fp16.h>\ntypedef half "
					   "T;\n#include <cuda_bf16.h>\n"
					   "__global__ void k(T *p) { p[N] = %d; }\n",
					   i)));
		ck_assert_str_eq(compare("nvrtc-opened", "t.cu", half, 1), "");
		await_warm_headers();
	}
	ck_assert_int_eq(daemon_stat("warm_uses"), _i < 2 ? 4 : 0);
	ck_assert_int_eq(json_int(json_object_get(daemon_status(), "warm_headers"), "ready"),
			 _i < 2 ? 3 : 0);
	assert_exit(run("mkdir other && cp h.cu other && echo '#define N 9' >other/h.h"), 0);
	REQUIRE(chdir("other") == 0);
	ck_assert_str_eq(compare("nvrtc-opened", "h.cu", half, 1), "");
	REQUIRE(chdir("..") == 0);
	if (_i == 0) {
		setenv("LD_LIBRARY_PATH", folder, 1);
		assert_served("nvrtc-linked", "k.cu", "-arch=sm_86");
		assert_has(read_file("ours.ptx").data, "release 13.5");
	}
}
END_TEST

START_TEST(the_flags_of_a_later_release_are_served_too)
{
	static const char *const flags[] = { "-Wconversion", "-Wreorder", "-ffinite-math-only",
					     "-fno-signed-zeros", "-fmax-errors=1" };

	begin("");
	use_release("13.5", "13");
	write_file("new.cu",
		   bytes_of("struct S { int a, b; __device__ S() : b(1), a(2) {} };\n"
			    "__global__ void k(float *p, long long l) { int n = l; if !consteval { "
			    "p[0] = (p[1] != p[1]) + (p[2] + 0.0f) + S().a + n; } }\n"));
	for (size_t i = 0; i < COUNT(flags); i++)
		assert_served("nvrtc-opened", "new.cu",
			      format("-arch=sm_90 -std=c++23 %s", flags[i]));
	ck_assert_int_eq(daemon_stat("compiles"), COUNT(flags));
	/* The toolkit's own is older. */
	assert_has(run("jitctl compile new.cu --arch sm_90 -- -Wreorder 2>&1").out, "Wreorder");
}
END_TEST

START_TEST(run_and_env_set_up_the_same)
{
	begin("");
	setenv("LD_PRELOAD", "libm.so.6", 1);
	setenv("ASAN_OPTIONS", "detect_leaks=0:verify_asan_link_order=0", 1);
	assert_exit(run("eval \"$(jitctl env)\"; nvrtc-linked k.cu ours"), 0);
	ck_assert_int_eq(daemon_stat("compiles"), 1);
	ck_assert_str_eq(run("jitctl run jitctl run -- printenv LD_PRELOAD").out,
			 format("libm.so.6:%s/libjitd-preload.so\n", build_folder()));
	ck_assert_str_eq(
		run("eval \"$(jitctl --socket '/a \"$b`' env)\"; echo \"$JITD_SOCKET\"").out,
		"/a \"$b`\n");
	assert_has(run("jitctl --socket /a%%b env systemd").out,
		   "Environment=\"JITD_SOCKET=/a%%b\"\n");
	assert_has(run("jitctl env docker").out, "ENV LD_PRELOAD=\"libm.so.6:/");
	assert_has(json_text(jitctl(0, "env"), "LD_PRELOAD"), "libjitd-preload.so");
	assert_exit(run("jitctl run sh -c 'exit 7' --help"), 7);
	assert_exit(run("jitctl run -- no-such-program"), 127);
	assert_exit(run("jitctl run"), 64);
	/* A process that never compiles gets one small library. */
	ck_assert_str_eq(
		run("jitctl run grep -c -e jansson -e nettle -e nvrtc /proc/self/maps").out, "0\n");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_miss_a_hit_and_an_error_are_as_without_it, 0, 2);
	tcase_add_test(tests, flags_and_outputs_are_as_without_it);
	tcase_add_test(tests, sources_reach_nvrtc_as_they_are);
	tcase_add_test(tests, each_spelling_of_a_folder_is_as_without_it);
	tcase_add_test(tests, new_folders_hit_and_share_warm_headers);
	tcase_add_loop_test(tests, nvrtc_runs_if_the_daemon_dies_or_hangs_in_a_call, 0, 3);
	tcase_add_test(tests, the_flow_callback_cancels);
	tcase_add_test(tests, an_obstacle_gives_one_warning_and_is_counted);
	tcase_add_test(tests, strict_makes_an_obstacle_an_error);
	tcase_add_loop_test(tests, threads_and_forked_children_compile, 0, 2);
	tcase_add_loop_test(tests, another_release_is_served_by_itself, 0, 3);
	tcase_add_test(tests, the_flags_of_a_later_release_are_served_too);
	tcase_add_test(tests, run_and_env_set_up_the_same);
	return nullptr;
}
