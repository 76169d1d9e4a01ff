/* jitctl explain, top, doctor and complete, and what only a terminal gets. */
#include <signal.h>
#include <stdlib.h>

#include "tests/support/test.h"

static void write_tree(const char *scale)
{
	write_file(
		"k.cu",
		bytes_of("#include \"scale.h\"\n__global__ void k(float *p) { *p *= SCALE; }\n"));
	write_file("scale.h", bytes_of(format("#define SCALE %s\n", scale)));
}

START_TEST(explain_names_what_differs_from_the_nearest_entry)
{
	const char *explain = "jitctl explain k.cu --arch sm_90";

	daemon_start("");
	write_tree("3");
	assert_has(run("jitctl explain").out, "no miss");
	assert_has(run("%s", explain).out, "None of your entries");
	ck_assert_int_eq(daemon_stat("compiles"), 0);
	jitctl(0, "compile k.cu --arch sm_90 --options maxrregcount=32");
	assert_has(run("%s --options maxrregcount=32", explain).out, "It would hit");
	assert_has(run("%s --options maxrregcount=64", explain).out,
		   "option maxrregcount: was 32, now 64\n");
	write_tree("4");
	assert_has(run("%s --options maxrregcount=32", explain).out, "scale.h: changed\n");
	run("echo >>k.cu");
	assert_has(run("%s --options maxrregcount=32", explain).out, "source: changed\n");
}
END_TEST

START_TEST(explain_covers_the_drop_ins_recent_misses)
{
	const char *nvrtc = "jitctl run nvrtc-opened k.cu out -arch=sm_90 -I.";

	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	setenv("NVRTC", NVRTC_LIBRARIES "/libnvrtc.so.13", 1);
	setenv("LD_LIBRARY_PATH", NVRTC_LIBRARIES ":" OTHER_RELEASES "/nvrtc-12.9", 1);
	daemon_start("");
	write_tree("3");
	assert_exit(run("%s && %s -DA=1", nvrtc, nvrtc), 0);
	assert_has(run("jitctl explain").out, "A=1");
	assert_exit(run("NVRTC=" OTHER_RELEASES "/nvrtc-12.9/libnvrtc.so.12 %s", nvrtc), 0);
	assert_has(run("jitctl explain").out, "compiler: was ");
	assert_exit(run("jitd-nvcc -ptx $PWD/k.cu -O1 -Xptxas=-O2 && jitd-nvcc -ptx $PWD/k.cu -O1 "
			"-Xptxas=-O3"),
		    0);
	assert_has(run("jitctl explain").out, "option -Xptxas: was -O2, now -O3\n");
	write_tree("4");
	assert_exit(run("jitd-nvcc -ptx $PWD/k.cu -O1 -Xptxas=-O3"), 0);
	assert_has(run("jitctl explain").out, format("file %s/scale.h: changed\n", getenv("HOME")));
	assert_exit(run("jitd-nvcc -ptx k.cu -o /dev/null"), 0);
	assert_has(run("jitctl explain").out, "ran uncached");
}
END_TEST

static const char *on_terminal(const char *command)
{
	return run("TERM=xterm script -qec \"%s\" /dev/null", command).out;
}

