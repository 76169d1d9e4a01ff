/*
 * For each compile NVRTC maps warm headers anew, in pieces of 64 KiB, and then takes a fault on
 * most pages. Copying them into memory that the worker has already is the same to NVRTC, and
 * quicker.
 */
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of larger headers, a compile touches too small a part. */
enum {
	MOST_KEPT = 32 << 20
};

/* Anonymous memory that stands in for such mappings. */
static char *start, *end;

static void *map(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (void *)syscall(SYS_mmap, at, size, protection, flags, fd, offset);
}

__attribute__((visibility("default"))) void *heap_mmap(void *address, size_t size, int protection,
						       int flags, int fd,
						       off_t offset) __asm__("mmap");

void *heap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	const bool is_writable = protection == (PROT_READ | PROT_WRITE);
	const bool is_piece = flags == (MAP_PRIVATE | MAP_FIXED) && is_writable;
	char *at = address;

	if (is_piece && !start)
		start = end = at;
	if (is_piece && at == end && (size_t)(end - start) + size <= MOST_KEPT &&
	    map(at, size, protection, flags | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == at)
		end += size;
	if (is_piece && at >= start && at + size <= end &&
	    pread(fd, at, size, offset) == (ssize_t)size)
		return at;
	/* After a compile, NVRTC clears the whole heap in this way. */
	if (at == start && size > (size_t)(end - start) &&
	    flags == (MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS) && is_writable &&
	    map(end, size - (size_t)(end - start), protection, flags, -1, 0) == end)
		return memset(start, 0, (size_t)(end - start));
	if (flags & MAP_FIXED && at < end && at + size > start)
		end = at > start ? at : start;
	return map(at, size, protection, flags, fd, offset);
}
