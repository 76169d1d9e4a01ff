/* Header tracking: never stale, wherever the tree is and whoever else is asking. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/caller.h"
#include "tests/support/tree.h"

static const char *cache_of(const struct caller *caller)
{
	return json_text(json_object_get(caller->message, "result"), "cache");
}

/* Changes the file as soon as its bytes have gone to the compiler, or just before. */
static void edit_during_a_compile(void)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_queue *queue = jitd_queue_new(client);
	struct jitd_request request = JITD_REQUEST_INIT;

	put("src/k.cu", format(tree_source, 100 + random_below(1000000)));
	request.source = read_file("src/k.cu").data;
	request.name = "src/k.cu";
	request.language = JITD_CUDA;
	request.options = "-arch=sm_90 -Inear -Ifar";
	jitd_queue_submit(queue, &request, nullptr, nullptr);
	do {
		poll(&(struct pollfd){ .fd = jitd_queue_fd(queue), .events = POLLIN }, 1, -1);
		put("src/late.h", format("%u", 10 + random_below(3)));
		tree_put_value("far/value.h", "FIRST");
	} while (jitd_queue_dispatch(queue) > 0);
	jitd_queue_free(queue);
	jitd_client_free(client);
}

static void compare_once(void)
{
	compare_with_nvrtc("src/k.cu", "-arch=sm_90 -Inear -Ifar");
}

START_TEST(random_changes_to_a_tree_are_all_seen)
{
	random_seed(11 + (uint64_t)_i);
	tree_plant();
	daemon_start(_i ? "--set cache.memory=0" : "");
	for (int step = 0; step < 70; step++) {
		if (step % 35 == 1)
			let_stamps_settle();
		for (int twice = 0; twice < 2; twice++)
			ck_assert_ptr_nonnull(
				compare_with_nvrtc("src/k.cu", "-arch=sm_90 -Inear -Ifar"));
		await_warm_headers();
		tree_change(compare_once, edit_during_a_compile);
	}
	ck_assert_int_ge(daemon_stat("hits"), 70);
	ck_assert_int_gt(daemon_stat("warm_uses"), 0);
}
END_TEST

START_TEST(an_edit_that_keeps_size_and_mtime_is_seen_after_the_stamp_was_noted)
{
	put("k.cu", value_source);
	put("value.h", "#define VALUE 11\n");
	let_stamps_settle();
	daemon_start("");
	for (int i = 0; i < 3; i++)
		jitctl(0, "compile k.cu --arch sm_90 -o k.ptx");
	run("cp -p value.h old; printf '#define VALUE 22' 1<> value.h; touch -r old value.h");
	let_stamps_settle();
	jitctl(0, "compile k.cu --arch sm_90 -o k.ptx");
	assert_has(read_file("k.ptx").data, ", 22;");
}
END_TEST

/*
 * bindfs stands for a network's file system, whose client remembers what stat() said, and for two
 * images with the same times, inodes and sizes.
 */
START_TEST(an_edit_that_stat_does_not_show_is_seen)
{
	static const char *const ways[][2] = {
		{ "-o attr_timeout=600,entry_timeout=600", "" },
		{ "--ctime-from-mtime", "touch -d @1 server/*; umount client; attach" },
	};

	put("server/k.cu", value_source);
	put("server/value.h", "#define VALUE 11\n");
	put("steps", format("trap 'umount client' EXIT\n"
			    "attach() { bindfs %s server client; }\n"
			    "attach\n"
			    "for value in 11 22; do\n"
			    "  for twice in 1 2; do\n"
			    "    jitctl compile client/k.cu --arch sm_90 -o k.ptx\n"
			    "    jitd-nvcc -ptx client/k.cu -o nvcc.ptx\n"
			    "    grep \", $value;\" k.ptx\n"
			    "    grep \", $value;\" nvcc.ptx\n"
			    "  done\n"
			    "  echo '#define VALUE 22' >server/value.h\n"
			    "  %s\n"
			    "done\n",
			    ways[_i][0], ways[_i][1]));
	assert_exit(run("mkdir client; touch -d @1 server/*"), 0);
	let_stamps_settle();
	daemon_start("");
	assert_exit(run("unshare -m sh -e steps"), 0);
	ck_assert_int_eq(daemon_stat("hits"), 4);
}
END_TEST