START_TEST(top_progress_and_colour_need_a_terminal)
{
	daemon_start("--set jobs.workers=1");
	run("cp %s k.ptx", data_path("saxpy.ptx"));

	const pid_t worker = freeze_worker();

	run("jitctl compile k.ptx --load never >/dev/null 2>&1 &");
	EVENTUALLY(daemon_stat("running") == 1);
	assert_has(run("jitctl top").out, "1 running on 1 slots");
	assert_has(run("jitctl top").out, " busy ");
	ck_assert(!strchr(run("jitctl top").out, '\33'));
	assert_has(on_terminal("jitctl top --once"), "\33[32mbusy");
	ck_assert(!strchr(on_terminal("NO_COLOR=1 jitctl top --once"), '\33'));

	const char *screen = run("(sleep 1; echo q) | TERM=xterm script -qec 'jitctl top "
				 "--interval 50ms' /dev/null")
				     .out;

	assert_has(screen, "requests/s");
	assert_has(screen, "\33[?25h\33[?1049l");
	run("(sleep 1; kill -CONT %d) >/dev/null 2>&1 &", worker);
	assert_has(on_terminal("jitctl sweep k.ptx --vary opt_level=1,2,3"), "/3");
	ck_assert_str_eq(run("jitctl sweep k.ptx --vary opt_level=0,1").err, "");
	ck_assert_int_gt(json_int(json_object_get(jitctl(0, "top"), "stats"), "saved_ms"), 0);
}
END_TEST

static const char *verdict(const json_t *checks, const char *name)
{
	return json_text(json_object_get(checks, name), "verdict");
}

START_TEST(doctor_says_what_is_wrong_and_how_to_fix_it)
{
	const bool has_users = invite_users();

	assert_has(run("jitctl doctor --socket none").out, "Start the daemon");
	daemon_start("");
	ck_assert_str_eq(verdict(jitctl(0, "doctor"), "toolkit"), "ok");
	if (has_users) {
		run("chmod 600 $JITD_SOCKET");
		assert_has(run("%s jitctl doctor", as_user(61001)).out, "usermod");
	}
	daemon_stop();
	run("mkdir empty; head -c 32 /dev/urandom >key; chmod 600 key");
	daemon_start(format("--set cuda.root=$HOME/empty --set cache.max_size=900T --set "
			    "farm.key_file=$HOME/key --set farm.url=redis://127.0.0.1:%u",
			    free_port()));
	EVENTUALLY(daemon_stat("farm_outages"));

	const json_t *checks = jitctl(1, "doctor");

	ck_assert_str_eq(verdict(checks, "assembler"), "ok");
	ck_assert_str_eq(verdict(checks, "toolkit"), "fault");
	ck_assert_str_eq(verdict(checks, "disk"), "note");
	ck_assert_str_eq(verdict(checks, "farm"), "fault");
	assert_has(json_text(json_object_get(checks, "toolkit"), "fix"), "cuda.root");
}
END_TEST

START_TEST(three_shells_complete_commands_and_option_names)
{
	static const char *const cases[][2] = {
		{ "swe", "sweep" },
		{ "batch --req", "--require-hit" },
		{ "compile --options maxrreg", "maxrregcount=" },
		{ "compile k.cu -- --use_f", "--use_fast_math" },
		{ "list --arch sm_12", "sm_120" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_has(
			run("bash -c '. " COMPLETION
			    "/jitctl.bash; COMP_WORDS=(jitctl %s); COMP_CWORD=$((${#COMP_WORDS[@]} "
			    "- 1)); _jitctl; echo ${COMPREPLY[@]}'",
			    cases[i][0])
				.out,
			cases[i][1]);
		assert_has(run("fish -Nc 'source " COMPLETION
			       "/jitctl.fish; complete -C \"jitctl %s\"'",
			       cases[i][0])
				   .out,
			   cases[i][1]);
		assert_has(run("zsh -fc 'compadd() { print -- $@ }; words=(jitctl %s); "
			       "CURRENT=$#words; . " COMPLETION "/jitctl.zsh'",
			       cases[i][0])
				   .out,
			   cases[i][1]);
	}
	ck_assert_str_eq(run("jitctl complete stats --c; jitctl complete compile k").out, "");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, explain_names_what_differs_from_the_nearest_entry);
	tcase_add_test(tests, explain_covers_the_drop_ins_recent_misses);
	tcase_add_test(tests, top_progress_and_colour_need_a_terminal);
	tcase_add_test(tests, doctor_says_what_is_wrong_and_how_to_fix_it);
	tcase_add_test(tests, three_shells_complete_commands_and_option_names);
	return nullptr;
}
