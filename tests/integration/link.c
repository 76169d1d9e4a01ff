/* Links, fatbins and the driver's option names, against NVIDIA's own tools. */
#include <stdlib.h>

#include "jitd.h"
#include "protocol/options/option.h"
#include "tests/support/test.h"

static void write_sources(void)
{
	write_file("main.cu",
		   bytes_of("extern __device__ float part(float);\n__device__ int spare;\n"
			    "extern \"C\" __global__ void run(float *p) { *p = part(*p) * p[1] + "
			    "sqrtf(p[2]); }\n"
			    "extern \"C\" __global__ void other(float *p) { *p = 1; }\n"));
	write_file("part.cu", bytes_of("__device__ float part(float x) { return 3 / x; }\n"));
}

START_TEST(every_kind_of_input_links_as_with_nvlink)
{
	static const char *const parts[] = { "part.cu",     "part.ptx", "part.cubin",
					     "part.fatbin", "part.o",   "libpart.a" };

	daemon_start("");
	write_sources();
	assert_exit(run("for f in main part; do plain-nvrtc $f.cu $f.cubin -arch=sm_90 -rdc=true; "
			"done && plain-nvrtc part.cu part.ptx -arch=compute_90 -rdc=true && "
			"nvcc -arch=sm_90 -rdc=true -fatbin part.cu && nvcc -arch=sm_90 -dc "
			"part.cu && ar rc libpart.a part.o && "
			"nvlink -arch=sm_90 main.cubin part.cubin -o theirs.cubin"),
		    0);
	for (size_t i = 0; i < COUNT(parts); i++) {
		const json_t *reply =
			jitctl(0, "link main.cu %s --arch sm_90 -o ours.cubin", parts[i]);

		ck_assert_str_eq(machine_code("ours.cubin"), machine_code("theirs.cubin"));
		ck_assert_uint_eq(json_array_size(json_object_get(reply, "kernels")), 2);
		ck_assert_int_gt(
			json_int(json_array_get(json_object_get(reply, "kernels"), 0), "registers"),
			0);
		ck_assert_str_eq(json_text(reply, "log"), "");
	}
}
END_TEST

START_TEST(link_options_give_the_code_of_nvjitlink)
{
	/* What jitd is given, and what that means to NVRTC and to nvJitLink. */
	static const char *const cases[][3] = {
		{ "", "", "" },
		{ "-- -ftz=1", "-ftz=true", "-ftz=1" },
		{ "--options PrecDiv=0", "-prec-div=false", "-prec-div=0" },
		{ "--options CU_JIT_PREC_SQRT=no", "-prec-sqrt=false", "-prec-sqrt=0" },
		{ "--options Fma=false", "-fmad=false", "-fma=0" },
		{ "--options ReferencedKernelNames=run,ReferencedKernelCount=1", "",
		  "-kernels-used=run" },
		{ "-- -variables-used=spare -optimize-unused-variables", "",
		  "-variables-used=spare -optimize-unused-variables" },
		{ "-- -O0", "", "-O0" },
		{ "-- -g", "-G", "-g" },
		{ "-- -lineinfo -time -verbose -no-cache", "-lineinfo", "-lineinfo" },
		{ "--options MaxRegisters=24", "", "-maxrregcount=24" },
		{ "-- -Xptxas=-dlcm=cg", "", "-Xptxas=-dlcm=cg" },
		{ "-- -split-compile=2 -jump-table-density=50", "-jtd=50",
		  "-split-compile=2 -jump-table-density=50" },
		{ "-- -split-compile-extended=2", "", "-split-compile-extended=2" },
		{ "-- -device-stack-protector", "-device-stack-protector=true",
		  "-Xptxas=-device-stack-protector=true" },
	};
	json_t *codes = keep_json(json_object());

	daemon_start("");
	write_sources();
	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_exit(run("plain-link theirs.cubin '-arch=sm_90 -dlto %s' '-arch=sm_90 -lto "
				"%s' main.cu part.cu",
				cases[i][1], cases[i][2]),
			    0);
		jitctl(0, "link main.cu part.cu --lto --arch sm_90 -o ours.cubin %s", cases[i][0]);
		ck_assert_msg(strcmp(machine_code("ours.cubin"), machine_code("theirs.cubin")) == 0,
			      "other code with %s", cases[i][0]);
		json_object_set_new(codes, machine_code("ours.cubin"), json_true());
	}
	ck_assert_uint_ge(json_object_size(codes), 8);
	jitctl(0, "link main.cu part.cu --lto --arch sm_90 -o ours.ptx");
	assert_has(read_file("ours.ptx").data, ".entry run(");
	assert_has(error_of(jitctl(64, "link main.cu part.cu --lto --arch sm_90 -o ours.ptx "
				       "--options ptx_version=80")),
		   "ptx_version");
}
END_TEST