#define QUOTE "#define QUOTE_AS_IS(...) #__VA_ARGS__\n#define QUOTE(...) QUOTE_AS_IS(__VA_ARGS__)\n"

static const struct {
	const char *header, *body, *flags;
	bool moves;
} trees[] = {
	{ "", "*p = 1;", "", true },
	{ "__device__ int f() { int unused; return 1; }", "int idle; *p = f();", "", true },
	{ "#define CHECK(x) report(x, __FILE__)", "*p = 1;", "", true },
	{ "", "assert(*p);", "-DNDEBUG", true },
	{ "", "oops;", "", true },
	{ "#define STD(x) <cuda/std/x>\n#include STD(cstdint)\n#include "
	  "<thrust/iterator/counting_iterator.h>",
	  "*p = 1;", "", true },
	{ "", "*p = 1;", "-lineinfo", false },
	{ "", "assert(*p);", "", false },
	{ "#include <cuda/std/version>\n#undef _CCCL_TO_STRING2\n#define _CCCL_TO_STRING2(x) "
	  "__FILE__",
	  "*p = sizeof(_CCCL_TO_STRING(a));", "", false },
	{ "#define __assertfail(text, file, ...) (void)(*p = sizeof(file))", "assert(*p);", "",
	  false },
	{ "template <class T> __device__ void f(T x) { assert(x); }", "*p = 1;", "", true },
	{ "#include <cuda/std/version>\n#define CHECK(x) assert(x)\n#define ALSO(x) "
	  "_CCCL_ASSERT(x, \"\")\n"
	  "template <class T> __device__ void f(T x) { CHECK(x); ALSO(x); }",
	  "*p = 1;", "", true },
	{ QUOTE, "*p = sizeof(QUOTE(assert(1)));", "", false },
	{ QUOTE "#define CHECK(x) assert(x)", "*p = sizeof(QUOTE(CHECK(1)));", "", false },
	{ QUOTE "#define OPEN QUOTE(", "auto &s = OPEN assert(1)); *p = sizeof(s);", "", false },
	{ QUOTE "#define TEXT QUOTE(LATER)", "\n#define LATER assert(1)\n*p = sizeof(TEXT);", "",
	  false },
	{ QUOTE "#include <cub/util_debug.cuh>", "*p = sizeof(QUOTE(CubDebug(1)));", "", false },
	{ "__device__ void f(int x) { assert(x); }", "f(*p);", "", false },
	{ "#define HERE __FILE__\n#define SIZE sizeof(HERE)", "*p = SIZE;", "", false },
	{ "", "*p = sizeof(WHERE);", "-DWHERE=__FILE__", false },
	{ "", "*p = sizeof(WHERE);", "'-DA=c:\\' -DWHERE=__FILE__", false },
	{ "#define CAT(a, b) a##b", "int _, F, I, L, E; *p = CAT(1, 2);", "-w", true },
	{ "#define CAT(a, b) a##b", "*p = sizeof(CAT(__FI, LE__));", "", false },
	{ "#define CAT(a, b) a##b\nconstexpr int n = sizeof(CAT(__FI, LE__));", "*p = n;", "",
	  false },
	{ "#define CAT(a, b) a##b\n#define HERE __FILE__", "*p = sizeof(CAT(HE, RE));", "", false },
	{ "#include <cuda/std/version>", "*p = sizeof(_CCCL_PP_CAT(__, END));", "-DEND=FILE__",
	  false },
	{ "", "*p = sizeof(__FI\\\nLE__);", "", false },
	{ "/* c */ #define SIZE sizeof(__FILE__)", "*p = SIZE;", "", false },
	{ "#define \\\n/* c */ SIZE /* a\n b */ sizeof(__FILE__)", "*p = SIZE;", "", false },
	{ "%:def\\\nine SIZE sizeof(__FILE__)", "*p = SIZE;", "", false },
	{ "/*\n#define NOT */ constexpr int n = sizeof(__FILE__);", "*p = n;", "", false },
	{ "/* c */ #define \\\nCHECK(x) /* a\n b */ report(x, __FILE__)", "*p = 1;", "", true },
};

