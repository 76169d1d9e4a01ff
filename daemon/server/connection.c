#include "daemon/server/connection.h"

#include <sys/socket.h>
#include <utlist.h>

#include "daemon/counters.h"
#include "daemon/jobs/pool.h"
#include "daemon/log.h"
#include "daemon/server/budget.h"
#include "daemon/settings.h"

constexpr int WATCH_MS = 250;
constexpr int STUCK_MS = 5000;
constexpr int FIRST_REQUEST_MS =
	1000; /* how long a stopping daemon waits for that of a new connection */
constexpr int LONGEST_ID = 256;

struct connection {
	struct peer peer;
	struct call *calls;
	struct account *account;
	uint64_t held, accepted_at;
	const struct message
		*admitted; /* the message that is being read, if the budget had room for it */
	bool has_called;
	struct connection *prev, *next;
};

static struct connection *connections;
static size_t call_count;
static uint64_t last_call_at;
static uv_timer_t watch_timer;

static struct connection *connection_of(struct peer *peer)
{
	return CONTAINER(peer, struct connection, peer);
}

void connection_refuse(struct peer *peer, struct bytes id, int code, const struct error *err)
{
	struct text line = {};

	message_write_error(&line, id, code, err);
	channel_send(&peer->channel, &line, nullptr, 0);
	text_fini(&line);
}

/* An id is sent back as it came, so it must be sound JSON. */
static bool is_id(struct bytes id)
{
	uint64_t number;

	if (!id.size || (span_number(id, &number) && id.data[0] != '0'))
		return true;

	json_t *json = id.size <= LONGEST_ID ? span_parse(id, nullptr) : nullptr;
	bool sound = json_is_string(json) || json_is_number(json) || json_is_null(json);

	json_decref(json);
	return sound;
}

static struct bytes id_of(const struct message *message)
{
	/* The id of an answer is the daemon's own. */
	return message && !message->result.size && is_id(message->id) ? message->id : bytes_of("");
}

static void refuse_message(struct peer *peer, const struct message *message)
{
	int code = RPC_INVALID_REQUEST;
	json_error_t error;
	struct error err;
	json_t *json = message->broken ? span_parse(blob_bytes(message->line), &error) : nullptr;

	if (message->broken && !json) {
		code = RPC_PARSE_ERROR;
		error_set(&err, JITD_INVALID, "the line is not valid JSON: %s, at column %d",
			  error.text, error.column);
	} else if (message->broken) {
		error_set(&err, JITD_INVALID, "a line must be one JSON object");
	} else if (!is_id(message->id)) {
		error_set(&err, JITD_INVALID,
			  "an id must be a number or a string of up to %d bytes", LONGEST_ID);
	} else {
		error_set(&err, JITD_INVALID, "the message has no method");
	}
	json_decref(json);
	connection_refuse(peer, id_of(message), code, &err);
}

static void on_watch(uv_timer_t *timer);

static size_t unsent_bytes(const struct connection *connection)
{
	return connection->peer.channel.pipe.write_queue_size;
}

/* Attachments take no memory until they are read, so a message gets all its room or waits. */
static void apply_budget(struct connection *connection)
{
	struct peer *peer = &connection->peer;
	const struct reader *reader = &peer->channel.reader;
	const uint64_t partial = reader->partial ? reader->partial->size : 0;
	const uint64_t rest = peer->held + unsent_bytes(connection) + reader->end - reader->start;

	if (!connection->account || peer->channel.closing)
		return;
	if (connection->admitted != reader->partial)
		connection->admitted = nullptr;
	budget_hold(connection->account, &connection->held,
		    rest + (connection->admitted ? partial : 0));

	const bool has_room =
		budget_has_room(connection->account, connection->admitted ? 0 : partial);

	if (has_room && partial) {
		connection->admitted = reader->partial;
		budget_hold(connection->account, &connection->held, rest + partial);
	}
	if (peer->is_clogged && (has_room || !unsent_bytes(connection)))
		tasks_unpark();
	peer->is_clogged = !has_room && unsent_bytes(connection);
	channel_pause(&peer->channel, !has_room && !connection->admitted);
	if (!has_room)
		timer_repeat(&watch_timer, on_watch, WATCH_MS);
}

static void on_moved(struct channel *channel)
{
	apply_budget(CONTAINER(channel, struct connection, peer.channel));
}

static void on_message(struct channel *channel, struct message *message)
{
	struct peer *peer = CONTAINER(channel, struct peer, channel);
	bool sound = !message->broken && is_id(message->id);

	connection_of(peer)->admitted = nullptr;

	if (sound && message->method.size) {
		call_start(peer, message);
	} else if (sound && (message->result.size || message->error.size)) {
		peer_take_answer(peer, message);
	} else {
		refuse_message(peer, message);
		message_free(message);
	}
}

/* Buffers that nothing frees, as of half-sent messages or unread replies, must not hold a user up
 * for ever. */
