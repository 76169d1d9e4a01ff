#include "client/lib/session.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "client/lib/answer.h"
#include "client/lib/dial.h"
#include "client/lib/record.h"
#include "client/lib/result.h"
#include "protocol/io.h"
#include "protocol/places.h"

constexpr int RETRY_US = 5000;
constexpr int RESTART_US = 2000000; /* how long a daemon that was lost may take to come back */
constexpr int START_US = 15000000;  /* and one that is busy, or being started */
constexpr int MAX_LOSSES = 3;
constexpr int FIRST_PAUSE = 4; /* calls */
constexpr int LONG_PAUSE = 1000;
constexpr int SPIN_US = 200; /* a hit comes back sooner than a sleeping core wakes up */
/* The daemon stays awake about as long as a fingerprint of this size takes. */
constexpr int KNOCK_UP_TO = 1024 * 1024;

struct exchange {
	uint64_t id;
	struct jitd_request request;
	const struct client_job *job;
	struct source_name source_name;
	struct text line;
	char *working_folder;
	unsigned losses; /* of the connection, which this request may have caused */
	struct jitd_result *result;
	jitd_callback *callback;
	void *context;
	UT_hash_handle hh;
	struct exchange *prev, *next;
};

struct session *session_new(const char *socket)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session || (socket && !(session->socket = strdup(socket)))) {
		free(session);
		return nullptr;
	}
	session->may_start = true;
	session->record =
		environment(RECORD_VARIABLE) ? strdup(environment(RECORD_VARIABLE)) : nullptr;
	session->epoll = -1;
	session->spin_pause = FIRST_PAUSE;
	session->process = getpid();
	wire_init(&session->wire);
	return session;
}

static struct exchange *find(const struct session *session, uint64_t id)
{
	struct exchange *exchange;

	HASH_FIND(hh, session->open, &id, sizeof(id), exchange);
	return exchange;
}

static struct exchange *find_by_json(const struct session *session, struct bytes id)
{
	uint64_t number;

	return span_number(id, &number) ? find(session, number) : nullptr;
}

static void end(struct session *session, struct exchange *exchange, struct jitd_result *result)
{
	if (exchange->hh.tbl)
		HASH_DEL(session->open, exchange);
	exchange->result = result;
	DL_APPEND(session->ended, exchange);
}

static void fail_all(struct session *session, const struct error *err)
{
	struct exchange *exchange;
	struct exchange *next;

	HASH_ITER(hh, session->open, exchange, next)
		end(session, exchange, result_from_error(err));
}

void session_run_callbacks(struct session *session)
{
	while (session->ended) {
		struct exchange *exchange = session->ended;

		DL_DELETE(session->ended, exchange);
		session->count--;
		if (exchange->callback)
			exchange->callback(exchange->result, exchange->context);
		else
			jitd_result_free(exchange->result);
		text_fini(&exchange->line);
		free(exchange->working_folder);
		free(exchange);
	}
}

void session_free(struct session *session)
{
	struct exchange *exchange;
	struct error err;

	if (!session)
		return;

	bool inherited = session->process != getpid();

	error_set(&err, JITD_CANCELLED, "the request was cancelled");
	while (session->count) {
		session_cancel_all(session, &err);
		if (!inherited && session->wire.fd >= 0)
			wire_flush(&session->wire);
		DL_FOREACH(session->ended, exchange)
			exchange->callback = inherited ? nullptr : exchange->callback;
		session_run_callbacks(session);
	}
	wire_close(&session->wire, inherited);
	free(session->record);
	free(session->socket);
	free(session);
}

/* A connection's first request does without the secret for fingerprints. */
static struct source_name name_large_source(struct session *session, struct bytes source)
{
	static const char hello[] = "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"hello\"}\n";
	struct wire *wire = &session->wire;

	if (wire->fd >= 0 && wire->naming.has_secret == SECRET_UNKNOWN) {
		wire_add(wire, &(struct text){ (char *)hello, sizeof(hello) - 1 }, nullptr, 0);
		wire->naming.has_secret = SECRET_ASKED;
	}
	if (!session->open && source.size <= KNOCK_UP_TO)
		wire_knock(wire);
	return naming_choose(&wire->naming, source, !session->open);
}

