/* The daemon's results against those of the ptxas program. */
#include <stdlib.h>

#include "protocol/options/option.h"
#include "tests/support/test.h"

static const char patch_ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n"
				".visible .func patch() { ret; }\n";

START_TEST(the_table_has_every_flag_of_ptxas)
{
	struct bytes help = bytes_of(run("ptxas --help").out);
	const char *table = run("jitctl options ptx").out;
	size_t count = 0;

	for (struct bytes line, flag; bytes_split(&help, '\n', &line);) {
		if (!bytes_start_with(line, "--") || !bytes_split(&line, ' ', &flag))
			continue;

		const char *short_flag = bytes_find(line, "(-") + 1;

		assert_has(table, format("%.*s, %.*s\n", BYTES_ARGS(flag),
					 (int)strcspn(short_flag, ")"), short_flag));
		count++;
	}
	ck_assert_uint_eq(count, ptx_family.count);
}
END_TEST

/* The command line that a cubin records. */
static const char *recorded_flags(const char *path)
{
	const struct bytes file = read_file(path);
	const char *at = bytes_find(file, "-arch sm_");

	REQUIRE(at != nullptr);
	while (at[-1])
		at--;
	/* With debug information the program also records its files, before the last flags. */
	write_file("flags", bytes_of(at));
	return run("sed -E 's/[^ ]+\\.ptx //; s/-o [^ ]+ //' flags").out;
}

static const char *without_times(const char *log)
{
	write_file("log", bytes_of(log));
	return run("grep -v 'Compile time' log").out;
}

/* Returns the machine code, or null if both refuse the input. */
static const char *compare(const char *input, const char *flags)
{
	const struct ran theirs = run("ptxas %s %s -o theirs.cubin", input, flags);
	const json_t *ours = jitctl(theirs.status ? 1 : 0,
				    "compile %s -o ours.cubin --load never -- %s", input, flags);

	if (theirs.status) {
		ck_assert_str_ne(json_text(ours, "log"), "");
		return nullptr;
	}
	ck_assert_msg(strcmp(machine_code("ours.cubin"), machine_code("theirs.cubin")) == 0,
		      "other code than ptxas with %s", flags);
	ck_assert_str_eq(without_times(json_text(ours, "log")), without_times(theirs.err));
	return machine_code("ours.cubin");
}

/* Values other than the default, separated by spaces. */
static const char *values_to_try(const struct option_info *option)
{
	switch (option->type) {
	case OPTION_BOOLEAN:
		return !option->fallback            ? "true false"
		       : option->fallback[0] == 't' ? "false"
						    : "true";
	case OPTION_NUMBER:
		return option->words ? "24 archmin archmax" : "2";
	case OPTION_LEVEL:
		return "0 1 2";
	case OPTION_RANK:
		return "min mid max";
	case OPTION_ARCH:
		return "sm_80 sm_89 sm_90a sm_100f sm_120";
	case OPTION_BLOCK:
		return "1024 16,8,2";
	case OPTION_NAMES:
		return "calls pressure,arithmetic";
	default:
		return option->type == OPTION_WORD ? option->words : "-";
	}
}

/* One worker serves them all, so an option that stuck to the compiler would show. */
START_TEST(every_option_reaches_the_compiler_and_gives_the_code_of_ptxas)
{
	const char *features = data_path("features.ptx");
	size_t changed = 0;

	daemon_start("--set jobs.workers=1");
	write_file("patch.ptx", bytes_of(patch_ptx));

	const char *plain = compare(features, "-arch sm_90");

	for (const struct option_info *option = ptx_family.options;
	     option < ptx_family.options + ptx_family.count; option++) {
		struct bytes values = bytes_of(values_to_try(option));

		if (option->use == USE_REFUSED || strcmp(option->name, "machine") == 0)
			continue;
		for (struct bytes value; bytes_split(&values, ' ', &value);) {
			const char *flags = format(
				"%s --%s%s%.*s", option->type == OPTION_ARCH ? "" : "-arch sm_90",
				option->flag, option->type == OPTION_SWITCH ? "" : "=",
				option->type == OPTION_SWITCH ? 0 : (int)value.size, value.data);
			const char *input = strstr(flags, "tools-patch") ? "patch.ptx"
					    : strstr(flags, "as-error")  ? data_path("saxpy.ptx")
									 : features;
			const char *code = compare(input, flags);

			ck_assert_msg(code != nullptr, "%s did not compile", flags);
			changed += strcmp(code, plain) != 0;
			assert_exit(run("ptxas %s -v %s -o theirs.cubin", input,
					strstr(flags, "split") ? "-arch sm_90 -split-compile 0"
							       : flags),
				    0);
			ck_assert_str_eq(recorded_flags("ours.cubin"),
					 recorded_flags("theirs.cubin"));
		}
	}
	ck_assert_uint_gt(changed, 35);
	ck_assert_int_eq(daemon_stat("crashes"), 0);
}
END_TEST

