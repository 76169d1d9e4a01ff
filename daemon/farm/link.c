#include "daemon/farm/link.h"

#include <hiredis/sds.h>
#include <stdio.h>

#include "daemon/counters.h"
#include "daemon/farm/events.h"
#include "daemon/log.h"
#include "daemon/settings.h"

constexpr int RETRY_MS = 1000;
constexpr int CONNECT_MS = 2000;
constexpr int MOST_WORDS = 12;

struct command {
	struct link *link;
	link_callback *callback;
	void *context;
};

static void on_timer(uv_timer_t *timer);

static void wake_in(struct link *link, uint64_t milliseconds)
{
	uv_timer_start(&link->timer, on_timer, milliseconds, 0);
}

/* hiredis then fails each pending command. `is_freed`: it is freeing the context already. */
static void go_down(struct link *link, const char *cause, bool is_freed)
{
	redisAsyncContext *context = link->context;
	const bool is_news = link->is_up || strcmp(link->trouble, cause) != 0;

	snprintf(link->trouble, sizeof(link->trouble), "%s", cause);
	link->context = nullptr;
	link->is_up = false;
	wake_in(link, RETRY_MS);
	if (context)
		context->data = nullptr;
	if (context && !is_freed)
		redisAsyncFree(context);
	if (is_news && link->changed)
		link->changed(link);
}

static void on_event(const redisAsyncContext *context, int status)
{
	if (status != REDIS_OK && context->data)
		go_down(context->data, context->errstr, true);
}

static void on_reply(redisAsyncContext *context, void *reply, void *private)
{
	struct command *command = private;

	/* What the callback goes on to send must fail at once. */
	if (!reply && context->data)
		go_down(context->data, context->err ? context->errstr : "the connection was closed",
			true);
	command->link->pending--;
	command->link->progress_at = loop_now();
	if (command->callback)
		command->callback(command->context, reply);
	free(command);
}

static bool send_now(struct link *link, link_callback *callback, void *context,
		     const struct bytes *words, size_t count)
{
	struct command *command = allocate(sizeof(*command));
	const char *data[MOST_WORDS];
	size_t sizes[MOST_WORDS];

	*command = (struct command){ link, callback, context };
	for (size_t i = 0; i < count; i++) {
		data[i] = words[i].data;
		sizes[i] = words[i].size;
	}
	if (redisAsyncCommandArgv(link->context, on_reply, command, (int)count, data, sizes) !=
	    REDIS_OK) {
		free(command);
		return false;
	}
	if (link->pending++ == 0) {
		link->progress_at = loop_now();
		wake_in(link, settings.farm_timeout_ms);
	}
	return true;
}

bool link_send(struct link *link, link_callback *callback, void *context, const struct bytes *words,
	       size_t count)
{
	return link->is_up && send_now(link, callback, context, words, count);
}

/* A failure stays in the context, and shows when the loop comes to it. */
void link_hurry(struct link *link)
{
	constexpr int NEAR_US =
		200; /* a server close by answers sooner than a sleeping core wakes up */

	if (link->is_up && link->pending == 1)
		redisBufferWrite(&link->context->c, nullptr);
	loop_stay_awake(NEAR_US);
}

static void on_greeting(void *context, const redisReply *reply)
{
	struct link *link = context;

	if (reply && reply->type == REDIS_REPLY_ERROR) {
		go_down(link, reply->str, false);
	} else if (reply && link->context && !link->pending) {
		link->is_up = true;
		if (link->changed)
			link->changed(link);
	}
}

static void connect_to(struct link *link, const char *number)
{
	const struct address *address = link->address;

	if (!(link->context = redisAsyncConnect(number, (int)strtol(address->port, nullptr, 10))) ||
	    link->context->err || !events_attach(link->context)) {
		go_down(link,
			link->context && link->context->err ? link->context->errstr
							    : "out of memory",
			false);
		return;
	}
	link->context->data = link;
	redisAsyncSetConnectCallback(link->context, on_event);
	redisAsyncSetDisconnectCallback(link->context, on_event);
	if (*address->password || *address->user)
		send_now(link, on_greeting, link,
			 (struct bytes[]){ W("AUTH"), W(*address->user ? address->user : "default"),
					   W(address->password) },
			 3);
	if (strcmp(address->database, "0") != 0)
		send_now(link, on_greeting, link,
			 (struct bytes[]){ W("SELECT"), W(address->database) }, 2);
	/* A read-only account may have no right to PING. */
	send_now(link, on_greeting, link, (struct bytes[]){ W("GET"), W("jitd:hello") }, 2);
}

/* Each try takes the next of the host's addresses. */
static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *all)
{
	struct link *link = CONTAINER(request, struct link, resolving);
	const struct addrinfo *chosen = all;
	char number[INET6_ADDRSTRLEN];

	link->is_resolving = false;
	for (unsigned skip = link->tries++ % 12; chosen && skip; skip--)
		chosen = chosen->ai_next ? chosen->ai_next : all;
	if (status == 0 && chosen &&
	    (status = uv_ip_name(chosen->ai_addr, number, sizeof(number))) == 0)
		connect_to(link, number);
	else
		go_down(link, uv_strerror(status), false);
	uv_freeaddrinfo(all);
}

static void on_timer(uv_timer_t *timer)
{
	struct link *link = CONTAINER(timer, struct link, timer);

	if (!link->context && !link->is_resolving) {
		link->is_resolving =
			uv_getaddrinfo(uv_default_loop(), &link->resolving, on_resolved,
				       link->address->host, nullptr,
				       &(struct addrinfo){ .ai_socktype = SOCK_STREAM }) == 0;
		wake_in(link, RETRY_MS);
	}
	if (!link->context || !link->pending)
		return;

	/* A large value moves for a while before its reply is whole. An answer may also be waiting
	 * to be read. */
	const uint64_t progress = link->context->c.reader->len - sdslen(link->context->c.obuf);
	const uint64_t patience =
		link->is_up ? settings.farm_timeout_ms + link->patience_ms : CONNECT_MS;
	char byte;

	if ((progress != link->progress &&
	     (link->context->c.reader->len > 1 << 16 || sdslen(link->context->c.obuf))) ||
	    recv(link->context->c.fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
		link->progress_at = loop_now();
	link->progress = progress;
	if (loop_now() - link->progress_at >= patience)
		go_down(link, "the server did not answer in time", false);
	else
		wake_in(link, link->progress_at + patience - loop_now());
}

void link_start(struct link *link)
{
	snprintf(link->trouble, sizeof(link->trouble), "not connected yet");
	uv_timer_init(uv_default_loop(), &link->timer);
	wake_in(link, 0);
}
