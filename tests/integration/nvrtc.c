/* CUDA C++ through the daemon, against one plain call of NVRTC. */
#include <stdlib.h>

#include "jitd.h"
#include "protocol/options/option.h"
#include "tests/support/test.h"

START_TEST(the_table_has_every_flag_of_nvrtc_h)
{
	struct bytes flags =
		bytes_of(run("sed -n '/defgroup options/,$p' " NVRTC_HEADERS
			     "/nvrtc.h | grep -E '^ \\* +- \\\\c --' | "
			     "grep -oE '\\\\c --?[A-Za-z_][-A-Za-z0-9_]*' | cut -c4- | sort -u")
				 .out);
	const char *table = run("jitctl options cuda | tr '\\n' , ").out;
	size_t count = 0;

	daemon_start("");
	for (struct bytes flag; bytes_split(&flags, '\n', &flag); count++)
		if (bytes_are(flag, "-arch") || bytes_are(flag, "--gpu-architecture"))
			jitctl(0, "key -x cuda -- %.*s=compute_90", BYTES_ARGS(flag));
		else
			assert_has(table, format(" %.*s,", BYTES_ARGS(flag)));
	ck_assert_uint_gt(count, 100);
}
END_TEST

static const char *const flag_sets[] = {
	"",
	"-G",
	"-G -dopt=on",
	"-lineinfo",
	"-dc",
	"-rdc=true",
	"-dw",
	"-ewp",
	"-Ofc=min",
	"-Ofc=mid",
	"-Ofc=max",
	"--maxrregcount=32",
	"--ftz=true",
	"--prec-sqrt=false",
	"--prec-div=false",
	"--fmad=false",
	"-Xptxas=--fmad=false",
	"--use_fast_math",
	"--ftz=true --prec-div=false --prec-sqrt=false",
	"--ftz=false --use_fast_math",
	"--use_fast_math --prec-div=true --fmad=false",
	"-Xptxas=-g -Xptxas=-w",
	"-Xptxas -O1 -Xptxas -dlcm=cg",
	"-Xptxas -maxrregcount -Xptxas 40",

	"--extra-device-vectorization",
	"--jump-table-density=10",
	"--device-stack-protector=true",
	"--frandom-seed=7",
	"-DSCALE=3",
	"-DSCALE=3 -USCALE",
	"-USCALE -DSCALE=4",
	"--pre-include=scale.h",
	"--no-source-include -I.",
	"--std=c++14",
	"--std=c++20",
	"--builtin-move-forward=false",
	"--builtin-initializer-list=false",
	"-w",
	"--restrict",
	"-default-device",
	"--device-int128",
	"--optimization-info=inline",
	"--no-display-error-number",
	"-err-no",
	"--diag-suppress=177",
	"--diag-suppress=177 --diag-warn=177",
	"--diag-error=177",
	"--brief-diagnostics=true",
	"--split-compile=2",
	"--minimal",
	"--modify-stack-limit=false",
	"--device-float128",
};

static void write_option_source(void)
{
	/* The big header makes warm headers worth it. */
	write_file("big.h",
		   bytes_of(format("#pragma once\n//%70000s\nnamespace { __device__ int hidden; }\n"
				   "static __device__ __noinline__ float third(float x) { return x "
				   "/ 3 + hidden++; }\n",
				   "")));
	write_file("scale.h", bytes_of("#define SCALE 9\n"));
	write_file("k.cu",
		   bytes_of(format(
			   "#include \"big.h\"\n#ifndef SCALE\n#define SCALE 2\n#endif\n%s"
			   "__global__ void more(float *p, float *q, int n) { int unused; p[0] = "
			   "third(q[0]) * SCALE; p[1] = q[0];\n"
			   "switch (n) { case 0: p[2] = 1; break; case 1: p[5] = 2; break; case 2: "
			   "q[7] = 3; break; case 3: q[9]++; break; case 4: p[8]--; } }\n",
			   read_file(data_path("features.cu")).data)));
}

