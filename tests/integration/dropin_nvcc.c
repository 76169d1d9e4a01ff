/* The nvcc drop-in, beside the real nvcc. */
#include <stdlib.h>
#include <unistd.h>

#include "client/dropin/tool/absent.h"
#include "tests/support/tree.h"

static const char kernel[] = "__global__ void k(int *p) { int unused; *p = 1; }\n";

/* Runs a line of shell twice, in which $NVCC is the real one and then the drop-in. */
static void compare(const char *line)
{
	const struct ran theirs = run("NVCC=nvcc; %s", line);
	const struct ran ours = run("NVCC=jitd-nvcc; %s", line);

	ck_assert_msg(ours.status == theirs.status && strcmp(ours.out, theirs.out) == 0 &&
			      strcmp(ours.err, theirs.err) == 0,
		      "%s\ngave %d: %.900s%.900s\nand not %d: %.900s%.900s", line, ours.status,
		      ours.out, ours.err, theirs.status, theirs.out, theirs.err);
}

/* Says whether the drop-in's call was a hit. */
static bool compare_and_hit(const char *line)
{
	const long long hits = daemon_stat("hits");

	compare(line);
	return daemon_stat("hits") > hits;
}

/* The one that nvcc runs here. The first gcc on PATH may be too new for it. */
static const char *host_compiler(void)
{
	return run("command -v $(nvcc -dryrun -ptx -x cu /dev/null 2>&1 | awk '/ -E / { print $2; "
		   "exit }' | tr -d '\"') | tr -d '\\n'")
		.out;
}

#define BUILD_TREE "$NVCC -c src/k.cu -o k.o -arch=sm_90 -Inear -Ifar -MD"
/* The device code, the host code and the dependencies. */
#define SHOW_TREE                    \
	"rm -f k.o k.d; " BUILD_TREE \
	" && cuobjdump -sass k.o && objcopy -j .text -O binary k.o text && cksum text k.d"

static void compare_tree(void)
{
	compare(SHOW_TREE);
}

static void edit_during_a_compile(void)
{
	put("src/k.cu", format(tree_source, 100 + random_below(1000000)));
	assert_exit(run("NVCC=jitd-nvcc; " BUILD_TREE " & while kill -0 $! 2>/dev/null; do "
			"echo $((10 + (i += 1) %% 3)) >new; mv new src/late.h; sleep 0.05; done"),
		    0);
}

START_TEST(random_changes_to_a_tree_are_all_seen)
{
	random_seed(21);
	tree_plant();
	daemon_start("");
	for (int step = 0; step < 24; step++) {
		const char *host =
			format("#ifndef __CUDA_ARCH__\nint host() { return %u; }\n#endif\n",
			       random_below(2));

		if (step % 3 == 0)
			put("far/host.h", host);
		if (step == 0)
			assert_exit(run("echo '#include <host.h>' >>src/first.h"), 0);
		if (step == 12)
			let_stamps_settle();

		const struct ran theirs = run("NVCC=nvcc; " SHOW_TREE);

		ck_assert_msg(theirs.status == 0, "%s", theirs.err);
		for (int twice = 0; twice < 2; twice++)
			ck_assert_msg(strcmp(run("NVCC=jitd-nvcc; " SHOW_TREE).out, theirs.out) ==
					      0,
				      "stale at step %d", step);
		tree_change(compare_tree, edit_during_a_compile);
	}
	ck_assert_int_ge(daemon_stat("hits"), 24);
}
END_TEST

