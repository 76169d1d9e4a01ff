/* The command lines of jitctl and jitd. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/test.h"

static bool has_gpu(void)
{
	return json_array_size(json_object_get(json_object_get(daemon_status(), "gpu"), "gpus")) >
	       0;
}

START_TEST(compile_writes_the_cubin_and_says_what_happened)
{
	daemon_start("");
	run("cp %s k.ptx", data_path("saxpy.ptx"));

	const struct ran first = run("jitctl compile k.ptx --arch sm_90 -o a.cubin");

	assert_exit(first, 0);
	assert_has(first.out, "k.ptx: cubin for sm_90");
	assert_has(first.out, "(miss)\n  saxpy: 10 registers");
	assert_has(run("jitctl compile --options '{\"capability\": 9.0}' k.ptx").out,
		   "(hit in memory)");
	assert_exit(run("jitctl compile - -o - -- -arch sm_90 < k.ptx > b.cubin"), 0);
	assert_same_bytes(read_file("a.cubin"), read_file("b.cubin"));
	ck_assert_int_eq(daemon_stat("hits"), 2);
	ck_assert_int_eq(daemon_stat("misses"), 1);
	assert_has(run("jitctl stats").out, "hits                 2 (66.7%)");
	assert_has(run("jitctl status").out, "CUDA 13.");
}
END_TEST

START_TEST(without_a_gpu_the_reply_says_why_nothing_was_loaded)
{
	setenv("CUDA_VISIBLE_DEVICES", "", 1);
	daemon_start("");
	ck_assert(!has_gpu());
	write_file("k.ptx", bytes_of(numbered_ptx(1)));

	const json_t *reply = jitctl(0, "compile k.ptx -o k.cubin");

	ck_assert_str_eq(json_text(reply, "arch"), "sm_80");
	ck_assert(json_denies(json_object_get(reply, "load"), "loaded"));
	assert_has(json_text(json_object_get(reply, "load"), "reason"), "there is no GPU: ");
	ck_assert_str_eq(json_text(jitctl(0, "compile k.ptx --arch sm_80"), "cache"), "hit");
	jitctl(1, "compile k.ptx --load always");
	assert_has(json_text(json_object_get(jitctl(1, "load k.cubin"), "load"), "reason"),
		   "no GPU");
	assert_has(run("jitctl load k.ptx").out, "not loaded: there is no GPU");
	assert_has(error_of(jitctl(64, "compile k.ptx --arch native")), "'native' needs a GPU");
	run("sed 's/sm_80/sm_52/' k.ptx > old.ptx");
	ck_assert_str_eq(json_text(jitctl(0, "compile old.ptx"), "arch"), "sm_75");
}
END_TEST

START_TEST(bad_input_names_its_cause_and_nothing_is_lost)
{
	static const struct {
		const char *arguments;
		int status;
		const char *cause;
	} cases[] = {
		{ "compile typo.ptx -o kept", 1,
		  "typo.ptx, line 6; error   : Unknown modifier '.pram'" },
		{ "compile future.ptx -o kept", 1, "Unsupported .version 9.9; current version is" },
		{ "compile k.ptx --arch sm_75", 1,
		  "PTX with .target sm_80 cannot be compiled for sm_75" },
		{ "compile far.ptx --arch sm_90", 1, "Unsupported .target 'sm_190'" },
		{ "compile k.ptx -- -e absent", 1, "Unknown function absent" },
		{ "compile k.ptx --arch sm_190", 64, "sm_190 is not one that CUDA 13" },
		{ "compile k.ptx --options warn_on_spils", 64, "the nearest is 'warn_on_spills'" },
		{ "compile k.ptx --load maybe", 64, "never, auto, always" },
		{ "compile k.ptx -lineinfo", 64, "go after --" },
		{ "compile k.ptx --arch", 64, "--arch needs a value" },
		{ "compile k.ptx -o ./k.ptx", 64, "overwrite the input" },
		{ "compile k.ptx -- -optf loop", 64, "name itself" },
		{ "compile k.ptx -- -optf absent", 64, "options file 'absent'" },
		{ "compile k.ptx k.ptx", 64, "unexpected argument" },
		{ "compile", 64, "usage: jitctl compile FILE" },
		{ "stats --arch sm_90", 64, "stats does not take --arch" },
		{ "key --arch 80,90 --emit fatbin", 64, "each target has its own key" },
		{ "key --options targets=90", 64, "each target has its own key" },
		{ "complie", 64, "unknown command" },
		{ "compile absent.ptx", 66, "absent.ptx: No such file" },
		{ "compile k.ptx -o absent/k.cubin", 73, "cannot write absent/k.cubin" },
		{ "compile k.ptx -o /dev/full", 73, "No space left" },
		{ "--socket nobody.sock compile k.ptx", 69, "no daemon answers at nobody.sock" },
	};

	daemon_start("");
	write_file("k.ptx", bytes_of(numbered_ptx(1)));
	run("sed 's/ld.param/ld.pram/' k.ptx > typo.ptx; sed 's/8\\.0/9.9/' k.ptx > future.ptx; "
	    "sed 's/sm_80/sm_190/' k.ptx > far.ptx; echo '-optf loop' > loop; echo old > kept");
	jitctl(0, "compile k.ptx");
	for (size_t i = 0; i < COUNT(cases); i++) {
		const struct ran ran = run("jitctl %s", cases[i].arguments);

		assert_exit(ran, cases[i].status);
		assert_has(ran.err, cases[i].cause);
		ck_assert(json_denies(jitctl(cases[i].status, "%s", cases[i].arguments), "ok"));
	}
	ck_assert_str_eq(read_file("kept").data, "old\n");
	ck_assert_str_eq(json_text(jitctl(0, "compile k.ptx"), "cache"), "hit");
}
END_TEST

START_TEST(key_gives_one_hash_for_all_spellings_without_a_daemon)
{
	static const char *const spellings[] = {
		"--options 'capability=sm_90, maxnreg=64, fmad=no'",
		"--options '-arch sm_90 -maxrregcount=64 --fmad false'",
		"--options 'arch=80, verbose' --arch 9.0 -- -O3 --options-file 'my flags'",
	};
	const json_t *first = jitctl(
		0,
		"key --options '{\"gpu_name\": \"sm_90\", \"maxrregcount\": 64, \"fmad\": false}'");

	ck_assert(json_equal(json_object_get(first, "options"),
			     parse("{\"fmad\":false,\"gpu_name\":\"sm_90\",\"maxrregcount\":64}")));
	write_file("my flags", bytes_of("\xEF\xBB\xBF--maxrregcount \"64\"\r\n-optf=more\r\n"));
	write_file("more", bytes_of("--fmad=false"));
	for (size_t i = 0; i < COUNT(spellings); i++)
		ck_assert(json_equal(jitctl(0, "key %s", spellings[i]), first));
	assert_has(run("jitctl key %s", spellings[0]).out, json_text(first, "options_hash"));

	daemon_start("");
	ck_assert_str_eq(
		json_text(json_object_get(jitctl(0, "key %s", data_path("saxpy.ptx")), "options"),
			  "gpu_name"),
		json_text(jitctl(0, "compile %s", data_path("saxpy.ptx")), "arch"));
}
END_TEST

START_TEST(every_command_has_help)
{
	struct bytes commands = bytes_of(run("jitctl --help | awk '/^  [a-z]/ {print $1}'").out);
	size_t count = 0;

	for (struct bytes name; bytes_split(&commands, '\n', &name); count++)
		assert_has(run("jitctl help %.*s", BYTES_ARGS(name)).out,
			   format("Usage: jitctl %.*s", BYTES_ARGS(name)));
	ck_assert_uint_ge(count, 7);
	ck_assert_uint_eq(json_array_size(json_object_get(jitctl(0, "options entry"), "options")),
			  1);
	assert_has(run("jitd --help").out, "cache.max_size");
}
END_TEST

START_TEST(many_callers_start_one_daemon)
{
	/* The second home is too long for a socket's address. */
	const char *home = format("%s/%0*d", getenv("HOME"), _i ? 120 : 1, 0);

	unsetenv("JITD_SOCKET");
	setenv("HOME", home, 1);
	run("mkdir $HOME run");
	if (!_i)
		setenv("XDG_RUNTIME_DIR", format("%s/../run", home), 1);
	write_file("k.ptx", bytes_of(numbered_ptx(1)));
	jitctl(69, "stop");

	const struct ran all =
		run("seq 32 | xargs -P 32 -I {} sh -c 'jitctl compile k.ptx --load never > "
		    "/dev/null && "
		    "jitctl status --json | jq .pid' | sort | uniq -c | awk '{print $1}'");
	const struct ran stats = run("env -u XDG_RUNTIME_DIR jitctl stats --json");
	const long long pid = json_int(parse(run("jitctl status --json").out), "pid");

	assert_exit(run("jitctl stop"), 0);
	ck_assert_str_eq(all.out, "32\n");
	ck_assert_str_eq(all.err, "");
	ck_assert_int_eq(json_int(parse(stats.out), "compiles"), 1);
	ck_assert_str_eq(run("cat /proc/%lld/cmdline", pid).out, "");

	write_file(format("%s/.config/jitd/jitd.conf", home), bytes_of("jobs.wrokers = 1\n"));
	assert_has(error_of(jitctl(69, "status")), "line 1: unknown setting 'jobs.wrokers'");
	write_file(format("%s/.config/jitd/jitd.conf", home), bytes_of("daemon.idle = 300ms\n"));
	ck_assert_str_eq(json_text(jitctl(0, "compile k.ptx --load never"), "tier"), "disk");
	EVENTUALLY(run("flock -n $HOME/.cache/jitd/lock true").status == 0);
}
END_TEST