START_TEST(editing_one_source_of_ten_recompiles_one)
{
	daemon_start("");
	run("for i in 0 1 2 3 4 5 6 7 8 9; do echo \"#include \\\"$i.h\\\"\" > $i.cu; echo "
	    "\"__global__ void k$i(int *p) { *p = $i; }\" > $i.h; done");
	jitctl(0, "link ?.cu --arch sm_90");
	ck_assert_int_eq(daemon_stat("compiles"), 21);
	ck_assert_str_eq(
		json_text(jitctl(0, "link ?.cu --arch sm_90 -o out --depfile deps"), "cache"),
		"hit");
	assert_has(read_file("deps").data, "8.cu 9.cu \\\n  0.h \\\n  1.h");
	run("sed -i 's/= 4/= 44/' 4.h");
	ck_assert_uint_eq(
		json_array_size(json_object_get(jitctl(0, "link ?.cu --arch sm_90"), "kernels")),
		10);
	ck_assert_int_eq(daemon_stat("compiles"), 24);
	ck_assert_str_eq(json_text(jitctl(0, "compile 7.cu --arch sm_90 -- -rdc=true"), "cache"),
			 "hit");
}
END_TEST

START_TEST(an_idle_linker_goes_and_comes_back)
{
	const char *count = format("cat /proc/%d/task/*/children | wc -w",
				   daemon_start("--set jobs.idle=100ms"));

	write_sources();
	for (int i = 0; i < 3; i++) {
		ck_assert_str_eq(
			json_text(jitctl(0, "link main.cu part.cu --arch sm_90 --load never %s",
					 i < 2 ? "" : "--lto"),
				  "cache"),
			i == 1 ? "hit" : "miss");
		EVENTUALLY(strcmp(run("%s", count).out, "2\n") == 0);
	}
}
END_TEST

START_TEST(the_library_links_inputs_with_their_own_headers)
{
	const struct jitd_header header = { "value.h", "#define VALUE (BASE + 1)" };
	struct jitd_request inputs[2] = { JITD_REQUEST_INIT, JITD_REQUEST_INIT };
	struct jitd_request request = JITD_REQUEST_INIT;
	struct jitd_client *client = jitd_client_new(nullptr);

	daemon_start("");
	inputs[0].language = inputs[1].language = JITD_CUDA;
	inputs[0].source = format("//%20000s\nextern __device__ int value(); template <class T> "
				  "__global__ void k(T *p) { *p = value(); }",
				  "");
	inputs[0].name_expressions = (const char *[]){ "k<int>", nullptr };
	inputs[1].source = "#include <value.h>\n__device__ int value() { return VALUE; }";
	inputs[1].options = "-DBASE=76";
	inputs[1].headers = &header;
	inputs[1].header_count = 1;
	request.inputs = inputs;
	request.input_count = 2;
	request.options = "arch=sm_90, Lto";
	request.emit = JITD_EMIT_PTX;
	for (int i = 0; i < 4; i++) {
		struct jitd_result *result = jitd_compile(client, &request, -1);

		ck_assert_msg(jitd_result_status(result) == JITD_OK, "%s",
			      jitd_result_message(result));
		ck_assert_int_eq(jitd_result_cache(result), i ? JITD_CACHE_HIT : JITD_CACHE_MISS);
		assert_has(jitd_result_output(result, nullptr),
			   jitd_result_lowered_name(result, "k<int>"));
		assert_has(jitd_result_output(result, nullptr), ", 77;");
		jitd_result_free(result);
	}
	jitd_client_free(client);
}
END_TEST

