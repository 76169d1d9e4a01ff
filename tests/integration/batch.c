/* Prewarming and sweeps: jitctl run --record, batch and sweep. */
#include <signal.h>
#include <stdlib.h>

#include "tests/support/test.h"

static const char kernel[] = "#include \"scale.h\"\n"
			     "template <class T> __global__ void scale(T *p) { *p *= SCALE; }\n"
			     "extern \"C\" __global__ void k(float *p) { *p = *p * *p + SCALE; }\n";

static void assert_counts(const json_t *reply, int hits, int misses, int failures)
{
	ck_assert_str_eq(format("%lld %lld %lld", json_int(reply, "hits"),
				json_int(reply, "misses"), json_int(reply, "failures")),
			 format("%d %d %d", hits, misses, failures));
}

static void start_afresh(const char *settings)
{
	static unsigned count;

	daemon_stop();
	daemon_start(format("--cache-dir cache%u %s", ++count, settings));
}

/* It calls NVRTC, ptxas, nvcc on a source that it then removes, and links through libjitd. */
static void write_program(void)
{
	setenv("LD_LIBRARY_PATH", NVRTC_LIBRARIES, 1);
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	write_file("k.cu", bytes_of(kernel));
	write_file("scale.h", bytes_of("#define SCALE 3\n"));
	write_file("k.ptx", bytes_of(numbered_ptx(1)));
	write_file("program",
		   bytes_of("set -e\n"
			    "nvrtc-linked k.cu out -arch=$1 -I. '+scale<int>' '@unused.h=\xff' "
			    ">/dev/null\n"
			    "ptxas -arch $1 k.ptx -o k.cubin\n"
			    "t=$(mktemp -d); echo '__global__ void t() {}' >$t/t.cu\n"
			    "nvcc -cubin -arch=$1 $t/t.cu -o $t/t.cubin; rm -r $t\n"
			    "jitctl link k.cu k.ptx --arch $1 --load never -o linked.cubin\n"));
}

START_TEST(a_call_with_a_depfile_is_replayed_and_writes_nothing)
{
	const char *call =
		format("nvcc -c $PWD/k.cu -o out/k.o -MD %s",
		       (const char *[]){ "-MT out/k.o -MF out/k.d", "-MF out/k.d", "" }[_i]);

	write_file("k.cu", bytes_of(kernel));
	write_file("scale.h", bytes_of("#define SCALE 3\n"));
	daemon_start("");
	assert_exit(run("mkdir out; jitctl run --record made.jsonl %s && rm out/*", call), 0);
	start_afresh("");
	assert_exit(run("jitctl batch made.jsonl && rmdir out"), 0);
	assert_exit(run("mkdir out; jitctl run %1$s && mv out/k.d ours && %1$s && cmp ours out/k.d",
			call),
		    0);
	ck_assert_int_eq(daemon_stat("hits"), 1);
}
END_TEST

START_TEST(a_record_is_replayed_shipped_and_then_nothing_compiles)
{
	write_program();
	daemon_start("");
	assert_exit(run("jitctl run --record made.jsonl sh program sm_90"), 0);
	ck_assert_str_eq(run("wc -l <made.jsonl").out, "4\n");

	const struct bytes linked = read_file("linked.cubin");

	start_afresh("");
	run("rm linked.cubin k.cubin");
	assert_counts(jitctl(0, "batch made.jsonl"), 0, 4, 0);
	assert_counts(jitctl(0, "batch made.jsonl --require-hit"), 4, 0, 0);
	assert_counts(jitctl(0, "batch made.jsonl --arch sm_90,sm_86"), 4, 4, 0);
	assert_exit(run("test -e k.cubin -o -e linked.cubin"), 1);
	ck_assert_int_ge(json_int(jitctl(0, "export all.jitd"), "exported"), 8);
	for (int is_tier = 0; is_tier < 2; is_tier++) {
		start_afresh(is_tier ? "--set cache.read_only=$HOME/all.jitd" : "");
		if (!is_tier)
			assert_exit(run("cat all.jitd | jitctl import -"), 0);
		assert_exit(run("jitctl run sh program sm_86 && jitctl run sh program sm_90"), 0);
		ck_assert_msg(daemon_stat("compiles") == 0, "%d: %s", is_tier,
			      run("jitctl explain").out);
		assert_same_bytes(read_file("linked.cubin"), linked);
	}

	/* What was shipped still depends on its headers. */
	write_file("scale.h", bytes_of("#define SCALE 4\n"));
	assert_counts(jitctl(1, "batch made.jsonl --require-hit"), 2, 2, 0);
}
END_TEST