/* In folders that have been quiet for a while, a hit looks at the folder and not at each name. */
START_TEST(what_appears_in_a_quiet_folder_is_seen)
{
	static const char *const changes[] = {
		"echo '#define V 2' >near/v.h; touch -r far near",
		"rm near/v.h; ln -s ../elsewhere/v.h near/v.h; touch far/v.h; echo >>far/v.h",
		"echo '#define V 3' >elsewhere/v.h", "mv near gone; ln -s other near"
	};
	static const char line[] = "$NVCC -ptx k.cu -I$PWD/near -I$PWD/far && cat k.ptx";

	put("k.cu", "#include <v.h>\n__global__ void k(int *p) { *p = V; }\n");
	put("far/v.h", "#define V 1\n");
	put("other/v.h", "#define V 4\n");
	assert_exit(run("mkdir near elsewhere; touch -r far near"), 0);
	daemon_start("");
	for (size_t i = 0; i <= COUNT(changes); i++) {
		if (i)
			assert_exit(run("%s", changes[i - 1]), 0);
		let_stamps_settle();
		ck_assert_msg(!compare_and_hit(line) && compare_and_hit(line), "at step %zu", i);
		if (i == 1)
			assert_has(run("jitctl explain").out,
				   format("file that was missing in %s/near/: changed\n",
					  getenv("HOME")));
	}
}
END_TEST

START_TEST(closed_standard_streams_cost_no_hit)
{
	static const char line[] = "$NVCC -ptx k.cu >&- 2>&- && cat k.ptx";

	put("k.cu", kernel);
	daemon_start("<&- >&- 2>&-");
	ck_assert(!compare_and_hit(line) && compare_and_hit(line));
	ck_assert(compare_and_hit("$NVCC -ptx k.cu"));
}
END_TEST

START_TEST(a_folder_is_not_trusted_where_its_times_mean_nothing)
{
	const struct fact lacking = absent_look("name", "/proc/sys/", "a/b", false);
	const struct digest name = digest_of(bytes_of("name"));

	ck_assert(lacking.has_digest && !lacking.stamp.ctime &&
		  digest_equal(&lacking.digest, &name));

	const struct fact present = absent_look("name", "/proc/sys/", "a/kernel", false);

	ck_assert(present.has_digest && !digest_equal(&present.digest, &name));
}
END_TEST

START_TEST(each_mode_hits_with_the_same_output_and_messages)
{
	static const char *const lines[] = {
		"$NVCC -cubin k.cu -arch=sm_90 -Xptxas -v 2>&1 | grep -v time; cksum k.cubin; rm "
		"k.cubin",
		"$NVCC --ptx k.cu -o 'a b/k.ptx' -MMD; cat 'a b'/k.*; rm 'a b'/k.*",
		"$NVCC -fatbin k.cu -o=f -MD -MF deps -MT 'a target' && cksum f deps; rm f deps",
		"$NVCC --options-file flags \"$PWD/a b/s.txt\" -o \"$PWD/a b/o\" && cuobjdump "
		"-sass 'a b/o' && cat 'a b/o.d'",
	};

	daemon_start("");
	put("k.cu", kernel);
	put("a b/s.txt", "#include <h.h>\n__global__ void k(int *p) { *p = N; }\n");
	put("a b/h.h", "#warning here\n");
	put("flags", format("-x cu -c -MD\n-I\"%s/a b\" -DN=4\n", getenv("HOME")));
	for (size_t i = 0; i < COUNT(lines); i++)
		ck_assert_msg(!compare_and_hit(lines[i]) && compare_and_hit(lines[i]), "no hit: %s",
			      lines[i]);
	assert_exit(run("sed -i s/N=4/N=5/ flags"), 0);
	ck_assert(!compare_and_hit(lines[3]));
}
END_TEST