START_TEST(a_bad_link_names_the_input_and_the_cause)
{
	static const struct {
		const char *arguments;
		int status;
		const char *cause;
	} cases[] = {
		{ "main.cu", 1, "Undefined reference to '_Z4partf' in 'main.cu'" },
		{ "main.cu --lto", 1, "Unresolved extern function '_Z4partf'" },
		{ "main.cu part.cu part.cubin", 1, "Multiple definition of '_Z4partf'" },
		{ "main.cu cut.cubin", 1, "cut.cubin is a truncated or damaged cubin" },
		{ "main.cu cut.fatbin", 1, "cut.fatbin is a truncated or damaged fatbin" },
		{ "main.cu cut.o", 1, "cut.o is a truncated or damaged object" },
		{ "whole.cubin", 1, "whole.cubin is not relocatable" },
		{ "whole.fatbin", 1, "whole.fatbin is not relocatable" },
		{ "whole.o", 1, "whole.o is not relocatable" },
		{ "main.cu old.cubin", 1, "old.cubin is damaged, or has no code for this target" },
		{ "main.cu part.ltoir", 1, "part.ltoir is LTO-IR, which needs option lto" },
		{ "main.cu broken.cu", 1, "broken.cu(1): error" },
		{ "main.cu absent.cu", 66, "absent.cu" },
		{ "main.cu -- -O2", 64, "only 0 or 3" },
		{ "main.cu --emit ptx", 64, "only with option lto" },
		{ "main.cu --arch sm_80,sm_90", 64, "several targets need emit=fatbin" },
		{ "main.cu --arch sm_52", 64, "sm_52 is not one that CUDA 13" },
	};

	daemon_start("");
	write_sources();
	assert_exit(run("cp %s whole.cu && for k in cubin fatbin c; do nvcc -arch=sm_90 -$k "
			"whole.cu || exit; done && head -c 900 whole.fatbin > cut.fatbin && "
			"head -c 3000 whole.o > cut.o && plain-nvrtc part.cu part.cubin "
			"-arch=sm_90 -dc && head -c 1700 part.cubin > cut.cubin && "
			"plain-nvrtc part.cu old.cubin -arch=sm_80 -dc && plain-nvrtc part.cu "
			"part.ltoir -arch=sm_90 -dlto && echo oops > broken.cu",
			data_path("saxpy.cu")),
		    0);
	for (size_t i = 0; i < COUNT(cases); i++) {
		const struct ran ran = run("jitctl link --arch sm_90 %s", cases[i].arguments);

		assert_has(ran.err, cases[i].cause);
		assert_exit(ran, cases[i].status);
	}
	for (size_t size = 20; size < read_file("part.cubin").size; size += 97)
		assert_has(run("head -c %zu part.cubin > cut.cubin; jitctl link --arch sm_90 "
			       "main.cu cut.cubin",
			       size)
				   .err,
			   "cut.cubin is a truncated");
	ck_assert_int_eq(daemon_stat("crashes"), 0);
	jitctl(0, "link --arch sm_90 main.cu part.cubin");
}
END_TEST