START_TEST(a_bad_line_is_named_and_the_others_are_compiled)
{
	static const char *const lines[][2] = {
		{ "{\"file\": \"k.ptx\"", "not one JSON object" },
		{ "{\"file\": \"k.ptx\"} {}", "not one JSON object" },
		{ "k.ptx", "not one JSON object" },
		{ "{\"fil\": \"k.ptx\"}", "'fil'" },
		{ "{\"file\": 3}", "file must be a string" },
		{ "{\"file\": \"none.ptx\"}", "cannot read none.ptx" },
		{ "{\"name\": \"k\"}", "needs one of" },
		{ "{\"base64\": \"*\"}", "not Base64" },
		{ "{\"file\": \"k.ptx\", \"flags\": \"-O3\"}", "flags must be an array" },
		{ "{\"file\": \"k.ptx\", \"options\": {\"maxreg\": 3}}", "maxreg" },
		{ "{\"file\": \"k.ptx\", \"tool\": \"rm\"}", "a tool is nvcc or ptxas" },
	};

	daemon_start("");
	write_file("k.ptx", bytes_of(numbered_ptx(1)));
	for (size_t i = 0; i < COUNT(lines); i++) {
		write_file("b", bytes_of(format(
					"\xEF\xBB\xBF{\"file\": \"k.ptx\"}\r\n\r\n%s\r\n# "
					"so\n{\"file\": \"k.ptx\", \"options\": \"opt_level=2\"}",
					lines[i][0])));

		const struct ran ran = run("jitctl batch b");

		assert_exit(ran, 64);
		assert_has(ran.err, "b:3: ");
		assert_has(ran.err, lines[i][1]);
		assert_has(ran.out, i ? "Hits: 2, misses: 0, failed: 1" : "misses: 2, failed: 1");
	}
	assert_has(run("iconv -t UTF-16 b | jitctl batch -").err, "UTF-8");
	assert_has(run("echo '{\"source\": \"oops\", \"name\": \"a.cu\"}' | jitctl batch - --arch "
		       "sm_90")
			   .err,
		   "-:1: a.cu: ");
	assert_exit(run("cp b same; JITD_RECORD=same jitctl batch same; cmp b same"), 0);
	assert_exit(run("jitctl batch none"), 66);
	assert_exit(run("jitctl batch b --socket none"), 69);
}
END_TEST

START_TEST(a_batch_gives_way_to_callers_and_an_interrupt_cancels_it)
{
	daemon_start("--set jobs.workers=1");
	for (unsigned i = 0; i <= 200; i++)
		write_file(format("%u.ptx", i), bytes_of(numbered_ptx(i + 7)));

	const pid_t worker = freeze_worker();
	const long long before = daemon_stat("compiles");

	run("seq 200 | sed 's/.*/{\"file\": \"&.ptx\"}/' >b; env --default-signal=INT jitctl batch "
	    "b >/dev/null 2>&1 & echo $! >pid");
	EVENTUALLY(daemon_stat("queued") == 199);
	run("(jitctl compile 0.ptx --load never && jitctl stats --json >seen; kill -INT $(cat "
	    "pid); touch done) >/dev/null 2>&1 &");
	EVENTUALLY(daemon_stat("queued") == 200);
	kill(worker, SIGCONT);
	EVENTUALLY(run("test -e done").status == 0 && !daemon_stat("queued") &&
		   !daemon_stat("running"));
	ck_assert_int_gt(json_int(parse(read_file("seen").data), "queued"), 100);
	ck_assert_int_lt(daemon_stat("compiles") - before, 150);
}
END_TEST

START_TEST(a_sweep_folds_equal_code_and_marks_the_best)
{
	const char *sweep =
		"sweep s.cu --arch sm_90 --vary maxrregcount=24,200,255 --vary -DN=1,128";

	daemon_start("");
	write_file("s.cu", bytes_of("extern \"C\" __global__ void k(float *p, int n) {\n"
				    "  float a[N]; for (int i = 0; i < N; i++) a[i] = p[i];\n"
				    "  while (n--) for (int i = 0; i < N; i++) a[i] += "
				    "__shfl_xor_sync(~0u, a[(i + 17) % N], n);\n"
				    "  for (int i = 0; i < N; i++) p[i] = a[i]; }\n"));

	const json_t *variants = json_object_get(jitctl(0, "%s", sweep), "variants");
	const json_t *tight = json_array_get(variants, 1);
	const json_t *alone =
		jitctl(0, "compile s.cu --arch sm_90 -DN=128 --options maxrregcount=24");
	const json_t *facts = json_array_get(json_object_get(alone, "kernels"), 0);

	ck_assert_uint_eq(json_array_size(variants), 6);
	ck_assert_str_eq(json_text(alone, "cache"), "hit");
	ck_assert_int_gt(json_int(tight, "spill_bytes"), 0);
	ck_assert_int_eq(json_int(tight, "spill_bytes"), json_int(facts, "spill_bytes"));
	ck_assert_int_eq(json_int(tight, "registers"), json_int(facts, "registers"));
	ck_assert_int_eq(json_int(json_array_get(variants, 4), "same_as"),
			 json_int(json_array_get(variants, 2), "same_as"));
	ck_assert_int_eq(json_int(json_array_get(variants, 3), "same_as"), 3);
	ck_assert_int_lt(json_int(json_array_get(variants, 3), "occupancy_percent"), 100);
	ck_assert(json_flag(json_array_get(variants, 0), "best") && !json_flag(tight, "best"));
	assert_has(run("jitctl %s", sweep).out, "the same:  maxrregcount=255 -DN=1\n");
	assert_has(run("jitctl %s --csv", sweep).out, "\"maxrregcount\",\"N\",registers,");
	assert_has(run("jitctl sweep s.cu --arch sm_90 --csv --vary '-DN=1,=\"2'").out,
		   "\n\"'=\"\"2\",,,,,,,false,");
	assert_has(run("jitctl sweep s.cu --arch sm_90 -DN=2 --vary use_fast_math=on,off --vary "
		       "fmad=yes,no")
			   .out,
		   "use_fast_math=off fmad=no");
	assert_has(error_of(jitctl(64, "sweep s.cu --vary maxrreg=1,2")), "maxrreg");
	assert_has(error_of(jitctl(64, "sweep s.cu")), "--vary");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_call_with_a_depfile_is_replayed_and_writes_nothing, 0, 3);
	tcase_add_test(tests, a_record_is_replayed_shipped_and_then_nothing_compiles);
	tcase_add_test(tests, a_bad_line_is_named_and_the_others_are_compiled);
	tcase_add_test(tests, a_batch_gives_way_to_callers_and_an_interrupt_cancels_it);
	tcase_add_test(tests, a_sweep_folds_equal_code_and_marks_the_best);
	return nullptr;
}
