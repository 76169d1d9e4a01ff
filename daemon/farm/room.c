#include "daemon/farm/room.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "daemon/task.h"

enum {
	ROOM = 1 << 20,
	PAGE = 4096
};

static uv_work_t request; /* its `data` is the start of the room, while that is being filled */
static size_t used = ROOM;

/* This changes no byte, so it does not matter who owns the pages by now. */
static void fill(uv_work_t *work)
{
	madvise(work->data, ROOM - PAGE, MADV_POPULATE_WRITE);
}

static void on_filled(uv_work_t *work, int status)
{
	(void)status;
	work->data = NULL;
}

/* Freeing one such block makes glibc take the next from the heap, and keep it there. */
static char *find_free_heap(void)
{
	char *volatile spare = malloc(ROOM);

	free(spare);
	spare = malloc(ROOM);

	char *start = spare ? spare + -(uintptr_t)spare % PAGE : NULL;

	free(spare);
	return start;
}

void room_refill(size_t taken)
{
	used += taken;
	if (used < ROOM / 2 || taken > ROOM || request.data || !(request.data = find_free_heap()))
		return;
	used = 0;
	uv_queue_work(uv_default_loop(), &request, fill, on_filled);
}