START_TEST(a_fatbin_holds_each_targets_own_cubin)
{
	static const char *const targets[] = { "sm_80", "sm_90a", "sm_100f", "sm_120" };

	daemon_start("");
	run("cp %s k.cu", data_path("features.cu"));
	jitctl(0, "compile k.cu --arch sm_80");

	const json_t *reply = jitctl(
		0, "compile k.cu --arch 8.0,sm_90a,100f,sm_120,sm_80 --fallback-ptx -o k.fatbin");

	ck_assert_str_eq(json_text(json_array_get(json_object_get(reply, "targets"), 0), "cache"),
			 "hit");
	ck_assert_int_eq(daemon_stat("compiles"), 2 * COUNT(targets) + 1);
	ck_assert_str_eq(run("cuobjdump -lelf k.fatbin | wc -l").out, "4\n");
	assert_has(run("cuobjdump -ptx k.fatbin").out, ".target sm_120\n");
	for (size_t i = 0; i < COUNT(targets); i++) {
		assert_exit(run("rm -rf x; mkdir x; cd x; cuobjdump -xelf all ../k.fatbin && mv "
				"k.%zu.*.cubin ../ours.cubin && plain-nvrtc ../k.cu "
				"../theirs.cubin -arch=%s",
				i + 1, targets[i]),
			    0);
		ck_assert_str_eq(machine_code("ours.cubin"), machine_code("theirs.cubin"));
	}
	assert_exit(run("jitctl compile k.cu --arch 80,90a,100f,120 --fallback-ptx --emit fatbin "
			"--c-array kernels -o k.c | grep hit && "
			"echo '#include \"k.c\"\n#include <stdio.h>\nint main(void) { return "
			"!fwrite(kernels, kernels_size, 1, stdout); }' > main.c && "
			"cc -Wall -Werror main.c && ./a.out | cmp - k.fatbin && c++ -Wall -Werror "
			"-x c++ main.c && ./a.out | cmp - k.fatbin"),
		    0);
	jitctl(0, "compile %s --arch sm_80,sm_90 --fallback-ptx -o p.fatbin",
	       data_path("saxpy.ptx"));
	assert_has(run("cuobjdump -ptx p.fatbin").out, ".target sm_75");
	assert_has(error_of(jitctl(64, "compile k.cu --arch sm_80,sm_70 --emit fatbin")),
		   "sm_70 is not one");
	assert_has(error_of(jitctl(64, "compile k.cu --arch sm_80 --emit fatbin --fallback-ptx "
				       "--options ptx_version=82")),
		   "ptx_version");
	assert_has(json_text(jitctl(1, "compile %s --arch sm_90,sm_75 --emit fatbin",
				    data_path("features.ptx")),
			     "log"),
		   "cannot be compiled for sm_75");
}
END_TEST

START_TEST(the_fallback_strategy_chooses_within_a_fatbin)
{
	daemon_start("");
	assert_exit(
		run("cp %s k.cu && nvcc -fatbin --compress-mode=%s -gencode "
		    "arch=compute_80,code=sm_80 -gencode arch=compute_80,code=compute_80 "
		    "-gencode arch=compute_100a,code=compute_100a k.cu && nvcc -arch=sm_80 -cubin "
		    "k.cu -o 80.cubin && nvcc -arch=sm_80 -ptx k.cu && "
		    "ptxas -arch sm_86 k.ptx -o 86.cubin && ptxas -arch sm_120 k.ptx -o 120.cubin",
		    data_path("saxpy.cu"),
		    _i == 0   ? "none"
		    : _i == 1 ? "speed"
			      : "size"),
		0);

	static const char *const cases[][2] = {
		{ "Target=80", "80" },
		{ "Target=86", "86" },
		{ "Target=86, Fallback=PreferCompatibleBinary", "80" },
		{ "Target=86, FallbackStrategy=CU_PREFER_PTX", "86" },
		{ "Target=120, Fallback=1", "120" }
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		jitctl(0, "compile k.fatbin --options '%s' -o out.cubin", cases[i][0]);
		ck_assert_str_eq(machine_code("out.cubin"),
				 machine_code(format("%s.cubin", cases[i][1])));
	}
	assert_has(json_text(jitctl(1, "compile k.fatbin --arch sm_75"), "log"),
		   "no code for sm_75");
}
END_TEST

START_TEST(the_tables_follow_the_headers)
{
	struct bytes names = bytes_of(
		run("sed -n '/^typedef enum CUjit_option_enum/,/} CUjit_option;/p' " NVRTC_HEADERS
		    "/cuda.h | grep -oP '^ +CU_JIT_\\K\\w+' | tr A-Z a-z")
			.out);
	struct bytes flags =
		bytes_of(run("sed -n '/defgroup options/,/ingroup linking/p' " NVRTC_HEADERS
			     "/nvJitLink.h | grep -oP '^ \\* - \\\\c \\K-[-A-Za-z]+'")
				 .out);
	size_t count = 0;

	for (struct bytes name; count <= 34 && bytes_split(&names, '\n', &name); count++)
		ck_assert(bytes_are(name, driver_family.options[count].name));
	ck_assert_uint_eq(count, 35);
	daemon_start("");
	write_sources();
	for (struct bytes flag; bytes_split(&flags, '\n', &flag); count++)
		ck_assert_ptr_null(strstr(run("jitctl link main.cu -- %.*s", BYTES_ARGS(flag)).err,
					  "unknown option"));
	ck_assert_uint_ge(count, 35 + 20);
}
END_TEST

