#include "client/lib/wire.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/places.h"

constexpr int KEPT_CAPACITY = 1 << 20;

static ino_t inode_of(int fd)
{
	struct stat info;

	return fstat(fd, &info) == 0 && S_ISSOCK(info.st_mode) ? info.st_ino : 0;
}

void wire_init(struct wire *wire)
{
	*wire = (struct wire){ .fd = -1 };
	reader_init(&wire->reader, SIZE_MAX, SIZE_MAX);
}

void wire_open(struct wire *wire, int fd)
{
	wire->fd = fd;
	wire->inode = inode_of(fd);
	socket_widen(fd);
}

void wire_close(struct wire *wire, bool inherited)
{
	/* A forked child may hold a copy, which must not keep the connection alive. */
	if (wire->fd >= 0 && !inherited)
		shutdown(wire->fd, SHUT_RDWR);
	if (wire->fd >= 0 && (!inherited || inode_of(wire->fd) == wire->inode))
		close(wire->fd);
	reader_fini(&wire->reader);
	text_fini(&wire->unsent);
	wire_init(wire);
}

void wire_add(struct wire *wire, const struct text *line, const struct slice *attachments,
	      size_t count)
{
	if (wire->sent > wire_backlog(wire)) {
		memmove(wire->unsent.data, wire->unsent.data + wire->sent, wire_backlog(wire));
		text_truncate(&wire->unsent, wire_backlog(wire));
		wire->sent = 0;
	}
	wire->unsent.failed |= line->failed;
	text_add_bytes(&wire->unsent, text_bytes(line));
	for (size_t i = 0; i < count; i++)
		text_add_bytes(&wire->unsent, attachments[i].bytes);
}

void wire_knock(struct wire *wire)
{
	if (wire->fd >= 0 && !wire_backlog(wire))
		send(wire->fd, "\n", 1, MSG_NOSIGNAL);
}

bool wire_flush(struct wire *wire)
{
	if (wire->unsent.failed)
		return false;
	if (!wire_backlog(wire))
		return true;

	ssize_t count =
		send(wire->fd, wire->unsent.data + wire->sent, wire_backlog(wire), MSG_NOSIGNAL);

	if (count < 0)
		return errno == EAGAIN || errno == EINTR;
	wire->sent += (size_t)count;
	if (!wire_backlog(wire) && wire->unsent.capacity > KEPT_CAPACITY) {
		text_fini(&wire->unsent);
		wire->sent = 0;
	}
	return true;
}
