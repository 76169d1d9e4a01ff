#include "daemon/worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/landlock.h>
#include <linux/sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "protocol/text.h"

#define READ_FILE LANDLOCK_ACCESS_FS_READ_FILE
/* Of the kernel's third version of Landlock, which Debian 12's headers lack. */
#define TRUNCATE (1ULL << 14)

static struct text readable; /* paths, each with a NUL */

static long landlock_version(void)
{
	return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

static bool has_seccomp(void)
{
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr) < 0 && errno == EFAULT;
}

const char *sandbox_level(void)
{
	static const char *const names[2][2] = { { "none", "seccomp" }, { "landlock", "full" } };

	return names[landlock_version() > 0][has_seccomp()];
}

static int allow_link(const char *path, const struct stat *, int kind, struct FTW *)
{
	char target[PATH_MAX];

	if (kind == FTW_SL && realpath(path, target))
		sandbox_allow(target);
	return 0;
}

void sandbox_allow(const char *folder)
{
	for (struct bytes rest = text_bytes(&readable), known; bytes_split(&rest, '\0', &known);)
		if (strncmp(folder, known.data, known.size) == 0 &&
		    (!folder[known.size] || folder[known.size] == '/'))
			return;
	text_add_word(&readable, bytes_of(folder));
	nftw(folder, allow_link, 16, FTW_PHYS);
}

/* What is not there needs no rule. */
static bool add_rule(int rules, const char *path, uint64_t rights)
{
	const struct landlock_path_beneath_attr rule = { rights, open(path, O_PATH | O_CLOEXEC) };
	const bool ok = rule.parent_fd < 0 || syscall(SYS_landlock_add_rule, rules,
						      LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;

	close(rule.parent_fd);
	return ok;
}

static bool confine_files(const char *scratch)
{
	const long version = landlock_version();
	/* Each of the first three versions knows one more right. */
	const struct landlock_ruleset_attr known = { (1ULL << (version < 3 ? 12 + version : 15)) -
						     1 };

	if (version <= 0)
		return true;

	const int rules = (int)syscall(SYS_landlock_create_ruleset, &known, sizeof(known), 0);
	bool ok = rules >= 0 && !readable.failed && add_rule(rules, "/dev/urandom", READ_FILE) &&
		  add_rule(rules, scratch,
			   known.handled_access_fs & (READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |
						      LANDLOCK_ACCESS_FS_MAKE_REG |
						      LANDLOCK_ACCESS_FS_REMOVE_FILE | TRUNCATE));

	for (struct bytes rest = text_bytes(&readable), path;
	     ok && bytes_split(&rest, '\0', &path);)
		ok = add_rule(rules, path.data, READ_FILE);
	ok = ok && syscall(SYS_landlock_restrict_self, rules, 0) == 0;
	close(rules);
	return ok;
}

#define CALL(name) SCMP_SYS(name)

static const int allowed[] = {
	CALL(read),
	CALL(write),
	CALL(readv),
	CALL(writev),
	CALL(pread64),
	CALL(pwrite64),
	CALL(recvfrom),
	CALL(lseek),
	CALL(close),
	CALL(fstat),
	CALL(ftruncate),
	CALL(dup),
	CALL(dup2),
	CALL(dup3),
	CALL(poll),
	CALL(open),
	CALL(openat),
	CALL(stat),
	CALL(lstat),
	CALL(newfstatat),
	CALL(statx),
	CALL(access),
	CALL(getcwd),
	CALL(unlink),
	CALL(memfd_create),
	CALL(mmap),
	CALL(munmap),
	CALL(mremap),
	CALL(mprotect),
	CALL(madvise),
	CALL(brk),
	CALL(futex),
	CALL(set_robust_list),
	CALL(rseq),
	CALL(sched_yield),
	CALL(sched_getaffinity),
	CALL(sched_get_priority_max),
	CALL(sched_get_priority_min),
	CALL(getpriority),
	CALL(rt_sigaction),
	CALL(rt_sigprocmask),
	CALL(rt_sigreturn),
	CALL(sigaltstack),
	CALL(restart_syscall),
	CALL(getpid),
	CALL(gettid),
	CALL(getuid),
	CALL(geteuid),
	CALL(getgid),
	CALL(getegid),
	CALL(clock_gettime),
	CALL(clock_getres),
	CALL(gettimeofday),
	CALL(time),
	CALL(times),
	CALL(nanosleep),
	CALL(clock_nanosleep),
	CALL(getrusage),
	CALL(sysinfo),
	CALL(uname),
	CALL(getrandom),
	CALL(getrlimit),
	CALL(setrlimit),
	CALL(exit),
	CALL(exit_group),
};

/* Any other call fails as one that the kernel lacks. That also makes libc use clone() for clone3().
 */
static bool confine_calls(void)
{
	const struct {
		int call;
		struct scmp_arg_cmp condition;
	} narrowed[] = {
		{ CALL(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD) },
		{ CALL(tgkill), SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid()) },
		{ CALL(prlimit64), SCMP_A0(SCMP_CMP_EQ, 0) },
		{ CALL(fcntl), SCMP_A1(SCMP_CMP_LE, F_SETFL) },
	};
	scmp_filter_ctx filter = has_seccomp() ? seccomp_init(SCMP_ACT_ERRNO(ENOSYS)) : nullptr;
	bool ok = filter != nullptr;

	if (!has_seccomp())
		return true;
	/* Older kernels would otherwise turn on a mitigation that slows compilers. Not all have the
	 * flag. */
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	for (size_t i = 0; i < COUNT(allowed) && ok; i++)
		ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0;
	for (size_t i = 0; i < COUNT(narrowed) && ok; i++)
		ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, narrowed[i].call, 1,
				      narrowed[i].condition) == 0;
	ok = ok && seccomp_load(filter) == 0;
	seccomp_release(filter);
	return ok;
}

int sandbox_enter(const char *scratch, struct error *err)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !confine_files(scratch) ||
	    !confine_calls())
		return FAIL(err, JITD_UNAVAILABLE, "cannot confine a worker: %s", strerror(errno));
	return 0;
}