/* Sets that share a hash share an entry, so a wrong merge gives one of them the wrong code. */
START_TEST(random_sets_get_the_code_of_ptxas)
{
	static const char *const pool[] = {
		"-O3",
		"-O1",
		"-O4",
		"-O0",
		"--fmad true",
		"--fmad false",
		"-pic=true",
		"-pic=false",
		"-c",
		"-g",
		"-allow-expensive-optimizations=true",
		"-allow-expensive-optimizations=false",
		"-Ofc=0",
		"-regUsageLevel=5",
		"-maxntid=64,1,1",
		"-maxntid=64",
		"-device-stack-protector=false",
		"-m64",
		"-v",
	};

	daemon_start("");
	random_seed(3);
	for (int round = 0; round < 70; round++) {
		const char *first = pool[random_below(COUNT(pool))];
		const char *second = pool[random_below(COUNT(pool))];
		const char *flags =
			format("-arch sm_90 %s %s", first,
			       strncmp(first, second, first[1] == 'O' ? 2 : 4) ? second : "");

		if (strstr(flags, " -g") && strstr(flags, " -O") && !strstr(flags, "-O0") &&
		    !strstr(flags, "-Ofc")) {
			ck_assert_int_ne(
				run("ptxas %s %s", data_path("features.ptx"), flags).status, 0);
			assert_has(error_of(jitctl(64, "compile %s -- %s",
						   data_path("features.ptx"), flags)),
				   "conflict");
		} else {
			ck_assert_ptr_nonnull(compare(data_path("features.ptx"), flags));
		}
	}
	ck_assert_int_gt(daemon_stat("hits"), 20);
}
END_TEST

START_TEST(a_module_of_many_kernels_is_split_and_unchanged)
{
	const char *many = data_path("many.ptx");

	daemon_start("--set jobs.workers=4");
	compare(many, "-arch sm_90 -c");
	compare(many, "-arch sm_90 -v");
	assert_has(recorded_flags("ours.cubin"), "-split-compile 0");
	ck_assert_str_eq(run("cuobjdump -sass ours.cubin | sha256sum").out,
			 run("cuobjdump -sass theirs.cubin | tee sass | sha256sum").out);
	assert_has(read_file("sass").data, "Function : _Z10sort_tiles");

	/* The bytes do not depend on how many threads were free. */
	daemon_stop();
	daemon_start("--set jobs.workers=1 --cache-dir other");
	ck_assert_uint_eq(
		json_array_size(json_object_get(
			jitctl(0, "compile %s --arch sm_90 -o alone.cubin", many), "kernels")),
		30);
	assert_same_bytes(read_file("alone.cubin"), read_file("ours.cubin"));
}
END_TEST

