/*
 * With warm headers, NVRTC maps its heap anew for each compile, in pieces of 64 KiB: from their
 * file, and from a scratch file of zeros. Then it takes a fault on most pages. Anonymous memory
 * that the worker has already is the same to NVRTC, and quicker.
 */
#include "daemon/worker/heap.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of larger headers, a compile touches too small a part for copying them to pay. */
constexpr int KEPT = 32 << 20;

int heap_scratch_fd = -1;

static char *start;
static char *end;   /* known once NVRTC has cleared the heap */
static char *kept;  /* up to here it is anonymous, and stays from one compile to the next */
static char *dirty; /* from here on it is still zero */

static void *map(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (void *)syscall(SYS_mmap, at, size, protection, flags, fd, offset);
}

/* After a compile, NVRTC maps anonymous memory over the whole heap, only to let go of it. */
static bool clear(size_t size)
{
	const size_t rest = size - (size_t)(kept - start);

	if (map(kept, rest, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1,
		0) != kept)
		return false;
	dirty = dirty < kept ? dirty : kept;
	end = start + size;
	kept = start + KEPT;
	return true;
}

static bool supply(char *at, size_t size, int fd, off_t offset)
{
	const bool is_zero = at >= dirty;

	dirty = at + size > dirty ? at + size : dirty;
	if (fd == heap_scratch_fd && is_zero)
		return true;
	if (at + size > kept)
		return false;
	return fd == heap_scratch_fd ? memset(at, 0, size) != nullptr
				     : pread(fd, at, size, offset) == (ssize_t)size;
}

[[gnu::visibility("default")]] void *heap_mmap(void *address, size_t size, int protection,
					       int flags, int fd, off_t offset) __asm__("mmap");

void *heap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	const bool is_writable = protection == (PROT_READ | PROT_WRITE);
	const bool is_piece = is_writable && flags == (MAP_PRIVATE | MAP_FIXED);
	char *at = address;

	if (is_piece && !start)
		start = end = dirty = kept = at;
	if (is_piece && at >= start && at + size <= end && supply(at, size, fd, offset))
		return at;
	if (is_writable && flags == (MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS) && at == start &&
	    size > KEPT && clear(size))
		return at;
	if (flags & MAP_FIXED && at < kept && at + size > start)
		kept = at > start ? at : start;
	return map(at, size, protection, flags, fd, offset);
}
