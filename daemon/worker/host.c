#include "daemon/worker/host.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/io.h"

#define EXPORTED __attribute__((visibility("default")))

static unsigned cores = 1;

void host_prepare(void)
{
	/* Giving memory back after each job would make the next one fault it all in again. */
	mallopt(M_TRIM_THRESHOLD, 512 << 20);
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TOP_PAD, 4 << 20);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

void host_begin_job(unsigned threads)
{
	static bool lowered;

	cores = threads ? threads : 1;
	if (lowered)
		return;
	lowered = true;
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 5);

	/* If the machine runs out of memory, a compiler should go before anything else. */
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0) {
		io_write_all(fd, bytes_of("500"));
		close(fd);
	}
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and libc choose these names. */
long __real_sysconf(int name);
long __wrap_sysconf(int name);
int __xstat(int version, const char *path, struct stat *info);

long __wrap_sysconf(int name)
{
	return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? cores
									    : __real_sysconf(name);
}

/* The assembler would copy the time and size of each .file into the cubin. */
EXPORTED int __xstat(int version, const char *path, struct stat *info)
{
	(void)version;
	(void)path;
	(void)info;
	errno = ENOENT;
	return -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED FILE *fopen(const char *path, const char *mode)
{
	(void)path;
	(void)mode;
	errno = ENOENT;
	return NULL;
}