static void drop_if_stuck(struct connection *waiting)
{
	struct account *account = waiting->account;
	struct connection *largest = waiting;
	struct connection *each;
	struct error err;

	if (!account->stuck_since || pool_works_for(account->user))
		account->stuck_since = loop_now();
	if (loop_now() - account->stuck_since < STUCK_MS)
		return;
	DL_FOREACH(connections, each)
		if (each->account == account && each->held > largest->held)
			largest = each;
	if (!largest->held)
		return;
	error_set(&err, JITD_LIMIT,
		  "the connection held %lu MiB while its user was past limits.buffers",
		  largest->held >> 20);
	log_line("closed a connection of user %u: %s", account->user, err.message);
	connection_refuse(&largest->peer, bytes_of(""), status_info(err.status)->rpc_code, &err);
	channel_close(&largest->peer.channel);
	budget_hold(account, &largest->held, 0);
}

/* A client that is not being read raises no event when it leaves. One that has finished sending
 * still gets its replies. */
static void on_watch(uv_timer_t *timer)
{
	struct connection *connection;
	bool watching = false;

	DL_FOREACH(connections, connection) {
		struct channel *channel = &connection->peer.channel;

		if (channel->closing ||
		    (!channel->ended && !channel->paused && !connection->peer.is_clogged))
			continue;
		watching = true;
		apply_budget(connection);
		if (channel_hung_up(channel))
			channel_close(channel);
		else if (channel->paused || connection->peer.is_clogged)
			drop_if_stuck(connection);
	}
	if (!watching)
		uv_timer_stop(timer);
}

static void on_ended(struct channel *channel, const struct error *err)
{
	struct peer *peer = CONTAINER(channel, struct peer, channel);

	if (err)
		connection_refuse(peer, id_of(channel->reader.partial),
				  status_info(err->status)->rpc_code, err);
	reader_fini(&channel->reader);
	if (channel_hung_up(channel)) {
		channel_close(channel);
		return;
	}
	peer_went_silent(peer);
	if (connection_of(peer)->calls)
		timer_repeat(&watch_timer, on_watch, WATCH_MS);
	else
		channel_finish(channel);
}

static void on_closed(struct channel *channel)
{
	struct connection *connection = CONTAINER(channel, struct connection, peer.channel);

	while (connection->calls)
		call_abort(connection->calls, nullptr);
	peer_went_silent(&connection->peer);
	DL_DELETE(connections, connection);
	if (connection->account) {
		budget_hold(connection->account, &connection->held, 0);
		budget_leave(connection->account);
	}
	free(connection);
}

static const struct channel_ops ops = { on_message, on_ended, on_closed, on_moved };

void connection_accept(uv_stream_t *listener)
{
	struct connection *connection = allocate(sizeof(*connection));
	struct channel *channel = &connection->peer.channel;
	struct ucred credentials;
	socklen_t size = sizeof(credentials);
	struct error err;

	channel_init(channel, &ops, settings.limits_message, settings.limits_request);
	DL_APPEND(connections, connection);

	if (uv_accept(listener, (uv_stream_t *)&channel->pipe) < 0 ||
	    getsockopt(channel_fd(channel), SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0) {
		channel_close(channel);
		return;
	}
	connection->peer.user = credentials.uid;
	connection->accepted_at = loop_now();
	if ((connection->account = budget_enter(credentials.uid, &err))) {
		channel_start(channel);
		return;
	}
	counters.refused++;
	connection_refuse(&connection->peer, bytes_of(""), status_info(err.status)->rpc_code, &err);
	channel_close(channel);
}

void connection_add_call(struct peer *peer, struct call *call)
{
	DL_APPEND(connection_of(peer)->calls, call);
	connection_of(peer)->has_called = true;
	peer->held += call->context.held;
	call_count++;
}

void connection_remove_call(struct peer *peer, struct call *call)
{
	struct connection *connection = connection_of(peer);

	DL_DELETE(connection->calls, call);
	call_count--;
	last_call_at = loop_now();
	peer->held -= call->context.held;
	connection->account->stuck_since = 0;
	apply_budget(connection);
	if (!connection->calls && peer->channel.ended)
		channel_finish(&peer->channel);
}

struct call *connection_find_call(struct peer *peer, struct bytes id)
{
	struct call *call;

	DL_FOREACH(connection_of(peer)->calls, call) {
		const struct bytes own = call->context.message->id;

		if (id.size && own.size == id.size && memcmp(own.data, id.data, id.size) == 0)
			break;
	}
	return call;
}

void connections_abort_calls(void)
{
	struct connection *connection;
	struct error err;

	error_set(&err, JITD_UNAVAILABLE, DAEMON_STOPPING);
	DL_FOREACH(connections, connection) {
		uv_read_stop((uv_stream_t *)&connection->peer.channel.pipe);
		while (connection->calls)
			call_abort(connection->calls, &err);
	}
}

/* A connection with nothing open is closed, so that its client goes to the next daemon. */
bool connections_drain(void)
{
	struct connection *connection;
	bool are_drained = true;

	DL_FOREACH(connections, connection) {
		struct channel *channel = &connection->peer.channel;

		if (connection->calls || unsent_bytes(connection) || channel->reader.partial ||
		    channel->reader.end > channel->reader.start ||
		    (!connection->has_called && !channel->closing &&
		     loop_now() - connection->accepted_at < FIRST_REQUEST_MS))
			are_drained = false;
		else if (!connection->peer.waits_for_exit)
			channel_close(channel);
	}
	return are_drained;
}

uint64_t connections_idle_ms(void)
{
	if (!last_call_at)
		last_call_at = loop_now();
	return call_count ? 0 : loop_now() - last_call_at;
}
