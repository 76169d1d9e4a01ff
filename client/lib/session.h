/*
 * Requests in flight to the daemon, over one connection that is made again when it breaks. Both the
 * blocking and the pollable calls are loops around session_advance(). One thread at a time.
 */
#pragma once

#include "client/lib/request.h"
#include "client/lib/wire.h"

struct exchange;

struct session {
	char *socket; /* null: find or start the daemon */
	bool may_start;
	char *record; /* the file that requests are noted in, or null */
	pid_t process;
	struct wire wire;
	int epoll;            /* a set that the socket may be in, or -1 */
	uint64_t connections; /* made so far */
	uint64_t last_id;
	unsigned spin_pause;
	struct exchange *open;                     /* by id, the oldest first */
	struct exchange *ended;                    /* wait for their callbacks */
	size_t count;                              /* of both */
	uint64_t retry_at, lost_at, dialing_since; /* clock_us(), or 0 */
};

/* `socket` may be null. Returns null when out of memory. */
struct session *session_new(const char *socket);
/* Lets a daemon that is running wake up while the first request is being prepared. */
void session_connect_ahead(struct session *session);

/* Cancels what is open. In a forked child it only lets go of memory and descriptors. */
void session_free(struct session *session);

/* Returns the id, or 0 when out of memory. Nothing is sent before session_advance(). */
uint64_t session_submit(struct session *session, const struct call_spec *spec,
			jitd_callback *callback, void *context);
void session_cancel(struct session *session, uint64_t id, const struct error *why);
void session_cancel_all(struct session *session, const struct error *why);

/* Connects and sends. With `receive`, also reads what has arrived. Never waits for the daemon. */
void session_advance(struct session *session, bool receive);
void session_run_callbacks(struct session *session);

/* Advances until nothing is open, cancelling what is left at `deadline` (0: never). */
void session_finish(struct session *session, uint64_t deadline);

/* Waits for one event, but not past `deadline`, and runs callbacks. */
void session_wait(struct session *session, uint64_t deadline);
/* A callback whose context is where the result goes. */
jitd_callback session_keep_result;

/* One blocking call. */
struct jitd_result *session_call(struct session *session, const struct call_spec *spec,
				 uint64_t deadline);
