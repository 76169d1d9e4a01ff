#include "daemon/farm/events.h"

#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/task.h"
#include "protocol/bytes.h"

struct events {
	uv_poll_t poll;
	struct task task;
	redisAsyncContext *context; /* null once it is freed */
	int wanted, polled;
};

static void on_ready(uv_poll_t *poll, int status, int ready)
{
	struct events *events = (struct events *)poll;

	/* After an error libuv polls no more, and hiredis learns the cause by reading. */
	if (status < 0) {
		events->polled = 0;
		task_wake(&events->task);
	}
	if (status < 0 || ready & UV_READABLE)
		redisAsyncHandleRead(events->context);
	if (events->context && ready & UV_WRITABLE)
		redisAsyncHandleWrite(events->context);
}

/* The socket mostly takes all there is, so that what is polled for never changes. */
static void settle(struct task *task)
{
	struct events *events = CONTAINER(task, struct events, task);

	if (events->wanted & ~events->polled & UV_WRITABLE &&
	    events->context->c.flags & REDIS_CONNECTED)
		redisAsyncHandleWrite(events->context);
	if (events->context && events->polled != events->wanted)
		uv_poll_start(&events->poll, events->polled = events->wanted, on_ready);
}

static void want(struct events *events, int event, bool is_wanted)
{
	events->wanted = is_wanted ? events->wanted | event : events->wanted & ~event;
	if (events->wanted != events->polled)
		task_wake(&events->task);
}

static void add_read(void *events)
{
	want(events, UV_READABLE, true);
}

static void drop_read(void *events)
{
	want(events, UV_READABLE, false);
}

static void add_write(void *events)
{
	want(events, UV_WRITABLE, true);
}

static void drop_write(void *events)
{
	want(events, UV_WRITABLE, false);
}

static void on_closed(uv_handle_t *poll)
{
	free(poll);
}

static void detach(void *data)
{
	struct events *events = data;

	events->context = nullptr;
	task_forget(&events->task);
	uv_close((uv_handle_t *)&events->poll, on_closed);
}

bool events_attach(redisAsyncContext *context)
{
	struct events *events = allocate(sizeof(*events));

	if (uv_poll_init(uv_default_loop(), &events->poll, context->c.fd) < 0) {
		free(events);
		return false;
	}
	events->task.run = settle;
	events->context = context;
	context->ev.data = events;
	context->ev.addRead = add_read;
	context->ev.delRead = drop_read;
	context->ev.addWrite = add_write;
	context->ev.delWrite = drop_write;
	context->ev.cleanup = detach;
	return true;
}
