/* jitctl build-tvm, on a small CMake project. */
#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/io.h"
#include "tests/support/test.h"

static const char project[] =
	"cmake_minimum_required(VERSION 4.4)\nproject(small C)\n"
	"option(USE_RPC \"\" OFF)\n"
	"file(GLOB sources *.c)\nadd_executable(tell ${sources})\n"
	"target_include_directories(tell PRIVATE $ENV{OUTSIDE}/first $ENV{OUTSIDE}/second)\n"
	"target_compile_definitions(tell PRIVATE CUDA=\"${USE_CUDA}\")\n"
	"add_library(runtime SHARED EXCLUDE_FROM_ALL runtime/r.c)\n"
	"set_target_properties(runtime PROPERTIES VERSION 1.2)\n"
	"install(TARGETS tell runtime OPTIONAL)\n"
	"if(USE_RPC)\n  install(FILES main.c DESTINATION rpc PERMISSIONS OWNER_READ "
	"GROUP_EXECUTE)\nendif()\n"
	"include(more.cmake OPTIONAL)\n";

static void put(const char *path, const char *text)
{
	write_file(path, bytes_of(text));
	/* A file from the clock's last tick may yet change unseen. */
	sleep_ms(20);
}

static void begin(void)
{
	run("mkdir -p 'my tree/runtime' outside/first outside/second");
	setenv("OUTSIDE", format("%s/outside", getenv("HOME")), 1);
	put("my tree/main.c", "#include <stdio.h>\n#include <dep.h>\nint main(void) { return "
			      "printf(\"%s %d\", CUDA, DEP) < 0; }\n");
	put("my tree/runtime/r.c", "int r(void) { return 1; }\n");
	put("outside/second/dep.h", "#define DEP 1\n");
	put("my tree/CMakeLists.txt", project);
	daemon_start("");
}

/* Returns the use of the cache, and what the installed program prints. */
static const char *build(const char *arguments)
{
	const struct ran ran = run("jitctl build-tvm 'my tree' -o out --json %s", arguments);

	assert_exit(ran, 0);
	ck_assert_msg(!strstr(ran.err, "not cached"), "%s", ran.err);
	return format("%s %s", json_text(parse(ran.out), "cache"), run("out/bin/tell").out);
}

static const char *listing(const char *folder)
{
	return run("cd %s && find . -mindepth 1 ! -name .jitd-installed -printf '%%p %%M %%l\\n' | "
		   "sort",
		   folder)
		.out;
}

