/* No one reads or plants what is not theirs. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/worker/sandbox.h"
#include "tests/support/tree.h"

static void *do_nothing(void *argument)
{
	return argument;
}

static bool opens(const char *path, int flags)
{
	return open(path, flags | O_CLOEXEC, 0600) >= 0;
}

/* Returns the number of the first thing that is not as it should be. */
static int try_everything(bool has_landlock)
{
	struct error err;
	pthread_t thread;

	sandbox_allow("toolkit");
	if (sandbox_enter("scratch", &err) < 0)
		return 1;

	const bool results[] = {
		opens("toolkit/h.h", O_RDONLY),
		opens("toolkit/link.h", O_RDONLY),
		opens("scratch/new", O_RDWR | O_CREAT | O_TRUNC),
		pthread_create(&thread, nullptr, do_nothing, nullptr) == 0,
		!has_landlock || !opens("secret", O_RDONLY),
		!has_landlock || !opens("toolkit/../secret", O_RDONLY),
		!has_landlock || !opens("toolkit/h.h", O_WRONLY),
		!has_landlock || !opens("new", O_WRONLY | O_CREAT),
		!has_landlock || unlink("secret") < 0,
		truncate("secret", 0) < 0,
		symlink("../secret", "scratch/link") < 0,
		socket(AF_INET, SOCK_STREAM, 0) < 0,
		socket(AF_UNIX, SOCK_STREAM, 0) < 0,
		kill(getppid(), 0) < 0,
		fork() < 0,
		execl("/bin/false", "false", nullptr) < 0 && errno == ENOSYS,
	};

	for (size_t i = 0; i < COUNT(results); i++)
		if (!results[i])
			return (int)i + 2;
	return 0;
}

START_TEST(a_confined_process_has_only_its_folders)
{
	const bool has_landlock = strcmp(sandbox_level(), "full") == 0;
	int status;

	printf("this kernel's sandbox: %s\n", sandbox_level());
	assert_exit(run("mkdir toolkit scratch; touch toolkit/h.h secret far.h; ln -s ../far.h "
			"toolkit/link.h"),
		    0);
	if (fork() == 0)
		_exit(try_everything(has_landlock));
	wait(&status);
	ck_assert_int_eq(status >> 8 | (status & 0xFF) << 8, 0);
}
END_TEST

START_TEST(each_compiler_runs_confined)
{
	const json_t *worker;
	size_t confined = 0;
	size_t i;

	daemon_start("");
	jitctl(0, "link %s --arch sm_90", data_path("saxpy.cu"));
	jitctl(0, "compile %s --arch sm_80,sm_90 -o k.fatbin", data_path("saxpy.cu"));

	const json_t *status = daemon_status();

	ck_assert_str_eq(json_text(status, "sandbox"), sandbox_level());
	assert_has(run("jitctl status").out, "sandbox");
	json_array_foreach(json_object_get(status, "workers"), i, worker) {
		if (strstr(json_text(worker, "tool"), "loader"))
			continue;
		assert_has(run("cat /proc/%lld/status", json_int(worker, "pid")).out,
			   "NoNewPrivs:\t1\nSeccomp:\t2");
		confined++;
	}
	ck_assert_uint_ge(confined, 4);
}
END_TEST

static const char *output_of(unsigned user, const char *arguments)
{
	return run("rm -f out; %s jitctl %s 2>&1; cat out", as_user(user), arguments).out;
}

START_TEST(no_request_reads_the_files_of_another_or_of_the_daemon)
{
	static const char *const tries[] = {
		"compile k.cu --arch sm_90 --emit ptx -o out",
		"compile empty.cu --arch sm_90 --emit ptx -o out -- -include private/secret.h",
		"compile angle.cu --arch sm_90 --emit ptx -o out -I private",
		"compile climb.cu --arch sm_90 --emit ptx -o out",
		"compile empty.cu --arch sm_90 -- -Xptxas --options-file=private/secret.h",
		"compile empty.cu --arch sm_90 -- --options-file private/secret.h",
		"link private/secret.h --arch sm_90"
	};

	if (!invite_users())
		return;
	daemon_start("");
	put("private/secret.h", "__device__ int x = 424242;\n");
	put("k.cu", "#include \"private/secret.h\"\n");
	put("angle.cu", "#include <secret.h>\n");
	put("climb.cu", format("#include <../../../../../../../../../..%s/private/secret.h>\n",
			       getenv("HOME")));
	put("empty.cu", "// nothing\n");
	put("file.ptx", format(".version 8.0\n.target sm_80\n.address_size 64\n.file 1 "
			       "\"%s/private/secret.h\"\n"
			       ".visible .entry k() {\n.loc 1 1 1\nret;\n}\n",
			       getenv("HOME")));
	/* The owner's own results are in the cache, for the other to hit if it could. */
	for (const char *const *owner = (const char *[]){ "61001", "0", nullptr }; *owner;
	     owner++) {
		assert_exit(run("chown -R %s private; chmod 700 private", *owner), 0);
		for (size_t i = 0; i < COUNT(tries); i++) {
			const char *own =
				output_of((unsigned)strtol(*owner, nullptr, 10), tries[i]);

			if (i < 3)
				assert_has(own, "424242");
			ck_assert_msg(!strstr(output_of(61002, tries[i]), "424242"), "%s",
				      tries[i]);
		}
	}
	assert_exit(run("%s jitctl compile file.ptx -o with -- -lineinfo; rm -r private; "
			"ptxas -arch=sm_80 -lineinfo file.ptx -o without; for f in with without; "
			"do objcopy -I elf64-little --dump-section .debug_line=$f.lines $f; done; "
			"cmp with.lines without.lines",
			as_user(61002)),
		    0);
	assert_exit(run("%s ls cache", as_user(61002)), 2);
}
END_TEST

