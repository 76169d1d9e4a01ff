#include "daemon/farm/room.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "daemon/task.h"

constexpr int ROOM = 1 << 20;
constexpr int PAGE = 4096;

static uv_work_t request;
static uintptr_t start; /* 0 unless the room is being filled */
static size_t used = ROOM;

/* This changes no byte, so it does not matter who owns the pages by now. */
static void fill(uv_work_t *)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	madvise((void *)start, ROOM - PAGE, MADV_POPULATE_WRITE);
}

static void on_filled(uv_work_t *, int)
{
	start = 0;
}

/* Where the next blocks will lie. */
static uintptr_t find_free_pages(void)
{
	void *volatile spare = malloc(ROOM);
	const uintptr_t first = ((uintptr_t)spare + PAGE - 1) / PAGE * PAGE;

	free(spare);
	return first;
}

void room_refill(size_t taken)
{
	used += taken;
	if (used < ROOM / 2 || taken > ROOM || start)
		return;
	used = 0;
	/* glibc maps the first block of this size apart, and takes later ones from the heap. */
	if (!request.loop)
		find_free_pages();
	if ((start = find_free_pages()))
		uv_queue_work(uv_default_loop(), &request, fill, on_filled);
}