static int write_line(struct session *session, struct exchange *exchange, struct call_spec spec,
		      struct error *err)
{
	if (spec.request) {
		if (request_adopt(spec.request, &exchange->request, err) < 0)
			return -1;
		spec.request = &exchange->request;
	}
	if (exchange->request.language == JITD_CUDA || exchange->request.input_count)
		spec.working_folder = exchange->working_folder =
			spec.working_folder ? strdup(spec.working_folder) : get_current_dir_name();
	else
		spec.working_folder = nullptr;
	if (exchange->request.source_size >= LARGE_SOURCE)
		spec.source_name = exchange->source_name =
			name_large_source(session, request_source(&exchange->request));
	message_begin_request(&exchange->line, exchange->id,
			      exchange->request.input_count ? "link" : spec.method);
	if (request_write_params(&spec, &exchange->line, err) < 0)
		return -1;
	message_end(&exchange->line, &(struct slice){ nullptr, spec.attachment },
		    spec.attachment.size > 0);
	if (spec.attachment.size)
		text_add_bytes(&exchange->line, spec.attachment);
	if (session->record)
		record_request(session->record, &spec);
	return exchange->line.failed ? FAIL_NO_MEMORY(err) : 0;
}

static void send_request(struct wire *wire, const struct exchange *exchange)
{
	struct text line = {};

	wire_add(wire, &exchange->line, nullptr, 0);
	if (!exchange->source_name.owes_fingerprint || !wire_flush(wire))
		return;
	naming_write_fingerprint(&wire->naming, &exchange->source_name,
				 request_source(&exchange->request), &line);
	wire_add(wire, &line, nullptr, 0);
	text_fini(&line);
}

uint64_t session_submit(struct session *session, const struct call_spec *spec,
			jitd_callback *callback, void *context)
{
	struct exchange *exchange = malloc(sizeof(*exchange));
	struct error err;

	if (!exchange)
		return 0;
	*exchange = (struct exchange){
		.id = ++session->last_id, .job = spec->job, .callback = callback, .context = context
	};
	session->count++;
	if (write_line(session, exchange, *spec, &err) < 0) {
		end(session, exchange, result_from_error(&err));
		return exchange->id;
	}
	HASH_ADD(hh, session->open, id, sizeof(exchange->id), exchange);
	if (!exchange->hh.tbl)
		end(session, exchange, nullptr);
	else if (session->wire.fd >= 0)
		send_request(&session->wire, exchange);
	return exchange->id;
}

void session_cancel(struct session *session, uint64_t id, const struct error *why)
{
	struct exchange *exchange = find(session, id);
	struct text line = {};

	if (!exchange)
		return;
	end(session, exchange, result_from_error(why));
	if (session->wire.fd < 0)
		return;
	message_begin_request(&line, 0, "cancel");
	text_format(&line, "{\"id\":%lu}", id);
	message_end(&line, nullptr, 0);
	wire_add(&session->wire, &line, nullptr, 0);
	text_fini(&line);
}

void session_cancel_all(struct session *session, const struct error *why)
{
	struct exchange *exchange;
	struct exchange *next;

	HASH_ITER(hh, session->open, exchange, next)
		session_cancel(session, exchange->id, why);
}

static void lose_connection(struct session *session)
{
	struct exchange *exchange;
	struct exchange *next;
	struct error err;

	/* A forked child's copy of the socket would keep it in the set. */
	if (session->epoll >= 0)
		epoll_ctl(session->epoll, EPOLL_CTL_DEL, session->wire.fd, nullptr);
	wire_close(&session->wire, false);
	session->lost_at = session->open ? clock_us() : 0;
	session->retry_at = session->dialing_since = session->lost_at;
	error_set(&err, JITD_UNAVAILABLE, "the daemon went away %d times during this request",
		  MAX_LOSSES);
	HASH_ITER(hh, session->open, exchange, next)
		if (++exchange->losses == MAX_LOSSES)
			end(session, exchange, result_from_error(&err));
}

static void take_connection(struct session *session, int fd)
{
	struct exchange *exchange;
	struct exchange *next;

	wire_open(&session->wire, fd);
	session->connections++;
	HASH_ITER(hh, session->open, exchange, next)
		wire_add(&session->wire, &exchange->line, nullptr, 0);
}

void session_connect_ahead(struct session *session)
{
	struct error unused;
	const int fd = dial(session->socket, false, &unused);

	if (fd >= 0)
		take_connection(session, fd);
}

static void try_to_connect(struct session *session)
{
	const uint64_t now = clock_us();
	struct error err;

	if (now < session->retry_at)
		return;
	if (!session->retry_at)
		session->dialing_since = now;

	int fd = dial(session->socket, session->may_start, &err);

	if (fd < 0 &&
	    (fd == DIAL_LATER ? now < session->dialing_since + START_US
			      : session->lost_at && now < session->lost_at + RESTART_US)) {
		session->retry_at = clock_us() + RETRY_US;
		return;
	}
	session->retry_at = session->lost_at = 0;
	if (fd < 0)
		fail_all(session, &err);
	else
		take_connection(session, fd);
}

