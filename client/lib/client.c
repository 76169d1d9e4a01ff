/*
 * The blocking calls. Each borrows a whole session from its client, so threads never wait for each
 * other, and there is no lock for a fork to leave held.
 */
#include "client/lib/client.h"

#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "protocol/io.h"
#include "protocol/places.h"

/* A batch is sent in parts, so that the daemon works while the next part is hashed. */
constexpr int SPARE_SESSIONS = 64;
constexpr int BATCH_PART = 16;

struct jitd_client {
	_Atomic(struct session *) spare[SPARE_SESSIONS];
	char socket[]; /* may be empty */
};

const char *jitd_version(void)
{
	return JITD_VERSION;
}

struct jitd_client *jitd_client_new(const char *socket)
{
	if (!socket)
		socket = environment("JITD_SOCKET");

	size_t size = socket ? strlen(socket) : 0;
	struct jitd_client *client = calloc(1, sizeof(*client) + size + 1);

	if (client && socket)
		memcpy(client->socket, socket, size + 1);
	return client;
}

void jitd_client_free(struct jitd_client *client)
{
	for (size_t i = 0; client && i < SPARE_SESSIONS; i++)
		session_free(client->spare[i]);
	free(client);
}

struct session *client_new_session(const struct jitd_client *client)
{
	return session_new(client->socket[0] ? client->socket : nullptr);
}

struct session *client_borrow(struct jitd_client *client)
{
	for (size_t i = 0; client && i < SPARE_SESSIONS; i++) {
		struct session *session = atomic_exchange(&client->spare[i], nullptr);

		if (session && session->process == getpid())
			return session;
		session_free(session);
	}
	return client ? client_new_session(client) : nullptr;
}

void client_give_back(struct jitd_client *client, struct session *session)
{
	/* The daemon may be waiting for the rest of a message, which an idle session would not
	 * send. */
	for (size_t i = 0; i < SPARE_SESSIONS && !wire_backlog(&session->wire); i++)
		if (atomic_compare_exchange_strong(&client->spare[i],
						   &(struct session *){ nullptr }, session))
			return;
	session_free(session);
}

enum jitd_status jitd_compile_batch(struct jitd_client *client, const struct jitd_request *requests,
				    size_t count, int timeout_ms, struct jitd_result **results)
{
	const uint64_t deadline = timeout_ms < 0 ? 0 : clock_us() + (uint64_t)timeout_ms * 1000;
	struct session *session = client_borrow(client);

	for (size_t i = 0; i < count; i++) {
		/* The caller's structure may be of another size than this library's. */
		const void *request = (const char *)requests + i * requests->size;

		results[i] = nullptr;
		if (!session)
			continue;
		session_submit(session,
			       &(struct call_spec){ .method = "compile", .request = request },
			       session_keep_result, &results[i]);
		if (i % BATCH_PART == BATCH_PART - 1)
			session_advance(session, true);
	}
	if (session) {
		session_finish(session, deadline);
		client_give_back(client, session);
	}
	for (size_t i = 0; i < count; i++)
		if (jitd_result_status(results[i]) != JITD_OK)
			return jitd_result_status(results[i]);
	return JITD_OK;
}

struct jitd_result *jitd_compile(struct jitd_client *client, const struct jitd_request *request,
				 int timeout_ms)
{
	struct jitd_result *result;

	jitd_compile_batch(client, request, 1, timeout_ms, &result);
	return result;
}