START_TEST(every_option_gives_the_code_and_log_of_nvrtc_cold_and_warm)
{
	json_t *codes = keep_json(json_object());
	long long warm_uses = 0;

	daemon_start("--set jobs.workers=1");
	for (size_t i = (size_t)_i; i < COUNT(flag_sets); i += 2) {
		const char *flags =
			format("-arch=sm_%s %s", strstr(flag_sets[i], "float128") ? "100" : "90",
			       flag_sets[i]);

		write_option_source();

		const char *code = compare_with_nvrtc("k.cu", flags);

		ck_assert_msg(code || strstr(flags, "diag-error"), "%s did not compile", flags);
		if (!code)
			continue;
		json_object_set_new(codes, code, json_true());
		await_warm_headers();
		run("echo '__global__ void newer(float *p) { *p = third(*p) + __LINE__ + %zu; }' "
		    ">> "
		    "k.cu",
		    i);
		compare_with_nvrtc("k.cu", flags);
		/* Headers that give warnings are not kept. */
		ck_assert_msg(daemon_stat("warm_uses") > warm_uses || strstr(flags, "diag-warn"),
			      "%s was not warm", flags);
		warm_uses = daemon_stat("warm_uses");
	}
	ck_assert_uint_ge(json_object_size(codes), 10);
}
END_TEST

/* NVRTC also warns about these, as an option given twice. */
START_TEST(the_assemblers_own_option_beats_a_forwarded_one)
{
	static const char *const pairs[] = { "--fmad=false -Xptxas=--fmad=true",
					     "-Xptxas=-maxrregcount=40 -maxrregcount=24" };

	daemon_start("");
	write_option_source();
	for (size_t i = 0; i < COUNT(pairs); i++) {
		assert_exit(run("plain-nvrtc k.cu theirs.cubin -arch=sm_90 %s", pairs[i]), 0);
		jitctl(0, "compile k.cu --arch sm_90 -o ours.cubin -- %s", pairs[i]);
		ck_assert_str_eq(machine_code("ours.cubin"), machine_code("theirs.cubin"));
	}
}
END_TEST

START_TEST(no_option_sticks_to_a_worker)
{
	daemon_start("--set jobs.workers=1 --set cache.warm_headers=0");
	write_option_source();

	const char *plain = compare_with_nvrtc("k.cu", "-arch=sm_90");

	for (size_t i = 0; i < COUNT(flag_sets); i++) {
		run("jitctl compile k.cu --arch sm_90 --emit ptx -- %s", flag_sets[i]);
		jitctl(0, "compile k.cu --arch sm_90 -DROUND=%zu -o k.cubin", i);
		ck_assert_msg(strcmp(machine_code("k.cubin"), plain) == 0, "%s stuck",
			      flag_sets[i]);
	}
}
END_TEST

START_TEST(the_toolkits_headers_work_cold_and_warm)
{
	static const char *const names[] = { "softmax.cu", "sort.cu", "many.cu" };

	daemon_start("");
	run("cp %s k.cu", data_path(names[_i]));
	ck_assert_ptr_nonnull(compare_with_nvrtc("k.cu", "-arch=sm_90"));
	await_warm_headers();
	run("mkdir other; (echo '// Another kernel.'; cat k.cu; echo '__global__ void more(int *p) "
	    "{ *p = 1; }') > other/new.cu");
	ck_assert_ptr_nonnull(compare_with_nvrtc("other/new.cu", "-arch=sm_90"));
	ck_assert_int_eq(daemon_stat("warm_uses"), 1);
	ck_assert_str_eq(json_text(jitctl(0, "compile k.cu --arch sm_90"), "cache"), "hit");
}
END_TEST