START_TEST(the_drivers_names_share_entries_with_the_assemblers)
{
	static const char *const pairs[][2] = {
		{ "CU_JIT_MAX_REGISTERS=32, Target=Compute90", "maxrregcount=32" },
		{ "ThreadsPerBlock=700, arch=90", "maxrregcount=80" },
		{ "ThreadsPerBlock=1024, MaxRegisters=24, arch=90", "maxrregcount=24" },
		{ "OptimizationLevel=4, WallTime, InfoLogBufferSizeBytes=100, ErrorLogBuffer, "
		  "CacheMode=none, arch=90",
		  "" },
		{ "OptLevel=O1, target=CU_TARGET_COMPUTE_90", "opt_level=1" },
		{ "GenenerateDebugInfo, LogVerbose, Target=90", "device_debug" },
		{ "GenerateLineInfo=1, CacheMode=CU_JIT_CACHE_OPTION_CG, Target=90",
		  "generate_line_info, def_load_cache=cg" },
		{ "PositionIndependentCode=0, SplitCompile=2, Target=90",
		  "position_independent_code=no, split_compile=2" },
		{ "MinCtaPerSm=8, MaxThreadsPerBlock=256, OverrideDirectiveValues, Target=90",
		  "minnctapersm=8, maxntid=256, override_directive_values" },
	};
	const char *features = data_path("features.ptx");

	daemon_start("");
	for (size_t i = 0; i < COUNT(pairs); i++) {
		jitctl(0, "compile %s --arch sm_90 --options '%s'", features, pairs[i][1]);
		ck_assert_msg(strcmp(json_text(jitctl(0, "compile %s --options '%s'", features,
						      pairs[i][0]),
					       "cache"),
				     "hit") == 0,
			      "%s", pairs[i][0]);
	}

	const json_t *reply =
		jitctl(0,
		       "compile %s --arch sm_90 --options '{\"ThreadsPerBlock\": 700, "
		       "\"WallTime\": true, \"NewSm3xOpt\": 1, \"FastCompile\": 1, \"Lto\": 1}'",
		       features);

	ck_assert_int_eq(json_int(reply, "threads_per_block"), 704);
	ck_assert(json_is_number(json_object_get(reply, "wall_time_ms")));
	assert_has(json_text(reply, "log"),
		   "fast_compile has no effect\njitd note: option lto has no effect outside a "
		   "link\njitd note: option new_sm3x_opt");
	assert_has(
		error_of(jitctl(64, "compile %s --options Target=90,ThreadsPerBlock=64", features)),
		"target and threads_per_block conflict");
	assert_has(error_of(jitctl(64, "key --options Target=90,DetermineTargetFromContext")),
		   "conflict");
	assert_has(error_of(jitctl(64, "compile %s --options Target=Compute72", features)),
		   "sm_72 is not one that CUDA 13");
	assert_has(error_of(jitctl(64, "compile %s --options GlobalSymbolCount=1", features)),
		   "jitd_cuda.h");
	assert_has(error_of(jitctl(64, "compile %s --options NumOptions", features)),
		   "only counts");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, every_kind_of_input_links_as_with_nvlink);
	tcase_add_test(tests, link_options_give_the_code_of_nvjitlink);
	tcase_add_test(tests, editing_one_source_of_ten_recompiles_one);
	tcase_add_test(tests, an_idle_linker_goes_and_comes_back);
	tcase_add_test(tests, the_library_links_inputs_with_their_own_headers);
	tcase_add_test(tests, a_bad_link_names_the_input_and_the_cause);
	tcase_add_test(tests, a_fatbin_holds_each_targets_own_cubin);
	tcase_add_loop_test(tests, the_fallback_strategy_chooses_within_a_fatbin, 0, 3);
	tcase_add_test(tests, the_tables_follow_the_headers);
	tcase_add_test(tests, the_drivers_names_share_entries_with_the_assemblers);
	return nullptr;
}
