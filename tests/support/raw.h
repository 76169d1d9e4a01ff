/* A client that speaks the socket directly. */
#pragma once

#include "protocol/reader.h"
#include "tests/support/harness.h"

struct raw {
	int fd;
	struct reader reader;
	struct message *last;
};

void raw_open(struct raw *raw);
void raw_close(struct raw *raw);

/* Sends text in which ' stands for ", and then a newline. */
void raw_send(struct raw *raw, const char *line);
void raw_send_bytes(struct raw *raw, struct bytes bytes);

/* Sends a compile for sm_80, with the source as an attachment. */
void raw_compile(struct raw *raw, unsigned id, const char *source);

/* The next message, whose attachments are in `last`. Null at the end of the stream. */
json_t *raw_receive(struct raw *raw);

/* The result of the next message, which must have one. */
json_t *raw_result(struct raw *raw);

/* Returns once the daemon has read all that was sent before. */
void raw_sync(struct raw *raw);