START_TEST(settings_come_from_a_file_and_from_flags)
{
	write_file("my.conf",
		   bytes_of(format("\xEF\xBB\xBF# caf\xC3\xA9 %300s\r\n[cache]\r\n  max_size = 1.5 "
				   "GiB # roomy\r\n"
				   "  memory=1m\r\n\r\n[jobs]\rtimeout = 2m ; long\r\nworkers = 9",
				   "!")));
	daemon_start("--set jobs.workers=3 --config my.conf");

	const json_t *settings = json_object_get(daemon_status(), "settings");

	ck_assert_int_eq(json_int(settings, "cache.max_size"), 3 << 29);
	ck_assert_int_eq(json_int(settings, "cache.memory"), 1 << 20);
	ck_assert_int_eq(json_int(settings, "jobs.timeout"), 120000);
	ck_assert_int_eq(json_int(settings, "jobs.workers"), 3);
	ck_assert_int_eq(json_int(settings, "limits.message"), 16 << 20);

	assert_exit(run("jitd --set jobs.workers=0"), 64);
	assert_has(run("jitd --set cache.memory=lots").err, "cache.memory takes a size");
	assert_has(run("jitd --config absent").err, "/absent: No such file");
	assert_has(run("jitd --cache-dir cache --socket other").err,
		   "another daemon is using the cache");
	assert_has(run("jitd --cache-dir other").err, "another daemon is listening");
	assert_has(run("jitd --cache-dir other --socket my.conf").err, "is not a socket");
	ck_assert_int_eq(access("my.conf", F_OK), 0);
	ck_assert_str_eq(run("find cache -perm /077").out, "");
	jitctl(0, "compile %s", data_path("saxpy.ptx"));
}
END_TEST

START_TEST(an_output_keeps_its_mode_and_its_links)
{
	daemon_start("");
	assert_exit(run("touch private first; chmod 600 private; ln first second"), 0);
	jitctl(0, "compile %s -o private", data_path("saxpy.ptx"));
	jitctl(0, "compile %s -o first", data_path("saxpy.ptx"));
	ck_assert_str_eq(run("stat -c %%a private").out, "600\n");
	assert_exit(run("cmp private second"), 0);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, an_output_keeps_its_mode_and_its_links);
	tcase_add_test(tests, compile_writes_the_cubin_and_says_what_happened);
	tcase_add_test(tests, without_a_gpu_the_reply_says_why_nothing_was_loaded);
	tcase_add_test(tests, bad_input_names_its_cause_and_nothing_is_lost);
	tcase_add_test(tests, key_gives_one_hash_for_all_spellings_without_a_daemon);
	tcase_add_test(tests, every_command_has_help);
	tcase_add_test(tests, settings_come_from_a_file_and_from_flags);
	/* A system daemon would answer first, and must not be stopped. */
	if (access(SYSTEM_SOCKET, F_OK) != 0)
		tcase_add_loop_test(tests, many_callers_start_one_daemon, 0, 2);
	return nullptr;
}