START_TEST(every_setting_reaches_cmake_under_its_real_name)
{
	static const char *const kinds[][3] = {
		{ "/a b", "/a b",
		  "use_cuda use_opencl use_vulkan use_metal use_rocm use_llvm use_mkl use_mkldnn "
		  "use_tensorrt_runtime rocm_path use_tensorflow_path "
		  "use_arm_compute_lib_graph_runtime:USE_ARM_COMPUTE_LIB_GRAPH_EXECUTOR "
		  "use_heaxgon_dsk:USE_HEXAGON_SDK" },
		{ "static", "static", "use_blas use_rust_ext" },
		{ "true", "gnu", "use_openmp" },
		{ "SIM", "sim", "use_hexagon_device" },
		{ "yes", "ON",
		  "use_rpc use_threads use_stackvm_runtime use_graph_runtime:USE_GRAPH_EXECUTOR "
		  "use_graph_runtime_debug:USE_PROFILER use_relay_debug use_rtti "
		  "use_mscv_mt:USE_MSVC_MT use_micro use_install_dev:INSTALL_DEV "
		  "hide_private_symbols use_fallback_stl_map use_ethosn "
		  "use_index_default_i64:INDEX_DEFAULT_I64" },
		{ "0", "OFF",
		  "use_tf_tvmdsoop use_byodt_posit use_dnnl_codegen use_cudnn use_cublas "
		  "use_thrust use_miopen use_rocblas use_sort use_nnpack use_random "
		  "use_micro_standalone_runtime use_cpp_rpc use_tflite use_coreml use_target_onnx "
		  "use_arm_compute_lib use_tensorrt_codegen use_vitis_ai build_static_runtime" },
	};
	const char *given = "", *script = "", *expected = "";
	size_t count = 0;

	for (size_t i = 0; i < COUNT(kinds); i++) {
		for (struct bytes rest = bytes_of(kinds[i][2]), real, name;
		     bytes_split(&rest, ' ', &real) && bytes_split(&real, ':', &name); count++) {
			char *variable =
				(char *)format("%.*s", BYTES_ARGS(real.size ? real : name));

			for (char *at = variable; *at; at++)
				*at = (char)toupper(*at);
			given = format("%s%.*s=%s,", given, BYTES_ARGS(name), kinds[i][0]);
			script = format("%s%s=${%s}\n", script, variable, variable);
			expected = format("%s%s=%s\n", expected, variable, kinds[i][1]);
		}
	}
	ck_assert_uint_eq(count, 51);
	ck_assert_uint_eq(json_array_size(json_object_get(jitctl(0, "options tvm"), "options")),
			  51);
	begin();
	put("my tree/more.cmake",
	    format("file(WRITE ${CMAKE_BINARY_DIR}/seen \"%s\")\ninstall(FILES "
		   "${CMAKE_BINARY_DIR}/seen DESTINATION .)\n",
		   script));
	ck_assert_uint_eq(
		json_array_size(json_object_get(
			jitctl(0, "build-tvm 'my tree' -o out --options '%s'", given), "unread")),
		0);
	ck_assert_str_eq(read_file("out/seen").data, expected);
}
END_TEST

START_TEST(spellings_agree_and_bad_values_are_named)
{
	static const char *const spellings[] = {
		"--options 'use_rpc=no, use_cuda, use_openmp=on'",
		"--options '{\"use_openmp\": \"gnu\", \"USE_CUDA\": true, \"use_rpc\": false}'",
		"--use-cuda on --use-rpc=off --use-openmp",
		"-DUSE_CUDA=ON -D USE_RPC:BOOL=OFF --options '-DUSE_OPENMP=gnu'"
	};

	for (size_t i = 0; i < COUNT(spellings); i++) {
		ck_assert_str_eq(
			run("jitctl build-tvm --print-cmake %s '-DZ=a b' -DA=1", spellings[i]).out,
			"-DUSE_CUDA=ON\n-DUSE_OPENMP=gnu\n-DUSE_RPC=OFF\n-DA=1\n-DCMAKE_BUILD_TYPE="
			"Release\n'-DZ=a b'\n");
		assert_has(run("jitctl key %s", spellings[i]).out,
			   "{\"use_cuda\":true,\"use_openmp\":\"gnu\",\"use_rpc\":false}");
		ck_assert_str_eq(run("jitctl key %s", spellings[i]).out,
				 run("jitctl key -x tvm %s", spellings[0]).out);
	}
	assert_has(error_of(jitctl(64, "build-tvm . -o out --use-rpc maybe")),
		   "use_rpc takes true or false");
	assert_has(error_of(jitctl(64, "build-tvm . -o out -DUSE_OPENMP=llvm")),
		   "use_openmp takes true, false, gnu, intel");
	assert_has(error_of(jitctl(64, "build-tvm . -o out --use-cudda on")), "use-cudda");
	assert_has(error_of(jitctl(66, "build-tvm . -o out")), "CMakeLists.txt");
	assert_has(error_of(jitctl(64, "key -x ptx --options use_cuda=on")), "unknown option");
}
END_TEST