START_TEST(what_cannot_be_cached_is_as_with_the_real_one)
{
	static const char *const cases[][2] = {
		{ "$NVCC --version", "mode" },
		{ "$NVCC -E k.cu | cksum", "mode" },
		{ "$NVCC -cubin missing.cu", "mode" },
		{ "$NVCC -cubin -w -x cu - <k.cu -o k.cubin; cksum k.cubin", "mode" },
		{ "$NVCC -ptx -arch=native k.cu; cksum k.ptx", "mode" },
		{ "$NVCC -ptx --gpu-architecture native k.cu; cksum k.ptx", "mode" },
		{ "$NVCC -cubin --options-file missing k.cu", "flag" },
		{ "mkdir -p caf\xE9; touch caf\xE9/h.h; $NVCC -ptx -w k.cu -include caf\xE9/h.h",
		  "flag" },
		{ "$NVCC -cubin k.cu -o /dev/null; ls -l /dev/null", "effect" },
		{ "$NVCC -ptx k.cu -o /dev/stdout", "effect" },
		{ "$NVCC -c k.cu -Xcompiler --coverage; rm k.gcno", "effect" },
		{ "$NVCC -ptx date.cu; cat date.ptx", "clock" },
		{ "$NVCC -ptx k.cu -ccbin ./hidden/gcc; cat k.ptx", "untraced" },
	};

	daemon_start("");
	setenv("JITD_STRICT", "1", 1);
	put("k.cu", kernel);
	put("date.cu",
	    "#define GLUE(a, b) a##b\n__device__ int size = sizeof(GLUE(__DA, TE__));\n");
	put("hidden/gcc",
	    format("#!/bin/sh\nexec env -i PATH=\"$PATH\" %s \"$@\"\n", host_compiler()));
	assert_exit(run("chmod +x hidden/gcc"), 0);
	for (size_t i = 0; i < COUNT(cases); i++) {
		const long long before = daemon_stat(format("bypassed_%s", cases[i][1]));

		compare(cases[i][0]);
		ck_assert_msg(daemon_stat(format("bypassed_%s", cases[i][1])) == before + 1,
			      "%s is not counted: %s", cases[i][0], run("jitctl stats").out);
	}
	put("bad.cu", "__global__ void k() { oops; }\n");
	compare("echo old >bad.cubin; $NVCC -cubin bad.cu; echo $?; cat bad.cubin");
	compare("$NVCC -cubin k.cu --no-such-flag");
	ck_assert_int_eq(daemon_stat("disk_entries"), 0);

	/* A hit that cannot be written gets nvcc's own complaint. */
	compare("$NVCC -cubin k.cu -o k.cubin");
	compare("$NVCC -cubin k.cu -o no/such/folder 2>&1 | grep -c no/such");
	daemon_stop();
	assert_has(run("jitd-nvcc -cubin k.cu").err, "JITD_STRICT");
	unsetenv("JITD_STRICT");
	compare("$NVCC -cubin k.cu; cksum k.cubin");
}
END_TEST

static const struct {
	const char *body, *flags;
	bool moves;
} trees[] = {
	{ "int unused; *p = N;", "-MD", true },
	{ "*p = N;", "-lineinfo", false },
	{ "*p = sizeof(__FILE__);", "", false },
	{ "printf(\"%s\", __builtin_FILE());", "", false },
	{ "*p = N;", "-c -Xcompiler -g", false },
	{ "*p = N;", "-c -rdc=true", false },
	{ "*p = sizeof(__FILE__);", "-Xcompiler -ffile-prefix-map=$HOME=.", false },
	{ "*p = sizeof(__FILE__);", "-Xcompiler -fmacro-prefix-map=$HOME=.", false },
	{ "*p = sizeof(R\"(\n# )\" __FILE__);", "", false },
	{ "constexpr char c = caller(); *p = c;", "-include caller.h", false },
};

/* As DeepGEMM does it. */
START_TEST(a_new_folder_hits_unless_its_path_reaches_the_output)
{
	const char *mode = strstr(trees[_i].flags, "-c ") ? "" : "-cubin";

	daemon_start("");
	put("installed/caller.h",
	    "constexpr __device__ char caller(const char *s = __builtin_FILE())\n{ char sum = 0; "
	    "while (*s) sum ^= *s++; return sum; }\n");
	setenv("CPLUS_INCLUDE_PATH", format("%s/installed", getenv("HOME")), 1);
	for (int i = 0; i < 4; i++) {
		const char *folder =
			format("%s/%s", getenv("HOME"),
			       (const char *[]){ "one", "another one", "two", "three" }[i]);
		const char *in = i < 2 ? format("%s/", folder) : "";

		put(format("%s/inc/h.h", folder), "#define N 3\n");
		put(format("%s/k.cu", folder),
		    format("#include <stdio.h>\n#include <h.h>\n__global__ void k(int *p) { %s }\n",
			   trees[_i].body));

		const bool hit =
			compare_and_hit(format("cd '%s'; $NVCC %s %s '%sk.cu' '-I%sinc' -o "
					       "'%sk.out' && cuobjdump -sass k.out && cat k.d 2>&1",
					       folder, mode, trees[_i].flags, in, in, in));

		/* A relative __FILE__ is the same in each folder. */
		if (i < 3 || !strstr(trees[_i].body, "FILE"))
			ck_assert_msg(hit == (i % 2 && trees[_i].moves), "call %d", i);
		assert_exit(run("rm -r '%s'", folder), 0);
	}
}
END_TEST

