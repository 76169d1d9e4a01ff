/* Preloaded into a daemon, to make the allocation or the write fail that the test chooses. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/faults.h"

static struct faults *faults;

[[gnu::constructor]] static void share(void)
{
	const char *path = getenv("FAULTS");
	const int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	if (fd >= 0)
		faults = mmap(nullptr, sizeof(*faults), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static bool fails(enum fault_kind kind, int cause)
{
	if (!faults || faults->kind != kind || atomic_fetch_sub(&faults->left, 1) > 0 ||
	    (faults->met && !faults->lasts))
		return false;
	faults->met = true;
	errno = cause;
	return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

void *malloc(size_t size)
{
	return fails(FAULT_ALLOCATION, ENOMEM) ? nullptr : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails(FAULT_ALLOCATION, ENOMEM) ? nullptr : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return fails(FAULT_ALLOCATION, ENOMEM) ? nullptr : __libc_realloc(old, size);
}

/* All of SQLite's writes. */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	typeof(pwrite) *real = dlsym(RTLD_NEXT, "pwrite64");

	return fails(FAULT_WRITE, faults && faults->lasts ? ENOSPC : EIO)
		       ? -1
		       : real(fd, data, size, offset);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