START_TEST(whatever_the_build_used_is_in_the_key)
{
	begin();
	ck_assert_str_eq(build("--use-cuda on"), "miss ON 1");
	ck_assert_str_eq(build("-DUSE_CUDA=1"), "hit ON 1");
	ck_assert_str_eq(build("--use-cuda off"), "miss OFF 1");
	assert_has(run("jitctl explain").out, "option USE_CUDA: was ON, now OFF");
	put("outside/second/dep.h", "#define DEP 2\n");
	ck_assert_str_eq(build("--use-cuda on"), "miss ON 2");
	put("outside/first/dep.h", "#define DEP 3\n");
	ck_assert_str_eq(build("--use-cuda on"), "miss ON 3");
	run("sed -i 's/DEP)/DEP + 1)/' my*/main.c; sleep 0.02");
	ck_assert_str_eq(build("--use-cuda on"), "miss ON 4");
	put("my tree/new.c", "#include <stdio.h>\n__attribute__((destructor)) static void f(void) "
			     "{ printf(\"!\"); }\n");
	ck_assert_str_eq(build("--use-cuda on"), "miss ON 4!");
	assert_has(
		run("cp -a 'my tree' moved; jitctl build-tvm moved -o elsewhere --use-cuda on").out,
		"(hit)");
	setenv("CC", format("%s/cc", getenv("HOME")), 1);
	for (int i = 1; i <= 2; i++) {
		put("cc", format("#!/bin/sh\nexec gcc \"$@\" -UCUDA '-DCUDA=\"cc%d\"' -w\n", i));
		run("chmod +x cc; sleep 0.02");
		ck_assert_str_eq(build("--use-cuda on"), format("miss cc%d 4!", i));
	}

	/* Python's use of its environment does not show. */
	put("my tree/more.cmake",
	    "execute_process(COMMAND /usr/bin/python3 -c \"import os; print(os.environ.get('MORE', "
	    "0), end='')\" OUTPUT_VARIABLE more)\n"
	    "file(WRITE ${CMAKE_BINARY_DIR}/more \"${more} "
	    "${CMAKE_INSTALL_PREFIX}\")\ninstall(FILES ${CMAKE_BINARY_DIR}/more DESTINATION .)\n");
	assert_has(build(""), "miss");
	assert_has(build(""), "hit");
	setenv("MORE", "7", 1);
	assert_has(build("-o other"), "miss");
	assert_has(build(""), "miss");
	ck_assert_str_eq(read_file("out/more").data, format("7 %s/out", getenv("HOME")));
}
END_TEST

/* The linker lists /etc/ld.so.conf.d with glob() when a library needs another. */
START_TEST(a_cxx_build_is_cached_and_a_glob_is_followed)
{
	begin();
	put("count.c", "#include <glob.h>\n#include <stdio.h>\nint main(int, char **argv) { glob_t "
		       "g = {}; glob(argv[1], 0, 0, &g); printf(\"%zu\", g.gl_pathc); }\n");
	assert_exit(run("cc count.c -o outside/count"), 0);
	put("my tree/more.cc", "#include <string>\nstd::string name = \"a name that is too long "
			       "for the string itself\";\n");
	put("my tree/more.cmake",
	    "enable_language(CXX)\ntarget_sources(tell PRIVATE more.cc)\n"
	    "execute_process(COMMAND $ENV{OUTSIDE}/count $ENV{OUTSIDE}/*/*.txt OUTPUT_VARIABLE "
	    "USE_CUDA)\nset_property(TARGET tell PROPERTY COMPILE_DEFINITIONS "
	    "CUDA=\"${USE_CUDA}\")\n");
	ck_assert_str_eq(build(""), "miss 0 1");
	ck_assert_str_eq(build(""), "hit 0 1");
	put("outside/first/a.txt", "");
	ck_assert_str_eq(build(""), "miss 1 1");
	run("mkdir outside/third");
	put("outside/third/b.txt", "");
	ck_assert_str_eq(build(""), "miss 2 1");
	ck_assert_str_eq(build(""), "hit 2 1");
}
END_TEST