START_TEST(an_object_with_a_profile_depends_on_its_own_name)
{
	daemon_start("");
	put("k.cu", "int f(int n) { return n ? 1 : 2; }\n");
	for (int i = 0; i < 3; i++) {
		const char *name = i ? "second" : "first";
		const bool hit =
			compare_and_hit(format("$NVCC -c k.cu -Xcompiler -fprofile-%s -o %s.o "
					       "2>err; cat err %s.o | grep -ao '[a-z]*[.]gcda'",
					       _i ? "use" : "arcs", name, name));

		ck_assert(hit == (i == 2));
	}
	assert_has(run("jitctl explain").out, "name of the output");
}
END_TEST

static const char use_value[] = "__global__ void k(int *p) { *p = VALUE; }\n";

/* The second compile is of a copy of the tree, but gets its value from the original. */
static void compile_a_copy(const char *call, const char *change)
{
	daemon_start("");
	put("a/value.h", "#define VALUE 11\n");
	assert_exit(run("%s -ptx ~/a/k.cu && grep ', 11;' k.ptx", call), 0);
	assert_exit(run("cp -r a b; %s; %s -ptx ~/b/k.cu", change, call), 0);
	assert_has(read_file("k.ptx").data, ", 22;");
	ck_assert_int_eq(daemon_stat("misses"), 2);
}

START_TEST(an_absolute_include_does_not_move_with_the_tree)
{
	const char *start = absolute_include(_i);

	put("a/k.cu", format("%s%s", start, use_value));
	compile_a_copy("CPATH=~/fixed jitd-nvcc", strstr(start, "__has_include")
							  ? "rm a/value.h"
							  : "echo '#define VALUE 22' >a/value.h");
}
END_TEST

START_TEST(what_is_found_from_outside_the_tree_does_not_move_with_it)
{
	static const char *const ways[][2] = {
		{ "a/value.h", "CPATH=$HOME jitd-nvcc" },
		{ "a/value.h", "jitd-nvcc -Xcompiler -idirafter,$HOME/" },
		{ "a/value.h", "jitd-nvcc -Xcompiler -I$HOME" },
		{ "generated.h", "CPATH=~/fixed jitd-nvcc" },
	};

	put("fixed/generated.h", absolute_include(0));
	put("a/k.cu", format("#include <%s>\n%s", ways[_i][0], use_value));
	compile_a_copy(ways[_i][1], "echo '#define VALUE 22' >a/value.h");
}
END_TEST

/* gcc searches only the first of two names for one folder. */
START_TEST(a_folder_that_was_another_is_searched_once_it_is_not)
{
	const char *line = format(
		"$NVCC -ptx k.cu %s && cat k.ptx",
		(const char *[]){ "-Ione -Ilink -Ifar", "-I$PWD/one -I$PWD/link -I$PWD/far" }[_i]);

	daemon_start("");
	put("k.cu", format("#include <value.h>\n%s", use_value));
	put("far/value.h", "#define VALUE 11\n");
	put("two/value.h", "#define VALUE 22\n");
	assert_exit(run("mkdir one; ln -s one link"), 0);
	ck_assert(!compare_and_hit(line) && compare_and_hit(line));
	assert_exit(run("ln -sfn two link"), 0);
	ck_assert(!compare_and_hit(line));
}
END_TEST

