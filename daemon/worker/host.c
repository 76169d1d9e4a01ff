#include "daemon/worker/host.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "daemon/worker/files.h"
#include "daemon/worker/sandbox.h"
#include "daemon/worker/serve.h"
#include "protocol/io.h"

#define EXPORTED [[gnu::visibility("default")]]

/* With less, the daemon sometimes waits for the end of a compiler's time slice to answer a hit. */
constexpr int NICENESS = 10;

static unsigned cores = 1;
static bool clock_shown;

/*
 * Where the kernel groups processes by session, niceness counts only within the tool's session, so
 * that needs its own. The kernel takes ten such changes a second, so later jobs try again.
 */
static void lower_session(bool is_first_job)
{
	static int fd = -1;

	if (is_first_job)
		fd = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
	if (fd >= 0 && (dprintf(fd, "%d", NICENESS) > 0 || errno != EAGAIN)) {
		close(fd);
		fd = -1;
	}
}

/* The compiler sees as many cores as the job has threads. */
static int begin_job(const struct job_request *job, struct error *err)
{
	static bool is_confined;

	cores = json_int(job->params, "threads") ? (unsigned)json_int(job->params, "threads") : 1;
	lower_session(!is_confined);
	if (is_confined)
		return 0;
	is_confined = true;
	setpriority(PRIO_PROCESS, 0,
		    bytes_are(job->message->method, "warm")
			    ? 19
			    : getpriority(PRIO_PROCESS, 0) + NICENESS);

	/* If the machine runs out of memory, a compiler should go before anything else. */
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0) {
		io_write_all(fd, bytes_of("500"));
		close(fd);
	}
	/* Some releases of NVRTC open() a temporary file, which only that folder allows. */
	if (*json_text(job->params, "scratch"))
		setenv("TMPDIR", json_text(job->params, "scratch"), 1);
	return sandbox_enter(json_text(job->params, "scratch"), err);
}

void host_prepare(void)
{
	/* Giving memory back after each job would make the next one fault it all in again. */
	mallopt(M_TRIM_THRESHOLD, 512 << 20);
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TOP_PAD, 4 << 20);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	/* A worker could not read the time zone. */
	tzset();
	worker_before_job = begin_job;
	parent_sandbox = sandbox_level();
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and libc choose these names. */
long __real_sysconf(int name);
long __wrap_sysconf(int name);
int __xstat(int version, const char *path, struct stat *info);
int _IO_getc(FILE *stream);

long __wrap_sysconf(int name)
{
	return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? cores
									    : __real_sysconf(name);
}

/* NVRTC reads its headers byte by byte, on one thread. Locking for each took 4% of a compile. */
EXPORTED int _IO_getc(FILE *stream)
{
	return getc_unlocked(stream);
}

[[gnu::alias("_IO_getc")]] EXPORTED int host_getc(FILE *stream) __asm__("getc");

/* With no job of NVRTC's in hand, nothing exists: the assembler would copy each .file's time. */
EXPORTED int __xstat(int, const char *path, struct stat *info)
{
	return files_stat(path, info);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED FILE *host_fopen(const char *path, const char *mode) __asm__("fopen");
[[gnu::alias("fopen")]] EXPORTED FILE *fopen64(const char *path, const char *mode);

FILE *host_fopen(const char *path, const char *mode)
{
	return files_open(path, mode);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
EXPORTED int mkstemp(char *)
{
	return memfd_create("scratch", MFD_CLOEXEC);
}

EXPORTED char *getcwd(char *buffer, size_t size)
{
	const char *folder = files_working_folder();

	if (!buffer)
		return strdup(folder);
	errno = ERANGE;
	return strlen(folder) < size ? memcpy(buffer, folder, strlen(folder) + 1) : nullptr;
}

EXPORTED char *ctime(const time_t *time)
{
	static const char poisoned[] = "Sun \"" CLOCK_POISON "\" \"" CLOCK_POISON "\"00 0000\n";
	static char text[32];

	return clock_shown ? ctime_r(time, text) : memcpy(text, poisoned, sizeof(poisoned));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void host_show_clock(bool shown)
{
	clock_shown = shown;
}

static int shed_object(struct dl_phdr_info *object, size_t, void *)
{
	const uintptr_t page = (uintptr_t)getpagesize();

	for (const Elf64_Phdr *part = object->dlpi_phdr;
	     part < object->dlpi_phdr + object->dlpi_phnum; part++) {
		const uintptr_t start =
			(object->dlpi_addr + part->p_vaddr + page - 1) / page * page;

		if (part->p_type == PT_LOAD && !(part->p_flags & PF_W) && part->p_memsz > 2 * page)
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			madvise((void *)start, (part->p_memsz - page) / page * page, MADV_DONTNEED);
	}
	return 0;
}

void host_shed_pages(void)
{
	malloc_trim(0);
	dl_iterate_phdr(shed_object, nullptr);
}
