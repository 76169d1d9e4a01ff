/* The pollable form. Its descriptor is an epoll set, so it stays the same when the socket changes.
 */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/lib/client.h"

struct jitd_queue {
	struct session *session;
	int epoll, timer;
	uint64_t watched_connection;
	uint32_t watched_events;
	uint64_t timer_at;
};

struct jitd_queue *jitd_queue_new(struct jitd_client *client)
{
	struct jitd_queue *queue = client ? calloc(1, sizeof(*queue)) : nullptr;

	if (!queue)
		return nullptr;
	queue->session = client_new_session(client);
	queue->epoll = epoll_create1(EPOLL_CLOEXEC);
	queue->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (queue->session && epoll_ctl(queue->epoll, EPOLL_CTL_ADD, queue->timer,
					&(struct epoll_event){ .events = EPOLLIN }) == 0) {
		queue->session->epoll = queue->epoll;
		return queue;
	}
	jitd_queue_free(queue);
	return nullptr;
}

void jitd_queue_free(struct jitd_queue *queue)
{
	if (!queue)
		return;
	session_free(queue->session);
	if (queue->timer >= 0)
		close(queue->timer);
	if (queue->epoll >= 0)
		close(queue->epoll);
	free(queue);
}

int jitd_queue_fd(const struct jitd_queue *queue)
{
	return queue->epoll;
}

/* Makes the descriptor readable just when the session can advance, or has callbacks to run. */
static void watch(struct jitd_queue *queue)
{
	const struct session *session = queue->session;
	struct epoll_event event = { .events = EPOLLIN |
					       (wire_backlog(&session->wire) ? EPOLLOUT : 0) };
	bool is_new = queue->watched_connection != session->connections;
	uint64_t at = session->ended ? 1 : session->open ? session->retry_at : 0;

	if (session->wire.fd >= 0 && (is_new || event.events != queue->watched_events)) {
		epoll_ctl(queue->epoll, is_new ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, session->wire.fd,
			  &event);
		queue->watched_connection = session->connections;
		queue->watched_events = event.events;
	}
	if (at != queue->timer_at) {
		const struct itimerspec when = { .it_value = { (time_t)(at / 1000000),
							       (long)(at % 1000000 * 1000) } };

		timerfd_settime(queue->timer, TFD_TIMER_ABSTIME, &when, nullptr);
		queue->timer_at = at;
	}
}

uint64_t jitd_queue_submit(struct jitd_queue *queue, const struct jitd_request *request,
			   jitd_callback *callback, void *context)
{
	const struct call_spec spec = { .method = "compile", .request = request };
	uint64_t ticket = session_submit(queue->session, &spec, callback, context);

	session_advance(queue->session, false);
	watch(queue);
	return ticket;
}

size_t jitd_queue_dispatch(struct jitd_queue *queue)
{
	session_advance(queue->session, true);
	session_run_callbacks(queue->session);
	watch(queue);
	return queue->session->count;
}

void jitd_queue_cancel(struct jitd_queue *queue, uint64_t ticket)
{
	struct error err;

	error_set(&err, JITD_CANCELLED, "the request was cancelled");
	session_cancel(queue->session, ticket, &err);
	session_advance(queue->session, false);
	watch(queue);
}