START_TEST(every_kind_of_output_equals_nvrtcs)
{
	static const char *const kinds[][2] = { { "ptx", "" },
						{ "ltoir", "-dlto" },
						{ "ltoir", "-dlto -gen-opt-lto" },
						{ "optixir", "-optix-ir" },
						{ "ptx", "-fdevice-syntax-only" } };

	daemon_start("");
	run("cp %s k.cu", data_path("saxpy.cu"));
	for (size_t i = 0; i < COUNT(kinds); i++) {
		assert_exit(run("plain-nvrtc k.cu theirs -arch=compute_90 -frandom-seed=1 %s",
				kinds[i][1]),
			    0);
		jitctl(0, "compile k.cu --arch sm_90 -o ours.%s -- -frandom-seed=1 %s", kinds[i][0],
		       kinds[i][1]);
		assert_same_bytes(read_file(format("ours.%s", kinds[i][0])), read_file("theirs"));
	}
	ck_assert_str_eq(
		json_text(jitctl(0, "compile k.cu --arch sm_90 --emit ltoir -- -frandom-seed=1"),
			  "cache"),
		"hit");
	ck_assert_str_eq(
		json_text(jitctl(0, "compile k.cu --arch sm_90 -- -frandom-seed=1 -dlto"), "emit"),
		"ltoir");
	assert_has(error_of(jitctl(64, "compile k.cu --arch sm_90 --emit ptx -- -dlto")),
		   "conflicts with emit=ptx");
}
END_TEST

START_TEST(a_stage_whose_input_is_unchanged_is_skipped)
{
	static const struct {
		const char *before, *arguments;
		int stages;
	} steps[] = {
		{ ":", "", 2 },
		{ ":", "--options maxrregcount=32", 1 },
		{ ":", "-- -Xptxas -O1", 1 },
		{ ":", "--emit ptx -- --pch --use-pch=/etc/passwd", 0 },
		{ "echo '// a comment' >> k.cu", "", 1 },
		{ ":", "-DUNUSED", 1 },
		{ "sed -i 's/a \\* x/a - x/' k.cu", "", 2 },
	};
	long long compiles = 0;

	daemon_start("");
	run("cp %s k.cu", data_path("saxpy.cu"));
	for (size_t i = 0; i < COUNT(steps); i++) {
		run("%s", steps[i].before);
		ck_assert_str_eq(
			json_text(jitctl(0, "compile k.cu --arch sm_90 %s", steps[i].arguments),
				  "cache"),
			steps[i].stages ? "miss" : "hit");
		ck_assert_int_eq(daemon_stat("compiles"), compiles += steps[i].stages);
	}
	daemon_stop();
	daemon_start("");
	ck_assert_str_eq(json_text(jitctl(0, "compile k.cu --arch sm_90"), "tier"), "disk");
}
END_TEST

START_TEST(inline_headers_and_name_expressions_work_through_the_library)
{
	struct jitd_header headers[] = {
		{ "factor.h", "\xEF\xBB\xBF#include <dir/base.h>\n#define FACTOR BASE\n" },
		{ "dir/base.h", "#define BASE 11" }
	};
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_request request = JITD_REQUEST_INIT;

	request.language = JITD_CUDA;
	request.emit = JITD_EMIT_PTX;
	request.source =
		"#include \"factor.h\"\n#if __has_include(\"disk.h\")\n#error on disk\n#endif\n"
		"namespace { template <class T> __global__ void scale(T *p) { *p = FACTOR; } }\n";
	request.options = "arch=sm_90";
	request.headers = headers;
	request.header_count = COUNT(headers);
	request.name_expressions = (const char *[]){ "scale<int>", "scale<char>", nullptr };
	request.no_files = 1;
	daemon_start("");
	write_file("factor.h", bytes_of("#error inline headers come first\n"));
	write_file("disk.h", bytes_of(""));
	for (int i = 0; i < 3; i++) {
		headers[1].source = i < 2 ? "#define BASE 11" : "#define BASE 22";

		struct jitd_result *result = jitd_compile(client, &request, -1);

		ck_assert_msg(jitd_result_status(result) == JITD_OK, "%s",
			      jitd_result_message(result));
		ck_assert_int_eq(jitd_result_cache(result),
				 i == 1 ? JITD_CACHE_HIT : JITD_CACHE_MISS);
		assert_has(jitd_result_output(result, nullptr), i < 2 ? ", 11;" : ", 22;");
		assert_has(jitd_result_output(result, nullptr),
			   format(".entry %s(", jitd_result_lowered_name(result, "scale<char>")));
		ck_assert_ptr_null(jitd_result_lowered_name(result, "scale<long>"));
		jitd_result_free(result);
	}
	request.no_files = 0;

	struct jitd_result *result = jitd_compile(client, &request, -1);

	assert_has(jitd_result_message(result), "#error directive: on disk");
	jitd_result_free(result);
	jitd_client_free(client);
}
END_TEST

