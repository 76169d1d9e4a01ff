/* Turns a stream of bytes, in pieces of any size, into messages. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "protocol/message.h"

struct reader {
	size_t max_line, max_size;
	char *buffer;
	size_t capacity;
	size_t start, scanned, end; /* unread bytes; those before `scanned` hold no newline */
	struct message *partial;    /* waits for its attachments, or was refused */
	size_t attachment, filled;
};

void reader_init(struct reader *reader, size_t max_line, size_t max_size);
void reader_fini(struct reader *reader);

/* Where the next bytes go: large attachments are read in place. Empty when out of memory. */
struct iovec reader_space(struct reader *reader);
void reader_filled(struct reader *reader, size_t count);

/* One recv() into that space. Returns as recv() does. */
ssize_t reader_receive(struct reader *reader, int fd, int flags);

/* At the end of the stream: lets a last line do without its newline. */
void reader_finish(struct reader *reader);

/* 1: a message, which the caller frees. 0: more bytes are needed. -1: the stream is lost. */
int reader_next(struct reader *reader, struct message **out, struct error *err);
/* The first message of bytes that are all here, or null. */
struct message *reader_read_whole(struct bytes bytes);
