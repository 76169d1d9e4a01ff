/*
 * One connection to the server, which is made again by itself. A server that is silent for
 * farm.timeout counts as gone, so no caller waits longer, and none waits at all while it is away.
 */
#pragma once

#include <hiredis/async.h>

#include "daemon/farm/address.h"
#include "daemon/task.h"
#include "protocol/bytes.h"

/* Starts as {}. */
struct link {
	const struct address *address;
	uint64_t patience_ms;               /* more than farm.timeout, for commands that block */
	void (*changed)(struct link *link); /* may be null; it is up now, or down */

	bool is_up;
	char trouble[200]; /* why not */
	redisAsyncContext *context;
	uv_getaddrinfo_t resolving;
	bool is_resolving;
	uv_timer_t timer;
	unsigned tries;
	uint64_t pending, progress, progress_at;
};

/* `reply` is null if the link went down. */
typedef void link_callback(void *context, const redisReply *reply);

void link_start(struct link *link);
/* False, with no callback, unless the link is up. `callback` may be null. */
bool link_send(struct link *link, link_callback *callback, void *context, const struct bytes *words,
	       size_t count);

/* For a command that a caller waits for: sends it now, and not in the loop's next turn. */
void link_hurry(struct link *link);

#define W(string) bytes_of(string)
#define LINK_SEND(link, callback, context, ...)                                   \
	link_send(link, callback, context, (const struct bytes[]){ __VA_ARGS__ }, \
		  COUNT(((const struct bytes[]){ __VA_ARGS__ })))