/* gcc leaves a default folder at the end of the search, where its own iso646.h comes first. */
START_TEST(a_default_folder_is_not_taken_for_one_that_moves)
{
	daemon_start("");
	put("work/k.cu", "#include <iso646.h>\n#ifndef VALUE\n#define VALUE 11\n#endif\n"
			 "__device__ int n = VALUE;\n");
	put("own/iso646.h", "#define VALUE 22\n");
	compare("cd work; $NVCC -ptx k.cu -I/usr/local/include && cat k.ptx");
	compare("cd work; $NVCC -ptx k.cu -I$HOME/own && cat k.ptx");
}
END_TEST

START_TEST(the_tools_and_their_environment_are_in_the_key)
{
	static const char show[] = "$NVCC -ccbin gcc -ptx k.cu; cat k.ptx";
	const char *path = format("%s/usual:%s", getenv("HOME"), getenv("PATH"));
	const char *gcc = host_compiler();

	daemon_start("");
	assert_exit(run("mkdir usual && ln -s %s usual/gcc", gcc), 0);
	setenv("PATH", path, 1);
	put("k.cu", "#if __has_include(<n.h>)\n#include <n.h>\n#endif\n#ifndef N\n#define N "
		    "1\n#endif\n__device__ int n = N;\n");
	put("inc/n.h", "#define N 2\n");
	compare(show);
	setenv("PATH", format("%s/bin:%s", getenv("HOME"), path), 1);
	setenv("NOBODY_READS_THIS", "1", 1);
	ck_assert(compare_and_hit(show));
	for (const char *const *each = (const char *[]){ "CPATH=inc", "NVCC_APPEND_FLAGS=-DN=3",
							 "NVCC_PREPEND_FLAGS=-DN=4", nullptr };
	     *each; each++)
		ck_assert_msg(!compare_and_hit(format("%s %s", *each, show)), "%s", *each);

	/* A new compiler earlier on PATH, a change to it, and a variable that only it reads. */
	for (int i = 5; i < 7; i++) {
		put("bin/gcc", format("#!/bin/sh\nexec %s -DN=%d$MORE \"$@\"\n", gcc, i));
		assert_exit(run("chmod +x bin/gcc; sleep 0.05"), 0);
		ck_assert(!compare_and_hit(show));
	}
	ck_assert(compare_and_hit(show));
	ck_assert(!compare_and_hit(format("MORE=7 %s", show)));
}
END_TEST

/* gcc opens a system header by its true path, if that is shorter. */
START_TEST(a_swapped_link_to_system_headers_is_seen)
{
	daemon_start("");
	put("k.cu", "#include <n.h>\n__device__ int n = N;\n");
	put("1/n.h", "#define N 1\n");
	put("2/n.h", "#define N 2\n");
	/* The last is under no folder of the call, so its files are named by their true paths. */
	const char *line =
		_i ? "CPLUS_INCLUDE_PATH=$HOME/current-release $NVCC -ptx k.cu; cat k.ptx"
		   : "$NVCC -ptx k.cu -isystem ~/current-release; cat k.ptx";

	assert_exit(run("mkdir work; mv k.cu work"), 0);
	for (int i = 0; i < 4; i++)
		ck_assert_int_eq(compare_and_hit(format("ln -sfn %d current-release; cd work; %s",
							1 + i % 2, line)),
				 i >= 2);
	put("2/n.h", "#define N 3\n");
	ck_assert(!compare_and_hit(format("cd work; %s", line)));
}
END_TEST

/* Two releases share a file that has not changed, which includes its neighbour. */
START_TEST(a_swapped_link_to_the_same_file_is_seen)
{
	const char *line =
		format("%s; $NVCC -ptx work/k.cu -isystem ~/current-release; cat k.ptx",
		       (const char *[]){
			       "ln -sfn $V current-release",
			       "mkdir -p current-release; ln -sf ../$V/a.h current-release" }[_i]);

	daemon_start("");
	put("work/k.cu", "#include <a.h>\n__device__ int n = N;\n");
	put("1/a.h", "#include \"n.h\"\n");
	put("1/n.h", "#define N 1\n");
	put("2/n.h", "#define N 2\n");
	assert_exit(run("ln 1/a.h 2"), 0);
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(compare_and_hit(format("V=%d; %s", 1 + i % 2, line)), i == 2);
}
END_TEST