START_TEST(a_moved_tree_hits_unless_its_paths_reach_the_output)
{
	const char *const places[] = { format("%s/a/", getenv("HOME")),
				       format("%s/other place/", getenv("HOME")), "c/", "" };

	daemon_start("");
	for (size_t i = 0; i < COUNT(places); i++) {
		const char *source = format("'%sk.cu'", places[i]);
		const char *flags =
			format("-arch=compute_90 '-I%sinc' %s", places[i], trees[_i].flags);

		put(format("%sinc/lib.h", places[i]),
		    format("%s%s\n", padding(), trees[_i].header));
		put(format("%sown.h", places[i]), "#include <lib.h>\n");
		put(format("%sk.cu", places[i]),
		    format("#include \"own.h\"\n__global__ void k(int *p) { %s }\n",
			   trees[_i].body));

		const struct ran theirs = run("plain-nvrtc %s theirs.ptx %s", source, flags);
		const json_t *ours =
			jitctl(theirs.status, "compile %s -o ours.ptx -- %s", source, flags);

		ck_assert_str_eq(json_text(ours, "cache"), i && trees[_i].moves ? "hit" : "miss");
		ck_assert_str_eq(json_text(ours, "log"), theirs.err);
		if (!theirs.status)
			assert_same_bytes(read_file("ours.ptx"), read_file("theirs.ptx"));
		await_warm_headers();
	}
}
END_TEST

START_TEST(a_tree_is_no_standard_library_for_its_folders_name)
{
	daemon_start("");
	for (int i = 1; i <= 2; i++) {
		const char *folder = format("%s/cuda/std/%.*s", getenv("HOME"), i, "aa");

		put(format("%s/h.h", folder), "constexpr int n = sizeof(__FILE__);\n");
		put(format("%s/k.cu", folder),
		    "#include \"h.h\"\n__global__ void k(int *p) { *p = n; }\n");
		ck_assert_ptr_nonnull(compare_with_nvrtc(format("%s/k.cu", folder), "-arch=sm_90"));
	}
}
END_TEST

START_TEST(an_absolute_include_does_not_move_with_the_tree)
{
	static const char compile[] = "compile ~/%s/k.cu -I ~/fixed --arch sm_90 -o k.ptx";

	daemon_start("");
	put("a/value.h", "#define VALUE 11\n");
	/* The second source is compiled on warm headers, if there are any. */
	for (int i = 0; i < 2; i++) {
		put("a/k.cu", format("%s__global__ void k%d(int *p) { *p = VALUE; }\n",
				     absolute_include(_i), i));
		jitctl(0, compile, "a");
		await_warm_headers();
	}
	assert_has(read_file("k.ptx").data, ", 11;");
	run("cp -r a b; rm a/value.h");
	if (!strstr(absolute_include(_i), "__has_include"))
		put("a/value.h", "#define VALUE 22\n");
	jitctl(0, compile, "b");
	assert_has(read_file("k.ptx").data, ", 22;");
}
END_TEST

START_TEST(callers_at_the_same_moment_each_get_their_own_code)
{
	static const char *const folders[] = { "a", "same", "differs" };
	struct caller callers[3];

	daemon_start("");
	for (size_t i = 0; i < COUNT(callers); i++) {
		put(format("%s/value.h", folders[i]),
		    i < 2 ? "#define VALUE 11\n" : "#define VALUE 22\n");
		caller_begin(&callers[i], folders[i], value_source);
		if (i == 0)
			ck_assert(caller_hears_question(&callers[0]));
		else
			raw_sync(&callers[i].raw);
	}
	caller_answer(&callers[0]);
	assert_has(caller_finish(&callers[0]), ", 11;");
	assert_has(caller_finish(&callers[2]), ", 22;");
	assert_has(caller_finish(&callers[1]), ", 11;");
	ck_assert_int_eq(daemon_stat("compiles"), 2);
}
END_TEST