START_TEST(internal_names_repeat_for_a_source_and_differ_between_sources)
{
	const char *names[4];

	for (int i = 0; i < 4; i++) {
		if (i != 1 && i != 2)
			daemon_start(format("--cache-dir cache-%d", i));
		write_file("big.h", bytes_of(format("//%70000s\n", "")));
		write_file("k.cu", bytes_of(format("#include \"big.h\"\nnamespace { __global__ "
						   "void k(int *p) { *p = %d; } }\n",
						   i % 2 ? 1 : i)));
		names[i] = json_text(
			json_object_get(jitctl(0, "compile k.cu --arch sm_90 --name-expression k"),
					"lowered_names"),
			"k");
		await_warm_headers();
		if (i == 2) {
			ck_assert_int_eq(daemon_stat("warm_uses"), 2);
			daemon_stop();
		}
	}
	assert_has(names[0], "_GLOBAL__N_");
	ck_assert_str_ne(names[0], names[1]);
	ck_assert_str_ne(names[1], names[2]);
	ck_assert_str_eq(names[1], names[3]);
}
END_TEST

START_TEST(results_that_depend_on_the_clock_are_right_and_not_stored)
{
	static const char *const uses[] = {
		"__TIME__[2]",
		"__DATE__[3] + 26",
		"JOIN(__TI, ME__)[5]",
		"JOIN(__D, ATE__)[6] + 26",
		"NOW[2]",
		"TEXT(__TIME__)[3]",
		"TEXT(JOIN(__TI, ME__))[3]",
		"TEXT(JOIN(N, OW))[6]",
		"(kept = TEXT(JOIN(__TIM, E__)), ':')",
	};

	daemon_start("");
	write_file("clock.h",
		   bytes_of(format("//%70000s\n#define NOW __TIME__\n#define JOIN(a, b) "
				   "a##b\n#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n"
				   "__device__ const char *kept;\n",
				   "")));
	write_file("k.cu",
		   bytes_of("#include \"clock.h\"\n__global__ void k(int *p) { *p = 1; }\n"));
	jitctl(0, "compile k.cu --arch sm_90");
	ck_assert_str_eq(json_text(jitctl(0, "compile k.cu --arch sm_90"), "cache"), "hit");
	await_warm_headers();
	for (size_t i = 0; i < 2 * COUNT(uses); i++) {
		write_file("k.cu",
			   bytes_of(format(
				   "#include \"clock.h\"\n__global__ void k(int *p) { *p = %s; }\n",
				   uses[i / 2])));
		ck_assert_str_eq(
			json_text(jitctl(0, "compile k.cu --arch sm_90 -o k.ptx"), "cache"),
			"miss");
		assert_has(read_file("k.ptx").data, ", 58;");
		ck_assert_ptr_null(strstr(read_file("k.ptx").data, "64, 96, 64"));
	}
	/* These could be pasted to a name of the clock, and are not. */
	write_file("k.cu", bytes_of("#include \"clock.h\"\n__global__ void k(int *__TI, int ME__) "
				    "{ *JOIN(__T, I) = JOIN(M, E__); }\n"));
	for (int i = 0; i < 2; i++)
		ck_assert_str_eq(json_text(jitctl(0, "compile k.cu --arch sm_90"), "cache"),
				 i ? "hit" : "miss");
}
END_TEST