START_TEST(code_for_this_processor_depends_on_it)
{
	static const char line[] =
		"taskset -c $(grep Cpus_allowed_list /proc/self/status | "
		"grep -o '[0-9]\\+' | %s -1) jitd-nvcc -c k.cu -Xcompiler -O2,-march=%s";
	static const char files[] =
		"jitctl --json list | jq -r '.entries[].key' | "
		"xargs -n 1 jitctl --json show | jq -r '.files[]' | grep -cFx ^";

	daemon_start("");
	put("k.cu", kernel);
	assert_exit(run(line, "head", "x86-64"), 0);
	ck_assert_str_eq(run("%s", files).out, "0\n");
	assert_exit(run(line, "head", "native"), 0);
	ck_assert_str_eq(run("%s", files).out, "1\n");
	put("flags", "-march=native");
	assert_exit(run("jitd-nvcc -c k.cu -Xcompiler @flags"), 0);
	ck_assert_str_eq(run("%s", files).out, "2\n");

	/* Another core is the same kind of processor. */
	assert_exit(run(line, "tail", "native"), 0);
	ck_assert_int_eq(daemon_stat("hits"), 1);
}
END_TEST

START_TEST(line_information_has_the_working_folder_as_it_was_entered)
{
	daemon_start("");
	put("true/k.cu", kernel);
	compare("cd true; $NVCC -ptx k.cu -lineinfo; cat k.ptx");
	compare("ln -sfn true link; cd link; $NVCC -ptx k.cu -lineinfo; cat k.ptx");
}
END_TEST

/* The host's assembler makes a new file, and NVIDIA's tools write into the old one. */
START_TEST(a_hit_treats_an_old_output_and_its_links_as_nvcc_does)
{
	static const char *const olds[] = { "ln other out", "ln -s other out",
					    "cp other out; chmod 600 out" };
	const char *call = format("$NVCC %s k.cu -o out", _i ? "-c" : "-cubin");

	daemon_start("");
	put("k.cu", kernel);
	compare(call);
	for (size_t i = 0; i < COUNT(olds); i++)
		ck_assert(compare_and_hit(format("rm -f out other; echo old >other; %s; %s; grep "
						 "-c ^old other; stat -c '%%A %%h' out",
						 olds[i], call)));
}
END_TEST

START_TEST(the_assemblers_debug_information_has_the_working_folder)
{
	daemon_start("");
	put("src/k.cu", kernel);
	for (int i = 0; i < 2; i++)
		compare(format("mkdir -p %d; cd %d; $NVCC -c ~/src/k.cu -Xcompiler "
			       "'-Wa\\,--gdwarf-4'; strings k.o | grep ^$HOME",
			       i, i));
}
END_TEST

/* Whatever strace sees a tool open, a hit must look at again. */
START_TEST(a_hit_checks_every_file_that_the_tools_open)
{
	static const char opened[] =
		"sed -n 's/^[^\"]*\"\\([^\"]*\\)\".* = [0-9]*$/\\1/p' trace | sort -u | "
		"xargs -d '\\n' stat -Lc '%F %d:%i %n' 2>/dev/null | grep ^regular";

	daemon_start("");
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	put("k.cu", "#include <cuda_fp16.h>\n#include <vector>\n");
	assert_exit(
		run("strace -f -z -o trace -e trace=open,openat,execve nvcc -c k.cu; %s >theirs",
		    opened),
		0);
	assert_exit(run("jitd-nvcc -c k.cu && strace -ff -z -y -o thread -e trace=%%%%stat "
			"jitd-nvcc -c k.cu && cat thread.* >trace"),
		    0);
	ck_assert_int_eq(daemon_stat("hits"), 1);
	assert_exit(
		run("sed -i 's|([0-9]*<\\([^>]*\\)>, \"\\([^/\"]\\)|(\"\\1/\\2|' trace; %s >ours",
		    opened),
		0);
	ck_assert_int_gt(strtol(run("wc -l <theirs").out, nullptr, 10), 200);
	ck_assert_str_eq(
		run("awk 'NR == FNR { seen[$(NF - 1)]; next } !($(NF - 1) in seen) { print $NF }' "
		    "ours theirs | "
		    "grep -Ev '^/(proc|sys)/|^/etc/(ld.so.cache|localtime)|/locale|/gconv|^k.o$'")
			.out,
		"");
}
END_TEST