/* As libtool runs it for the libbacktrace in TVM. */
START_TEST(ldconfig_is_allowed_only_on_a_folder_of_the_build)
{
	static const char script[] = "execute_process(COMMAND sh -c \"PATH=$PATH:/sbin ldconfig -n "
				     "%s\" COMMAND_ERROR_IS_FATAL ANY)\n";

	begin();
	put("my tree/more.cmake", format(script, "${CMAKE_BINARY_DIR}"));
	ck_assert_str_eq(build(""), "miss  1");
	ck_assert_str_eq(build(""), "hit  1");
	put("my tree/more.cmake", format(script, "$ENV{OUTSIDE}"));
	assert_has(run("jitctl build-tvm my* -o out").err, "statically linked");
}
END_TEST

START_TEST(the_tree_comes_back_whole_and_replaces_only_the_last)
{
	begin();
	assert_exit(run("cmake -S my* -B plain -DUSE_RPC=ON && cmake --build plain --target "
			"runtime && cmake --install plain --prefix $PWD/theirs"),
		    0);

	const struct ran both = run("for out in a b; do jitctl build-tvm my* -o $out --target "
				    "runtime --use-rpc --use-sort -DOTHER=1 & done; wait");

	ck_assert_int_eq(daemon_stat("compiles"), 1);
	assert_has(both.err, "does not read \"OTHER\",\"USE_SORT\"");
	assert_has(
		run("jitctl build-tvm my* -o out --target runtime --use-rpc --use-sort -DOTHER=1")
			.err,
		"USE_SORT");
	assert_has(listing("out"), "libruntime.so lrwxrwxrwx libruntime.so.1.2");
	ck_assert_str_eq(listing("out"), listing("theirs"));
	assert_exit(run("diff -r a b && diff -r a out"), 0);
	put("out/lib/mine", "kept");
	ck_assert_str_eq(build(""), "miss  1");
	ck_assert_str_eq(run("cd out; echo */*").out, "bin/tell lib/mine\n");

	put("my tree/more.cmake",
	    "install(DIRECTORY runtime DESTINATION . USE_SOURCE_PERMISSIONS)\n");
	build("");
	run("chmod 755 my*/runtime/r.c; sleep 0.02");
	build("");
	assert_has(listing("out"), "r.c -rwxr-xr-x");

	run("mkdir linked trap; ln -s ../trap linked/bin");
	assert_has(error_of(jitctl(73, "build-tvm my* -o linked")), "linked/bin");
	ck_assert_str_eq(run("ls -A trap linked").out, "linked:\nbin\n\ntrap:\n");
	put("my tree/more.cmake", "install(FILES main.c DESTINATION $ENV{OUTSIDE})\n");
	assert_has(error_of(jitctl(64, "build-tvm my* -o out")),
		   "outside/main.c, which is outside OUT");
	assert_exit(run("test -e outside/main.c"), 1);
}
END_TEST

START_TEST(a_failed_or_interrupted_build_changes_nothing)
{
	begin();
	setenv("TMPDIR", format("%s/tmp", getenv("HOME")), 1);
	run("mkdir tmp");
	build("");

	const char *before = listing("out");
	const size_t entries = json_array_size(json_object_get(jitctl(0, "list"), "entries"));

	put("my tree/more.cmake", "add_custom_target(slow ALL COMMAND sh -c \"touch "
				  "$ENV{OUTSIDE}/started && exec sleep 60\")\n");
	run("setsid env --default-signal=INT jitctl build-tvm my* -o out >/dev/null 2>&1 & echo $! "
	    ">pid");
	EVENTUALLY(run("test -e outside/started").status == 0);
	kill(-(pid_t)strtol(read_file("pid").data, nullptr, 10), SIGINT);
	EVENTUALLY(daemon_stat("running") == 0 && !*run("ls tmp").out);
	put("my tree/more.cmake", "");
	put("my tree/main.c", "oops");

	const struct ran failed = run("jitctl build-tvm my* -o out || jitctl build-tvm my* -o new");

	assert_exit(failed, 1);
	assert_has(failed.err, "main.c:1");
	ck_assert_str_eq(listing("out"), before);
	assert_exit(run("test -e new"), 1);
	ck_assert_uint_eq(json_array_size(json_object_get(jitctl(0, "list"), "entries")), entries);
}
END_TEST