static const char *ask_as(unsigned user, const char *line)
{
	put("line", format("%s\n", line));
	return run("tr \\' '\"' <line | %s socat -t 20 - UNIX-CONNECT:$JITD_SOCKET", as_user(user))
		.out;
}

START_TEST(nobody_plants_an_entry_or_uses_the_owners_methods)
{
	if (!invite_users())
		return;
	daemon_start("");
	put("k.ptx", numbered_ptx(1));

	const char *digest = run("sha256sum <k.ptx | head -c 64").out;

	/* It names the other's source, and sends its own. */
	assert_has(run("{ echo "
		       "'{\"id\":1,\"method\":\"compile\",\"params\":{\"source\":{\"sha256\":\"%"
		       "s\"},\"options\":\"arch=80\"}}'; sleep 1; "
		       "echo '{\"id\":1,\"result\":\".version 8.0\\\\n.target sm_80\"}'; } | %s "
		       "socat -t 20 - UNIX-CONNECT:$JITD_SOCKET",
		       digest, as_user(61002))
			   .out,
		   "does not have the digest");
	assert_has(output_of(61001, "compile k.ptx --arch sm_80 --load never"), "k1: ");
	ck_assert_int_eq(daemon_stat("hits"), 0);
	assert_has(ask_as(61002, "{'id':1,'method':'stop'}"), "denied");
	assert_has(
		ask_as(61002,
		       "{'id':1,'method':'add_nvrtc','params':{'libraries':['','/lib/evil.so']}}"),
		"denied");
	ck_assert_ptr_null(strstr(output_of(61002, "status --json"), "61001"));
}
END_TEST

START_TEST(another_nvrtc_is_served_only_once_the_owner_adds_it)
{
	static const char library[] = OTHER_RELEASES "/nvrtc-12.9/libnvrtc.so.12";

	if (!invite_users())
		return;
	put("k.cu", "__global__ void k() {}\n");
	assert_exit(run("cp $(command -v nvrtc-opened) bin; cp -r $(dirname %s) nvrtc; chmod -R "
			"a+rX nvrtc bin",
			library),
		    0);
	/* A sanitizer's dlopen() does not look beside NVRTC. */
	if (IS_SANITIZED)
		setenv("LD_LIBRARY_PATH", format("%s/nvrtc", getenv("HOME")), 1);
	for (int added = 0; added < 2; added++) {
		daemon_start(added ? format("--set cuda.nvrtc=%s", library) : "");
		assert_exit(run("%s ASAN_OPTIONS=detect_leaks=0 NVRTC=nvrtc/libnvrtc.so.12 jitctl "
				"run nvrtc-opened k.cu ours",
				as_user(61001)),
			    0);
		assert_has(read_file("ours.ptx").data, "release 12.9");
		ck_assert_int_eq(daemon_stat("bypassed_compiler"), !added);
		ck_assert_int_eq(daemon_stat("compiles"), added);
		daemon_stop();
	}
}
END_TEST

/* The recipe of docs/service.md, with new namespaces for a container. */
START_TEST(a_client_in_a_container_compiles_its_own_files)
{
	if (!invite_users() || run("unshare -mnp -f true").status != 0)
		return;
	assert_exit(run("mkdir sockets inside; echo '#define N 1' >inside/n.h"), 0);
	setenv("JITD_SOCKET", format("%s/sockets/jitd.sock", getenv("HOME")), 1);
	daemon_start("");
	put("container",
	    "set -e; mount -t tmpfs none /run; mkdir /run/jitd; mount --bind sockets /run/jitd\n"
	    "mount -t tmpfs none inside; echo '#define N 77' >inside/n.h\n"
	    "printf '#include \"n.h\"\\n__device__ int n = N;' >inside/k.cu\n"
	    "export JITD_SOCKET=/run/jitd/jitd.sock\n"
	    "jitctl status; jitctl compile ~/inside/k.cu --arch sm_90 -o k.ptx; touch compiled\n"
	    "while jitctl status; do sleep 0.05; done; touch down\n"
	    "until jitctl status; do sleep 0.05; done; touch up\n");
	run("timeout 100 unshare -mnp -f --kill-child --mount-proc sh container &");
	EVENTUALLY(access("compiled", F_OK) == 0);
	assert_has(read_file("k.ptx").data, "= 77");
	daemon_stop();
	EVENTUALLY(access("down", F_OK) == 0);
	daemon_start("");
	EVENTUALLY(access("up", F_OK) == 0);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, a_confined_process_has_only_its_folders);
	tcase_add_test(tests, each_compiler_runs_confined);
	tcase_add_test(tests, no_request_reads_the_files_of_another_or_of_the_daemon);
	tcase_add_test(tests, nobody_plants_an_entry_or_uses_the_owners_methods);
	tcase_add_test(tests, another_nvrtc_is_served_only_once_the_owner_adds_it);
	tcase_add_test(tests, a_client_in_a_container_compiles_its_own_files);
	return nullptr;
}