START_TEST(the_next_daemon_does_not_hash_the_compilers_again)
{
	static const char opens[] =
		"strace -f -o trace -e trace=openat jitd-nvcc -ptx k.cu && grep -c 'cicc\"' trace";

	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	put("k.cu", kernel);
	daemon_start("");
	assert_exit(run("jitd-nvcc -ptx k.cu"), 0);
	for (int damaged = 0; damaged < 2; damaged++) {
		daemon_stop();
		assert_exit(run("truncate -s -%d cache/digests", damaged), 0);
		daemon_start("");
		ck_assert_int_eq(strtol(run("%s", opens).out, nullptr, 10) > 0, damaged);
		ck_assert_int_eq(daemon_stat("hits"), 1);
	}
}
END_TEST

START_TEST(eight_calls_compile_once_and_survive_the_first)
{
	static const char calls[] = "for i in 1 2 3 4 5 6 7; do (jitd-nvcc -cubin k.cu -o $i.cubin "
				    "2>$i.log; echo $? >$i.status) & done";

	daemon_start("");
	put("k.cu", kernel);
	assert_exit(run("jitd-nvcc -cubin k.cu -o 0.cubin >/dev/null 2>&1 & echo $! >first; "
			"until pgrep -P $! >/dev/null; do :; done; kill -STOP $(pgrep -P $!) ; "
			"pgrep -P $! >tool"),
		    0);
	assert_exit(run("%s", calls), 0);
	EVENTUALLY(daemon_stat("requests") == 8);
	ck_assert_int_eq(daemon_stat("compiles"), 1);
	assert_exit(
		run((const char *[]){ "kill -CONT $(cat tool)%s", "kill -KILL $(cat first tool)%s",
				      "kill -STOP $(cat first)%s" }[_i],
		    ""),
		0);
	EVENTUALLY(strcmp(run("cat [1-7].status").out, "0\n0\n0\n0\n0\n0\n0\n") == 0);
	ck_assert_int_eq(daemon_stat("compiles"), _i ? 2 : 1);
	assert_exit(run("nvcc -cubin k.cu 2>k.log; for i in 1 2 3 4 5 6 7; do cmp k.cubin $i.cubin "
			"&& cmp k.log $i.log || exit; done"),
		    0);
	if (_i == 2) {
		assert_exit(run("kill -CONT $(cat first tool)"), 0);
		EVENTUALLY(run("cmp k.cubin 0.cubin").status == 0 && daemon_stat("misses") == 2);
	}
}
END_TEST

START_TEST(a_signal_ends_the_tool_and_leaves_no_files)
{
	daemon_start("");
	assert_exit(run("mkdir tmp; TMPDIR=~/tmp jitd-nvcc -c %s & until ls tmp/*/*.ii "
			"2>/dev/null; do sleep 0.01; done; kill $!; wait $!",
			data_path("sort.cu")),
		    143);
	ck_assert_str_eq(run("ls tmp").out, "");
	ck_assert_int_eq(daemon_stat("disk_entries"), 0);
}
END_TEST

START_TEST(each_way_to_call_it_shares_one_result)
{
	static const char *const calls[] = {
		"jitd-nvcc",
		"jitctl nvcc",
		"jitctl nvcc nvcc",
		"jitd-nvcc $(command -v nvcc)",
		"jitctl run nvcc",
		"jitctl run env nvcc",
		"jitctl run sh -c 'nvcc \"$@\"' -",
		"JITD_NVCC=$(command -v nvcc) jitd-nvcc",
		"PATH=~/bin:$PATH nvcc",
		"jitctl run python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:])' nvcc"
	};

	daemon_start("");
	put("k.cu", kernel);
	assert_exit(run("mkdir bin; ln -s $(command -v jitd-nvcc) bin/nvcc"), 0);
	for (size_t i = 0; i < COUNT(calls); i++) {
		assert_exit(run("%s -cubin k.cu && rm k.cubin", calls[i]), 0);
		ck_assert_msg(daemon_stat("hits") == (long long)i, "no hit with %s", calls[i]);
	}
	assert_exit(run("JITD_NVCC=/no/nvcc jitd-nvcc -cubin k.cu"), 127);
}
END_TEST