/* As when the compilers of an interrupted build end later than CMake does. */
START_TEST(a_scratch_folder_goes_although_files_still_come_and_go_in_it)
{
	run("mkdir -m 1777 shared");
	for (int round = 0; round < 20; round++) {
		assert_exit(run("mkdir shared/scratch && cd shared/scratch && touch $(seq 200)"),
			    0);

		const pid_t tool = fork();

		for (int i = 200; !tool && i; i--) {
			unlink(format("shared/scratch/%d", i));
			close(creat(format("shared/scratch/new%d", i), 0600));
		}
		if (!tool)
			_exit(0);
		io_remove_tree("shared/scratch");
		waitpid(tool, nullptr, 0);
		ck_assert_str_eq(run("ls shared; stat -c %%a shared").out, "1777\n");
	}
}
END_TEST

START_TEST(a_part_of_a_path_in_the_output_ties_a_build_to_that_path)
{
	static const char *const scripts[] = {
		"GET_FILENAME_COMPONENT (\n part ${CMAKE_CURRENT_SOURCE_DIR} NAME)\nset(DEP "
		"\"\\\"${part}\\\"\")",
		"string(REGEX REPLACE .*/ \"\" part ${CMAKE_INSTALL_PREFIX})\nset(DEP "
		"\"\\\"${part}\\\"\")",
		"set(root ${PROJECT_SOURCE_DIR})\ncmake_path(GET root FILENAME part)\n"
		"set(DEP \"\\\"${part}\\\"\")",
		"set(to ${CMAKE_INSTALL_PREFIX})\nif(to MATCHES [^/]*$)\n"
		"set(DEP \"\\\"${CMAKE_MATCH_0}\\\"\")\nendif()",
		"set(DEP \"\\\"$<STRING:REPLACE,${CMAKE_SOURCE_DIR},/,->\\\"\")",
		"file(GLOB part RELATIVE $ENV{HOME} main.c)\nset(DEP \"\\\"${part}\\\"\")",
		"execute_process(COMMAND basename -z ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE part)\n"
		"set(DEP \"\\\"${part}\\\"\")",
		"target_compile_options(tell PRIVATE -ffile-prefix-map=$ENV{HOME}=.)\nset(DEP "
		"__FILE__)",
	};

	begin();
	put("my tree/main.c", "#include <stdio.h>\nint main(void) { return puts(DEP) < 0; }\n");
	put("my tree/more.cmake",
	    format("%s\ntarget_compile_definitions(tell PRIVATE DEP=${DEP})\n", scripts[_i]));
	assert_has(build(""), "miss");
	run("cp -r 'my tree' second");
	sleep_ms(20);
	jitctl(0, "build-tvm second -o into/second");
	assert_has(run("into/second/bin/tell").out, "second");
	assert_has(build(""), "hit");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, every_setting_reaches_cmake_under_its_real_name);
	tcase_add_test(tests, spellings_agree_and_bad_values_are_named);
	tcase_add_test(tests, whatever_the_build_used_is_in_the_key);
	tcase_add_test(tests, a_cxx_build_is_cached_and_a_glob_is_followed);
	tcase_add_test(tests, ldconfig_is_allowed_only_on_a_folder_of_the_build);
	tcase_add_test(tests, the_tree_comes_back_whole_and_replaces_only_the_last);
	tcase_add_test(tests, a_failed_or_interrupted_build_changes_nothing);
	tcase_add_test(tests, a_scratch_folder_goes_although_files_still_come_and_go_in_it);
	tcase_add_loop_test(tests, a_part_of_a_path_in_the_output_ties_a_build_to_that_path, 0, 8);
	return nullptr;
}
