/* The ptxas drop-in, beside the real ptxas: the daemon's own, and another release's. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/tree.h"

static void begin(int release)
{
	setenv("JITD_PTXAS",
	       release ? OTHER_RELEASES "/ptxas-12.9/ptxas"
		       : run("command -v ptxas | tr -d '\\n'").out,
	       1);
	put("k.ptx", read_file(data_path("saxpy.ptx")).data);
	assert_exit(run("sed 's/^.version.*/.version 8.0/' %s >spills.ptx",
			data_path("awkward/spills.ptx")),
		    0);
	daemon_start("");
}

static const char *timeless(const char *log)
{
	put("log", log);
	return run("grep -v 'Compile time' log").out;
}

static void compare(const char *arguments)
{
	const struct ran theirs = run("rm -f out; $JITD_PTXAS %s", arguments);
	const char *code = access("out", F_OK) == 0 ? machine_code("out") : "none";

	for (int twice = 0; twice < 2; twice++) {
		const struct ran ours = run("rm -f out; jitd-ptxas %s", arguments);

		ck_assert_msg(ours.status == theirs.status && strcmp(ours.out, theirs.out) == 0 &&
				      strcmp(timeless(ours.err), timeless(theirs.err)) == 0,
			      "%s gave %d: %.900s\nand not %d: %.900s", arguments, ours.status,
			      ours.err, theirs.status, theirs.err);
		ck_assert_str_eq(access("out", F_OK) == 0 ? machine_code("out") : "none", code);
	}
}

START_TEST(compiles_hit_with_the_same_code_and_messages)
{
	static const char *const calls[] = {
		"-lineinfo -v --gpu-name=sm_90a k.ptx -o out",
		"spills.ptx -o out -arch=sm_90a --warn-on-spills --maxrregcount 24",
		"-arch=sm_86 -m64 --fmad false -O1 k.ptx --output-file=out",
		"-arch sm_86 -g k.ptx -o out",
		"-arch=sm_86 -O1 -O2 k.ptx -o out",
		"--options-file 'my flags' k.ptx -o out",
	};

	begin(_i);
	put("my flags", "-arch=sm_89 -v\n");
	for (size_t i = 0; i < COUNT(calls); i++) {
		compare(calls[i]);
		ck_assert_msg(daemon_stat("hits") == (long long)i + 1, "no hit with %s", calls[i]);
	}
	/* Only the daemon's own version reaches its workers. */
	ck_assert_int_eq(run("jitctl status --json | grep -q 'the PTX compiler'").status, _i);
}
END_TEST

START_TEST(queries_and_failures_are_the_real_ones)
{
	static const char *const calls[] = {
		"--version",
		"--help",
		"",
		"--input-as-string '.version 99.99'",
		"-arch=sm_90 bad.ptx -o out",
		"-arch=sm_90 missing.ptx -o out",
		"-arch=sm_90 '' k.ptx -o out",
		"-arch=90 k.ptx -o out",
		"-arch=sm_90 -O4 k.ptx -o out",
		"-arch=sm_90 --maxnreg=32 k.ptx -o out",
		"-arch=sm_90 --no-such-flag k.ptx -o out",
		"-arch=compute_90 k.ptx",
		"-arch=compute_90 k.ptx -o out",
		"-arch=sm_90 - -o out <k.ptx",
		"-arch=sm_90 k.ptx -o /dev/null",
		"-arch=sm_90 k.ptx -o no/such/folder",
		"-arch=sm_90 k.ptx; mv elf.o out",
		"-arch=sm_90 bom.ptx -o out",
		"-arch=sm_90 trailing_nul.ptx -o out",
		"-arch=sm_90 accent_comment.ptx -o out",
	};

	begin(_i);
	put("bad.ptx", ".version 8.0\n.target sm_80\noops\n");
	assert_exit(run("cp %s/[abt]*.ptx .", data_path("awkward")), 0);
	for (size_t i = 0; i < COUNT(calls); i++)
		compare(calls[i]);
	assert_exit(run("echo old >out; jitd-ptxas -arch=sm_90 bad.ptx -o out"), 255);
	ck_assert_str_eq(read_file("out").data, "old\n");
	daemon_stop();
	compare("-v -arch=sm_90 k.ptx -o out");
	assert_exit(run("JITD_STRICT=1 jitd-ptxas -arch=sm_90 k.ptx -o out"), 255);
}
END_TEST

/* As Triton does it. The warning names the file. */
START_TEST(a_new_temporary_name_hits)
{
	begin(_i);
	for (int i = 0; i < 3; i++) {
		const char *path = format("%s/tmp %d.ptx", getenv("HOME"), 1000 * i);

		put(path, ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() "
			  "{\n.reg .f64 %x;\nadd.f64 %x, %x, %x;\nret;\n}\n");
		compare(format(
			"-lineinfo -v --gpu-name=sm_90a --warn-on-double-precision-use '%s' -o out",
			path));
		assert_has(run("jitctl run $JITD_PTXAS -lineinfo -v --gpu-name=sm_90a "
			       "--warn-on-double-precision-use '%s' -o out",
			       path)
				   .err,
			   path);
		unlink(path);
	}
	ck_assert_int_eq(daemon_stat("compiles"), 1);
	ck_assert_int_eq(daemon_stat("hits"), 8);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, compiles_hit_with_the_same_code_and_messages, 0, 2);
	tcase_add_loop_test(tests, queries_and_failures_are_the_real_ones, 0, 2);
	tcase_add_loop_test(tests, a_new_temporary_name_hits, 0, 2);
	return nullptr;
}