START_TEST(the_requests_own_options_work)
{
	daemon_start("");
	write_file("k.cu", bytes_of("extern \"C\" __global__ void __launch_bounds__(256) k(int *p) "
				    "{ int unused; *p = __JITD_SM_COUNT__; }\n"));

	const json_t *reply = jitctl(0, "compile k.cu --options 'arch=sm_90, sm_count=77, "
					"ptx_version=82, log_level=trace'");
	const json_t *stages = json_object_get(reply, "stages");

	ck_assert_int_eq(json_int(json_array_get(json_object_get(reply, "kernels"), 0), "min_grid"),
			 77 * 8);
	assert_has(json_text(json_array_get(stages, 0), "output"), ", 77;");
	ck_assert_int_gt(json_int(json_array_get(stages, 1), "time_us"), 0);
	assert_has(json_string_value(
			   json_array_get(json_object_get(json_array_get(stages, 0), "flags"), 0)),
		   "compute_90");
	assert_has(json_text(reply, "log"), "never referenced");
	reply = jitctl(0, "compile k.cu --options 'arch=sm_90, sm_count=77, log_level=error'");
	ck_assert(!json_object_get(reply, "stages") && !*json_text(reply, "log"));
	ck_assert_str_eq(json_text(reply, "cache"), "hit");
	assert_has(error_of(jitctl(64, "compile k.cu --emit ptx --options 'arch=sm_90, sm_count=1, "
				       "ptx_version=8.2'")),
		   "and ptx_version allows only 8.2; emit a cubin");
	jitctl(0, "compile k.cu --emit ptx --options 'arch=sm_90, sm_count=1, ptx_version=99'");
}
END_TEST

START_TEST(cudarcs_fields_and_nvrtcs_flags_share_a_hash)
{
	static const char *const same[] = {
		"--options 'use_fast_math, ftz=no, include_path=a, arch=90, maxrregcount=32, "
		"define=X=1, ptxas.opt_level=2'",
		"--arch sm_90 -I a -DX=1 -- --ftz=false -use_fast_math --prec-div=false "
		"-Xptxas=-O2,-maxrregcount=32 --std=c++17",
	};
	const json_t *first =
		jitctl(0, "key --options '{\"ftz\": false, \"use_fast_math\": true, \"prec_sqrt\": "
			  "null, \"include_paths\": [\"a\"], \"arch\": \"sm_90\", "
			  "\"maxrregcount\": 32, \"name\": \"k\", \"options\": [\"-D\", \"X=1\", "
			  "\"-Xptxas\", \"-O2\"]}'");

	for (size_t i = 0; i < COUNT(same); i++)
		ck_assert(json_equal(jitctl(0, "key %s", same[i]), first));
	ck_assert(!json_equal(jitctl(0, "key -DA -UA"), jitctl(0, "key -UA -DA")));
	ck_assert(!json_equal(jitctl(0, "key -x cuda -- --fmad=false"),
			      jitctl(0, "key -x cuda -- -Xptxas=--fmad=false")));
	assert_has(error_of(jitctl(64, "key -x cuda -- -Xptxas=-optf=x")), "opens no file");
	assert_has(error_of(jitctl(64, "key -x cuda -- -Xptxas --ftz=true")),
		   "unknown option '--ftz'");
	assert_has(error_of(jitctl(64, "key -x cuda -- --time=/tmp/x")), "writes a file");
}
END_TEST

