#include "tests/support/test.h"

#include <libelf.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/digest.h"

constexpr int EXIT_SKIPPED = 77;

void harness_fail(const char *file, int line, const char *what)
{
	ck_abort_msg("%s:%d: %s", file, line, what);
	abort();
}

json_t *jitctl(int status, const char *arguments, ...)
{
	char line[8192];
	va_list args;

	va_start(args, arguments);
	vsnprintf(line, sizeof(line), arguments, args);
	va_end(args);

	const struct ran ran = run("jitctl --json %s", line);

	ck_assert_msg(ran.status == status, "jitctl %.1000s: exit status %d: %.2000s", line,
		      ran.status, ran.out[0] ? ran.out : ran.err);
	return parse(ran.out);
}

bool json_denies(const json_t *object, const char *name)
{
	return json_object_get(object, name) == json_false();
}

const char *error_of(const json_t *reply)
{
	return json_text(json_object_get(reply, "error"), "message");
}

const char *numbered_ptx(unsigned number)
{
	return format(".version 8.0\n.target sm_80\n.address_size 64\n"
		      ".visible .entry k%u(.param .u64 out) {\n"
		      ".reg .b64 %%to;\nld.param.u64 %%to, [out];\nst.u32 [%%to], %u;\nret;\n}\n",
		      number, number);
}

const char *machine_code(const char *cubin_path)
{
	const struct bytes file = read_file(cubin_path);
	struct hasher hasher;
	size_t functions = 0;
	size_t names;

	elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)file.data, file.size);

	REQUIRE(elf_getshdrstrndx(elf, &names) == 0);
	hasher_init(&hasher);
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (!(header->sh_flags & SHF_EXECINSTR))
			continue;
		hasher_add(&hasher, elf_strptr(elf, names, header->sh_name),
			   (struct bytes){ file.data + header->sh_offset, header->sh_size });
		functions++;
	}
	elf_end(elf);
	REQUIRE(functions > 0);

	const struct digest digest = hasher_finish(&hasher);
	const struct digest_hex hex = digest_hex(&digest);

	return format("%s", hex.text);
}

const char *compare_with_nvrtc(const char *source, const char *flags)
{
	const struct ran theirs = run("plain-nvrtc %s theirs.cubin %s", source, flags);
	const char *log = json_text(
		jitctl(theirs.status, "compile %s -o ours.cubin --load never -- %s", source, flags),
		"log");
	const char *note = strstr(log, "jitd note:");

	ck_assert_msg(strcmp(note ? format("%.*s", (int)(note - log), log) : log, theirs.err) == 0,
		      "with %s the log is\n%.1000s\nand not\n%.1000s", flags, log, theirs.err);
	if (theirs.status)
		return nullptr;
	ck_assert_msg(strcmp(machine_code("ours.cubin"), machine_code("theirs.cubin")) == 0,
		      "other code than NVRTC with %s", flags);
	return machine_code("ours.cubin");
}

bool invite_users(void)
{
	if (geteuid() != 0) {
		puts("a part is left out: only root can act as other users");
		return false;
	}
	/* The build folder may be closed to them. */
	assert_exit(run("chmod 777 . && mkdir -m 755 bin && cd '%s' && cp jitctl jitd-nvcc "
			"jitd-ptxas libjitd-*.so ~/bin && chmod 755 ~/bin/*",
			build_folder()),
		    0);
	umask(0);
	return true;
}

const char *as_user(unsigned user)
{
	return format("setpriv --reuid %u --regid %u --clear-groups env PATH=\"$HOME/bin:$PATH\"",
		      user, user);
}

pid_t busy_worker(const char *tool)
{
	const json_t *workers = json_object_get(daemon_status(), "workers");
	const json_t *worker;
	size_t i;

	json_array_foreach(workers, i, worker)
		if (json_flag(worker, "busy") && strstr(json_text(worker, "tool"), tool))
			return (pid_t)json_int(worker, "pid");
	return 0;
}

pid_t freeze_worker(void)
{
	static unsigned warm_ups = 900000;
	const json_t *worker;
	size_t i;

	write_file("warm-up.ptx", bytes_of(numbered_ptx(warm_ups++)));
	jitctl(0, "compile warm-up.ptx --arch sm_80 --load never");

	const json_t *workers = json_object_get(daemon_status(), "workers");

	json_array_foreach(workers, i, worker) {
		if (strstr(json_text(worker, "tool"), "PTX")) {
			REQUIRE(kill((pid_t)json_int(worker, "pid"), SIGSTOP) == 0);
			return (pid_t)json_int(worker, "pid");
		}
	}
	harness_fail(__FILE__, __LINE__, "there is no PTX worker");
}

int main(int, char **argv)
{
	Suite *suite = suite_create(path_base(argv[0]));
	TCase *tests = tcase_create("all");
	const char *obstacle = add_tests(tests);

	tcase_set_timeout(tests, 240);
	tcase_add_checked_fixture(tests, harness_begin, harness_end);
	suite_add_tcase(suite, tests);

	SRunner *runner = srunner_create(suite);

	if (obstacle)
		printf("skipped: %s\n", obstacle);
	else
		srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);

	printf("%d passed, %d failed, %d skipped\n", srunner_ntests_run(runner) - failed, failed,
	       obstacle != nullptr);
	srunner_free(runner);
	return obstacle ? EXIT_SKIPPED : failed > 0;
}