/* Owns the message. False if the connection is of no more use. */
static bool take_message(struct session *session, struct message *message)
{
	struct exchange *exchange =
		find_by_json(session, message->method.size ? span_member(message->params, "request")
							   : message->id);
	bool usable = !message->broken && !bytes_find(message->error, "\"" DAEMON_STOPPING "\"");
	struct error err;

	if (usable && message->method.size) {
		answer_question(&session->wire, message, exchange ? &exchange->request : nullptr,
				exchange ? exchange->job : nullptr,
				exchange ? exchange->working_folder : nullptr);
	} else if (usable && exchange) {
		naming_learn(&session->wire.naming, &exchange->source_name, message->result);
		end(session, exchange, result_from_reply(message));
		return true;
	} else if (usable && bytes_are(message->id, "0")) {
		if (digest_parse(span_unquote(span_member(message->result, "secret")),
				 &session->wire.naming.secret))
			session->wire.naming.has_secret = SECRET_KNOWN;
	} else if (usable && bytes_are(message->id, "null")) {
		/* The daemon could not even read a request's id. */
		message_error(message, &err);
		fail_all(session, &err);
		usable = false;
	}
	message_free(message);
	return usable;
}

/* Reads once. 1: there may be more, 0: nothing has arrived, -1: the connection is lost. */
static int receive_once(struct session *session)
{
	struct reader *reader = &session->wire.reader;
	ssize_t count = reader_receive(reader, session->wire.fd, 0);
	struct message *message;
	struct error err;
	int status;

	if (count <= 0)
		return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
	while ((status = reader_next(reader, &message, &err)) > 0)
		if (!take_message(session, message))
			return -1;
	return status < 0 ? -1 : 1;
}

void session_advance(struct session *session, bool receive)
{
	struct wire *wire = &session->wire;
	int status = 0;

	if (!session->open)
		session->retry_at = 0;
	else if (wire->fd < 0)
		try_to_connect(session);
	if (wire->fd < 0)
		return;
	while (receive && (status = receive_once(session)) > 0 && wire->reader.partial)
		continue;
	if (status >= 0 && wire_flush(wire))
		return;
	/* The daemon may have said why before it hung up. */
	while (status >= 0 && receive_once(session) > 0)
		continue;
	lose_connection(session);
}

/* Sleeps until the session can advance, or until `deadline`. */
static void await_event(const struct session *session, uint64_t deadline)
{
	struct pollfd event = { session->wire.fd,
				POLLIN | (wire_backlog(&session->wire) ? POLLOUT : 0), 0 };
	uint64_t wake_at = event.fd < 0 && (!deadline || session->retry_at < deadline)
				   ? session->retry_at
				   : deadline;
	uint64_t now = wake_at ? clock_us() : 0;

	poll(&event, 1, !wake_at ? -1 : wake_at > now ? (int)((wake_at - now + 999) / 1000) : 0);
}

/*
 * Waits a moment without sleeping. It yields, since the daemon may need this very core. That is a
 * gamble on a busy machine, so only a session that makes many calls takes it.
 */
static void spin(struct session *session)
{
	if (session->spin_pause) {
		session->spin_pause--;
		return;
	}

	const uint64_t start = clock_us();
	uint64_t spent = 0;

	while (session->open && session->wire.fd >= 0 && spent < SPIN_US) {
		if (spent)
			sched_yield();
		session_advance(session, true);
		spent = clock_us() - start + 1;
	}
	/* A yield to a compiler costs its whole time slice. */
	session->spin_pause = spent > 3 * SPIN_US ? LONG_PAUSE : 0;
}

void session_finish(struct session *session, uint64_t deadline)
{
	struct error err;

	session_advance(session, false);
	spin(session);
	while (session->open) {
		await_event(session, deadline);
		session_advance(session, true);
		if (session->open && deadline && clock_us() >= deadline) {
			error_set(&err, JITD_TIMEOUT, "the call's time-out passed");
			session_cancel_all(session, &err);
			session_advance(session, false);
		}
	}
	session_run_callbacks(session);
}

void session_wait(struct session *session, uint64_t deadline)
{
	session_advance(session, false);
	if (session->open && !session->ended) {
		await_event(session, deadline);
		session_advance(session, true);
	}
	session_run_callbacks(session);
}

void session_keep_result(struct jitd_result *result, void *place)
{
	*(struct jitd_result **)place = result;
}

struct jitd_result *session_call(struct session *session, const struct call_spec *spec,
				 uint64_t deadline)
{
	struct jitd_result *result = nullptr;

	session_submit(session, spec, session_keep_result, &result);
	session_finish(session, deadline);
	return result;
}