START_TEST(awkward_sources_get_the_right_result)
{
	const char *awkward = data_path("awkward");

	setenv("CUDA_VISIBLE_DEVICES", "", 1);
	daemon_start("--set jobs.memory=400M --set jobs.timeout=3s");
	run("tail -c +4 %s/bom.cu > clean.cu; echo '#include \"bom.cu\"' > header.cu; echo "
	    "'#include \"utf16.cu\"' > wide.cu; : > empty.cu; "
	    "sed 's/$/\\r/' clean.cu > 'caf\xC3\xA9 DOS.CU'; echo '#include <cstdint>' > host.cu; "
	    "echo '#include <math.h>' > c.cu",
	    awkward);

	const char *code = compare_with_nvrtc("clean.cu", "-arch=sm_90");
	const char *const same[] = { format("%s/bom.cu", awkward),
				     format("header.cu -I %s", awkward), "caf*.CU",
				     "- < clean.cu" };

	for (size_t i = 0; i < COUNT(same); i++) {
		jitctl(0, "compile --arch sm_90 -o out.cubin %s", same[i]);
		ck_assert_str_eq(machine_code("out.cubin"), code);
	}
	assert_has(
		json_text(jitctl(0, "compile %s/latin1_warning.cu --arch sm_90", awkward), "log"),
		"\xEF\xBF\xBD");
	assert_has(json_text(jitctl(1, "compile %s/utf16.cu --arch sm_90", awkward), "log"),
		   "not UTF-8");
	assert_has(error_of(jitctl(1, "compile wide.cu -I %s --arch sm_90", awkward)),
		   "utf16.cu holds NUL bytes");
	write_file("mac.h", bytes_of("// sizes\r#define TILE 32\r"));
	assert_has(error_of(jitctl(1, "compile clean.cu --arch sm_90 -- -include mac.h")),
		   "mac.h has lines that end in a lone CR");
	write_file("lines", bytes_of("{\"file\": \"clean.cu\", \"options\": \"arch=sm_90\", "
				     "\"headers\": {\"a.h\": "
				     "\"i\\u0000n\"}}"));
	assert_has(run("jitctl batch lines").err, "a.h holds NUL bytes");
	assert_has(json_text(jitctl(1, "compile empty.cu --arch sm_90"), "log"), "empty");
	assert_has(json_text(jitctl(1, "compile host.cu --arch sm_90"), "log"),
		   "Include <cuda/std/cstdint> instead");
	assert_has(json_text(jitctl(1, "compile c.cu --arch sm_90"), "log"),
		   "Include <cuda/std/cmath> instead");
	assert_has(error_of(jitctl(64, "compile clean.cu")), "name a target");
	assert_has(error_of(jitctl(75, "compile %s/memory_array.cu --arch sm_90", awkward)),
		   "jobs.");
	assert_has(error_of(jitctl(75, "compile %s/endless_unroll.cu --arch sm_90", awkward)),
		   "jobs.");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, the_table_has_every_flag_of_nvrtc_h);
	tcase_add_loop_test(tests, every_option_gives_the_code_and_log_of_nvrtc_cold_and_warm, 0,
			    2);
	tcase_add_test(tests, the_assemblers_own_option_beats_a_forwarded_one);
	tcase_add_test(tests, no_option_sticks_to_a_worker);
	tcase_add_loop_test(tests, the_toolkits_headers_work_cold_and_warm, 0, 3);
	tcase_add_test(tests, every_kind_of_output_equals_nvrtcs);
	tcase_add_test(tests, a_stage_whose_input_is_unchanged_is_skipped);
	tcase_add_test(tests, inline_headers_and_name_expressions_work_through_the_library);
	tcase_add_test(tests, internal_names_repeat_for_a_source_and_differ_between_sources);
	tcase_add_test(tests, results_that_depend_on_the_clock_are_right_and_not_stored);
	tcase_add_test(tests, the_requests_own_options_work);
	tcase_add_test(tests, cudarcs_fields_and_nvrtcs_flags_share_a_hash);
	tcase_add_test(tests, awkward_sources_get_the_right_result);
	return nullptr;
}