START_TEST(many_processes_with_the_same_headers_compile_once)
{
	daemon_start("");
	put("k.cu", value_source);
	put("value.h", "#include <cuda_fp16.h>\n#define VALUE 1\n");
	assert_exit(run("seq 32 | xargs -P 32 -I {} jitctl compile k.cu --arch sm_90 --load never"),
		    0);
	ck_assert_int_eq(daemon_stat("compiles"), 2);
}
END_TEST

START_TEST(a_client_that_stalls_or_dies_holds_up_nobody)
{
	struct caller first;
	struct caller joiner;
	struct caller other;

	daemon_start("--set jobs.workers=1");
	put("a/value.h", "#define VALUE 11\n");
	put("b/value.h", "#define VALUE 22\n");
	caller_begin(&first, "a", value_source);
	ck_assert(caller_hears_question(&first));
	for (int i = 0; i < 200; i++)
		raw_send(&first.raw, format("{'id':%d,'method':'compile','params':{'source':'#"
					    "include <value.h>\\n//%d','language':'cuda',"
					    "'files':true,'options':'arch=90, include_path=a'}}",
					    i + 2, i));
	caller_begin(&other, "b", format("%s//", value_source));
	assert_has(caller_finish(&other), ", 22;");
	ck_assert_int_lt(daemon_stat("compiles"), 30);
	caller_begin(&joiner, "b", value_source);
	if (_i)
		raw_close(&first.raw);
	assert_has(caller_finish(&joiner), ", 22;");
	if (_i)
		return;

	/* When it wakes up, it still gets all its own results. */
	int replies = 0;

	for (caller_answer(&first); replies < 201;) {
		if (caller_hears_question(&first)) {
			caller_answer(&first);
			continue;
		}
		ck_assert_msg(json_flag(json_object_get(first.message, "result"), "ok"), "%s",
			      first.raw.last->line->data);
		if (json_int(first.message, "id") == 1)
			assert_has(first.raw.last->attachments[0]->data, ", 11;");
		replies++;
	}
	raw_close(&first.raw);
}
END_TEST

START_TEST(another_users_manifest_is_asked_in_order)
{
	struct caller caller;

	daemon_start("");
	put("a/value.h", "#include \"secret_name.h\"\n");
	put("a/secret_name.h", "#define VALUE 11\n");
	put("b/value.h", "#define VALUE 22\n");
	run("cp -r a c");
	caller_begin(&caller, "a", value_source);
	caller_finish(&caller);
	ck_assert(chmod(".", 0755) == 0 && chmod("jitd.sock", 0666) == 0 && seteuid(65534) == 0);
	caller_begin(&caller, "b", value_source);
	ck_assert_int_eq(seteuid(0), 0);
	for (; caller_hears_question(&caller); caller_answer(&caller))
		ck_assert_ptr_null(strstr(caller.raw.last->line->data, "secret"));
	ck_assert_str_eq(cache_of(&caller), "miss");
	raw_close(&caller.raw);
	ck_assert_int_eq(seteuid(65534), 0);
	caller_begin(&caller, "c", value_source);
	ck_assert_int_eq(seteuid(0), 0);
	assert_has(caller_finish(&caller), ", 11;");
	ck_assert_str_eq(cache_of(&caller), "hit");
}
END_TEST

START_TEST(the_daemon_opens_no_path_that_a_request_names)
{
	const char *secret = format("%s/secret.h", getenv("HOME"));
	struct raw raw;

	put(secret, "#error read by the daemon\n");
	daemon_start("");

	const char *headers = json_text(json_object_get(daemon_status(), "nvrtc"), "headers");
	const char *const paths[] = { secret, format("../../../../../../../..%s", secret),
				      format("%s../../../../../../../..%s", headers, secret) };

	raw_open(&raw);
	for (size_t i = 0; i < COUNT(paths); i++) {
		raw_send(&raw, format("{'id':1,'method':'compile','params':{'source':'#include "
				      "<%s>','language':'cuda','options':'arch=90'}}",
				      paths[i]));
		assert_has(json_text(raw_result(&raw), "log"), "cannot open source file");
	}
	raw_close(&raw);
	run("mkfifo pipe.h; echo '#include \"pipe.h\"' > k.cu; echo '#include \"/dev/zero\"' > "
	    "zero.cu");
	assert_has(json_text(jitctl(1, "compile k.cu --arch sm_90"), "log"),
		   "cannot open source file");
	assert_has(json_text(jitctl(1, "compile zero.cu --arch sm_90"), "log"),
		   "cannot open source file");
}
END_TEST

