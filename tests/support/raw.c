#include "tests/support/raw.h"

#include <stdlib.h>
#include <unistd.h>

void raw_open(struct raw *raw)
{
	const char *path = getenv("JITD_SOCKET");

	*raw = (struct raw){ .fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) };
	reader_init(&raw->reader, SIZE_MAX, SIZE_MAX);
	REQUIRE(path && socket_at(raw->fd, path, SOCKET_CONNECT) == 0);
}

void raw_close(struct raw *raw)
{
	close(raw->fd);
	reader_fini(&raw->reader);
	message_free(raw->last);
}

void raw_send_bytes(struct raw *raw, struct bytes bytes)
{
	REQUIRE(send(raw->fd, bytes.data, bytes.size, MSG_NOSIGNAL) == (ssize_t)bytes.size);
}

void raw_send(struct raw *raw, const char *line)
{
	struct text text = {};

	text_add_replacing(&text, bytes_of(line), "'", "\"");
	text_add(&text, "\n");
	raw_send_bytes(raw, text_bytes(&text));
	text_fini(&text);
}

void raw_compile(struct raw *raw, unsigned id, const char *source)
{
	raw_send(raw, format("{'jsonrpc':'2.0','id':%u,'method':'compile','attachments':[%zu],"
			     "'params':{'source':{'attachment':0},'options':'arch=sm_80',"
			     "'output':'attachment'}}",
			     id, strlen(source)));
	raw_send_bytes(raw, bytes_of(source));
}

json_t *raw_receive(struct raw *raw)
{
	struct error err;
	int status;

	message_free(raw->last);
	raw->last = nullptr;
	while ((status = reader_next(&raw->reader, &raw->last, &err)) == 0)
		if (reader_receive(&raw->reader, raw->fd, 0) <= 0)
			return nullptr;
	REQUIRE(status > 0);
	return parse(raw->last->line->data);
}

json_t *raw_result(struct raw *raw)
{
	json_t *result = json_object_get(raw_receive(raw), "result");

	if (!result)
		harness_fail(__FILE__, __LINE__, raw->last ? raw->last->line->data : "no reply");
	return result;
}

void raw_sync(struct raw *raw)
{
	/* This one passes through the store's thread, as look-ups do. */
	raw_send(raw, "{'id':'sync','method':'stats'}");
	REQUIRE(json_object_get(raw_result(raw), "hits") != nullptr);
}
