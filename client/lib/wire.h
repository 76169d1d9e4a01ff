/* A connected socket that never blocks, with what is still to be sent and what has arrived. */
#pragma once

#include "client/lib/naming.h"
#include "protocol/reader.h"

struct wire {
	int fd; /* -1 while closed */
	ino_t inode;
	struct reader reader;
	struct text unsent;
	size_t sent; /* of `unsent` */
	struct naming naming;
};

void wire_init(struct wire *wire);
void wire_open(struct wire *wire, int fd);

/* Safe in a forked child that has closed the descriptor and reused its number. */
void wire_close(struct wire *wire, bool inherited);

/* Copies a message to the end of what is to be sent. */
void wire_add(struct wire *wire, const struct text *line, const struct slice *attachments,
	      size_t count);

/* Sends a blank line, so that the daemon is awake when the message after it comes. */
void wire_knock(struct wire *wire);

/* Sends what the socket takes. False if it is broken. */
bool wire_flush(struct wire *wire);

static inline size_t wire_backlog(const struct wire *wire)
{
	return wire->unsent.size - wire->sent;
}