START_TEST(a_change_of_the_toolkit_is_seen)
{
	assert_exit(run("mkdir -p toolkit/lib toolkit/include && cd toolkit/lib && ln "
			"-s " NVRTC_LIBRARIES "/libnvrtc.so.13 . && cp -L " NVRTC_LIBRARIES
			"/libnvrtc-builtins.so.13.? ."),
		    0);
	put("k.cu", value_source);
	daemon_start("--set cuda.root=$HOME/toolkit");
	for (int value = 11; value <= 22; value += 11) {
		put("toolkit/include/value.h", format("%s#define VALUE %d\n", padding(), value));
		jitctl(0, "compile k.cu --arch sm_90 -o k.ptx");
		assert_has(read_file("k.ptx").data, format(", %d;", value));
		await_warm_headers();
	}
	ck_assert_str_eq(json_text(jitctl(0, "compile k.cu --arch sm_90 -o k.ptx"), "cache"),
			 "hit");
	run("cd toolkit/lib; for f in libnvrtc-b*; do (cat $f; echo) > new; mv new $f; done");
	ck_assert_str_eq(json_text(jitctl(0, "compile k.cu --arch sm_90 -o k.ptx"), "cache"),
			 "miss");
	run("rm toolkit/lib/*");
	assert_has(error_of(jitctl(69, "compile k.cu --arch sm_90")), "set cuda.root");
	jitctl(0, "compile k.ptx");
}
END_TEST

START_TEST(a_depfile_makes_make_rebuild_just_when_it_should)
{
	daemon_start("--set limits.request=1M");
	put("k.cu", value_source);
	put("my inc/value.h", "#include <cuda_fp16.h>\n#define VALUE 1\n");
	put("Makefile", "k.cubin:\n\tjitctl compile k.cu --arch sm_90 -I 'my inc' -o $@ --depfile "
			"k.d\n-include k.d\n");
	assert_exit(run("make && rm k.cubin k.d && make | grep hit && make -q"), 0);
	ck_assert_str_eq(read_file("k.d").data,
			 "k.cubin: k.cu \\\n  my\\ inc/value.h\nmy\\ inc/value.h:\n");
	assert_exit(run("touch -d tomorrow my*/value.h; make -q"), 1);
	put("my inc/value.h", format("//%2000000s\n", ""));
	assert_has(run("make").err, "limits.request");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, random_changes_to_a_tree_are_all_seen, 0, 2);
	tcase_add_test(tests, an_edit_that_keeps_size_and_mtime_is_seen_after_the_stamp_was_noted);
	tcase_add_loop_test(tests, a_moved_tree_hits_unless_its_paths_reach_the_output, 0,
			    COUNT(trees));
	tcase_add_test(tests, a_tree_is_no_standard_library_for_its_folders_name);
	tcase_add_loop_test(tests, an_absolute_include_does_not_move_with_the_tree, 0,
			    ABSOLUTE_INCLUDES);
	tcase_add_test(tests, callers_at_the_same_moment_each_get_their_own_code);
	tcase_add_test(tests, many_processes_with_the_same_headers_compile_once);
	tcase_add_loop_test(tests, a_client_that_stalls_or_dies_holds_up_nobody, 0, 2);
	tcase_add_test(tests, the_daemon_opens_no_path_that_a_request_names);
	tcase_add_test(tests, a_change_of_the_toolkit_is_seen);
	tcase_add_test(tests, a_depfile_makes_make_rebuild_just_when_it_should);
	if (access("/dev/fuse", R_OK | W_OK) == 0 &&
	    run_directly((const char *[]){ "/usr/bin/unshare", "-m", "true", nullptr }) == 0)
		tcase_add_loop_test(tests, an_edit_that_stat_does_not_show_is_seen, 0, 2);
	if (geteuid() == 0)
		tcase_add_test(tests, another_users_manifest_is_asked_in_order);
	return nullptr;
}