START_TEST(warnings_and_figures_are_the_same_on_a_miss_and_on_a_hit)
{
	const char *line = format("compile %s --arch sm_90 -- --maxrregcount=24 --warn-on-spills",
				  data_path("awkward/spills.ptx"));

	daemon_start("");

	const json_t *miss = jitctl(0, "%s", line);
	const json_t *hit = jitctl(0, "%s", line);
	const json_t *kernel = json_array_get(json_object_get(hit, "kernels"), 0);

	assert_has(json_text(miss, "log"),
		   format("%lld bytes spill stores", json_int(kernel, "spill_bytes")));
	ck_assert_str_eq(json_text(hit, "log"), json_text(miss, "log"));
	ck_assert_str_eq(json_text(hit, "cache"), "hit");
	ck_assert_int_eq(json_int(kernel, "registers"), 24);
	assert_has(json_text(jitctl(0, "%s -v", line), "log"), "Used 24 registers");
	ck_assert_str_eq(json_text(jitctl(0, "%s --log-level error", line), "log"), "");
	ck_assert_int_eq(daemon_stat("compiles"), 1);
	assert_has(json_text(jitctl(1, "%s -Werror", line), "log"),
		   "error   : Registers are spilled");
}
END_TEST

START_TEST(ptx_as_people_save_it_gives_the_same_code)
{
	static const char *const files[] = { "bom", "accent_comment", "accent_path",
					     "trailing_nul" };

	daemon_start("");
	assert_exit(
		run("tr -d '\\0' < %s > clean.ptx && ptxas -arch sm_90 clean.ptx -o clean.cubin",
		    data_path("awkward/trailing_nul.ptx")),
		0);
	for (size_t i = 0; i < COUNT(files); i++) {
		jitctl(0, "compile %s/%s.ptx --arch sm_90 -o out.cubin -- -lineinfo",
		       data_path("awkward"), files[i]);
		ck_assert_str_eq(machine_code("out.cubin"), machine_code("clean.cubin"));
	}
	run("sed 's/$/\\r/' clean.ptx > 'DOS FILE'; iconv -t UTF-16 clean.ptx > wide.ptx; : > "
	    "empty.ptx; sed 's/ret;/r\xC3\xA9t;/' clean.ptx > accent.ptx");
	jitctl(0, "compile 'DOS FILE' --arch sm_90 -o out.cubin");
	ck_assert_str_eq(machine_code("out.cubin"), machine_code("clean.cubin"));
	assert_has(json_text(jitctl(1, "compile wide.ptx"), "log"), "UTF-16");
	assert_has(run("tr '\\n' '\\r' < clean.ptx | jitctl compile - -x ptx").err, "lone CR");
	assert_has(json_text(jitctl(1, "compile empty.ptx"), "log"), "empty");
	assert_has(json_text(jitctl(1, "compile accent.ptx"), "log"),
		   "accent.ptx, line 39; fatal   : byte 0xC3");
}
END_TEST

START_TEST(files_that_ptx_names_do_not_reach_the_cubin)
{
	write_file(
		"k.ptx",
		bytes_of(format(
			".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"%s/source.py\"\n"
			".entry k() {\n.loc 1 1 0\nret;\n}\n",
			getenv("HOME"))));
	for (int exists = 0; exists < 2; exists++) {
		if (exists)
			write_file("source.py", bytes_of("a secret size"));
		daemon_start(format("--cache-dir cache-%d", exists));
		jitctl(0, "compile k.ptx --arch sm_80 -o %d.cubin -- -lineinfo", exists);
		assert_exit(run("ptxas k.ptx -arch sm_80 -lineinfo && mv elf.o %d.o", exists), 0);
		daemon_stop();
	}
	assert_exit(run("cmp 0.o 1.o"), 1);
	assert_same_bytes(read_file("0.cubin"), read_file("1.cubin"));
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, the_table_has_every_flag_of_ptxas);
	tcase_add_test(tests, every_option_reaches_the_compiler_and_gives_the_code_of_ptxas);
	tcase_add_test(tests, random_sets_get_the_code_of_ptxas);
	tcase_add_test(tests, a_module_of_many_kernels_is_split_and_unchanged);
	tcase_add_test(tests, warnings_and_figures_are_the_same_on_a_miss_and_on_a_hit);
	tcase_add_test(tests, ptx_as_people_save_it_gives_the_same_code);
	tcase_add_test(tests, files_that_ptx_names_do_not_reach_the_cubin);
	return nullptr;
}