START_TEST(a_cmake_project_rebuilds_from_hits)
{
	static const char build[] = "cmake -S 'my project' -B %s %s -DCMAKE_CUDA_ARCHITECTURES=90 "
				    "-DCMAKE_CUDA_COMPILER_LAUNCHER='jitctl;nvcc' >/dev/null";

	daemon_start("");
	put("my project/CMakeLists.txt",
	    "cmake_minimum_required(VERSION 4.4)\nproject(p CUDA)\n"
	    "add_executable(p main.cu k.cu)\ntarget_include_directories(p PRIVATE inc)\n");
	put("my project/k.cu", kernel);
	put("my project/main.cu", "#include <n.h>\nint main() { return N; }\n");
	put("my project/inc/n.h", "#define N 3\n");
	assert_exit(run(build, "one", ""), 0);
	assert_exit(run("cmake --build one && one/p"), 3);
	assert_exit(run(build, "two", ""), 0);
	assert_exit(run("cmake --build two && two/p"), 3);
	ck_assert_int_eq(daemon_stat("compiles"), 2);
	ck_assert_int_eq(daemon_stat("hits"), 2);
	put("my project/inc/n.h", "#define N 4\n");
	assert_exit(run("cmake --build two && two/p"), 4);
	ck_assert_int_eq(daemon_stat("compiles"), 3);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, random_changes_to_a_tree_are_all_seen);
	tcase_add_test(tests, what_appears_in_a_quiet_folder_is_seen);
	tcase_add_test(tests, closed_standard_streams_cost_no_hit);
	tcase_add_test(tests, a_folder_is_not_trusted_where_its_times_mean_nothing);
	tcase_add_test(tests, each_mode_hits_with_the_same_output_and_messages);
	tcase_add_test(tests, what_cannot_be_cached_is_as_with_the_real_one);
	tcase_add_loop_test(tests, an_object_with_a_profile_depends_on_its_own_name, 0, 2);
	tcase_add_loop_test(tests, a_new_folder_hits_unless_its_path_reaches_the_output, 0,
			    COUNT(trees));
	tcase_add_loop_test(tests, an_absolute_include_does_not_move_with_the_tree, 0,
			    ABSOLUTE_INCLUDES);
	tcase_add_loop_test(tests, what_is_found_from_outside_the_tree_does_not_move_with_it, 0, 4);
	tcase_add_loop_test(tests, a_folder_that_was_another_is_searched_once_it_is_not, 0, 2);
	tcase_add_test(tests, a_default_folder_is_not_taken_for_one_that_moves);
	tcase_add_test(tests, the_tools_and_their_environment_are_in_the_key);
	tcase_add_loop_test(tests, a_swapped_link_to_system_headers_is_seen, 0, 2);
	tcase_add_loop_test(tests, a_swapped_link_to_the_same_file_is_seen, 0, 2);
	tcase_add_test(tests, code_for_this_processor_depends_on_it);
	tcase_add_test(tests, line_information_has_the_working_folder_as_it_was_entered);
	tcase_add_loop_test(tests, a_hit_treats_an_old_output_and_its_links_as_nvcc_does, 0, 2);
	tcase_add_test(tests, the_assemblers_debug_information_has_the_working_folder);
	tcase_add_test(tests, a_hit_checks_every_file_that_the_tools_open);
	tcase_add_test(tests, the_next_daemon_does_not_hash_the_compilers_again);
	tcase_add_loop_test(tests, eight_calls_compile_once_and_survive_the_first, 0, 3);
	tcase_add_test(tests, a_signal_ends_the_tool_and_leaves_no_files);
	tcase_add_test(tests, each_way_to_call_it_shares_one_result);
	tcase_add_test(tests, a_cmake_project_rebuilds_from_hits);
	return nullptr;
}
