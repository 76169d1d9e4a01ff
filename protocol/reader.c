#include "protocol/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

constexpr int USUAL_CAPACITY = 32 * 1024;

void reader_init(struct reader *reader, size_t max_line, size_t max_size)
{
	*reader = (struct reader){ .max_line = max_line < max_size ? max_line : max_size,
				   .max_size = max_size };
}

void reader_fini(struct reader *reader)
{
	free(reader->buffer);
	message_free(reader->partial);
	reader_init(reader, reader->max_line, reader->max_size);
}

/* The unfilled part of the current attachment, if the next bytes should go straight there. */
static struct iovec direct_space(const struct reader *reader)
{
	const struct message *message = reader->partial;

	if (message && reader->start == reader->end &&
	    reader->attachment < message->attachment_count) {
		struct blob *blob = message->attachments[reader->attachment];

		if (blob->size - reader->filled >= 4096)
			return (struct iovec){ blob->data + reader->filled,
					       blob->size - reader->filled };
	}
	return (struct iovec){};
}

struct iovec reader_space(struct reader *reader)
{
	struct iovec direct = direct_space(reader);
	size_t unread = reader->end - reader->start;

	if (direct.iov_len)
		return direct;
	if (reader->start) {
		memmove(reader->buffer, reader->buffer + reader->start, unread);
		reader->scanned -= reader->start;
		reader->start = 0;
		reader->end = unread;
	}
	if (unread == reader->capacity || (!unread && reader->capacity > USUAL_CAPACITY)) {
		size_t capacity = unread ? 2 * unread : USUAL_CAPACITY;
		char *buffer = realloc(reader->buffer, capacity);

		if (!buffer)
			return (struct iovec){};
		reader->buffer = buffer;
		reader->capacity = capacity;
	}
	return (struct iovec){ reader->buffer + unread, reader->capacity - unread };
}

void reader_filled(struct reader *reader, size_t count)
{
	if (direct_space(reader).iov_len)
		reader->filled += count;
	else
		reader->end += count;
}

ssize_t reader_receive(struct reader *reader, int fd, int flags)
{
	struct iovec space = reader_space(reader);

	if (!space.iov_len) {
		errno = ENOMEM;
		return -1;
	}

	ssize_t count = recv(fd, space.iov_base, space.iov_len, flags);

	if (count > 0)
		reader_filled(reader, (size_t)count);
	return count;
}

void reader_finish(struct reader *reader)
{
	struct iovec space = reader->partial ? (struct iovec){} : reader_space(reader);

	if (space.iov_len) {
		*(char *)space.iov_base = '\n';
		reader_filled(reader, 1);
	}
}

/* Makes the next line that is not blank into `partial`. */
static int take_line(struct reader *reader, struct error *err)
{
	while (reader->scanned < reader->end) {
		const char *end = reader->buffer + reader->end;
		const char *newline = memchr(reader->buffer + reader->scanned, '\n',
					     reader->end - reader->scanned);
		struct bytes line =
			bytes_between(reader->buffer + reader->start, newline ? newline : end);

		if (line.size > reader->max_line)
			return FAIL(err, JITD_LIMIT, "the line is longer than %s (%zu bytes)",
				    reader->max_line < reader->max_size ? "limits.message"
									: "limits.request",
				    reader->max_line);
		if (!newline) {
			reader->scanned = reader->end;
			break;
		}
		reader->scanned = reader->start += line.size + 1;
		reader->attachment = reader->filled = 0;
		if (bytes_trim(line).size)
			return message_new(line, reader->max_size, &reader->partial, err);
	}
	return 0;
}

/* Moves buffered bytes into the attachments, and says whether all are whole. */
static bool take_attachments(struct reader *reader)
{
	const struct message *message = reader->partial;

	for (; reader->attachment < message->attachment_count; reader->attachment++) {
		struct blob *blob = message->attachments[reader->attachment];
		size_t count = blob->size - reader->filled;

		if (count > reader->end - reader->start)
			count = reader->end - reader->start;
		memcpy(blob->data + reader->filled, reader->buffer + reader->start, count);
		reader->scanned = reader->start += count;
		reader->filled += count;
		if (reader->filled < blob->size)
			return false;
		reader->filled = 0;
	}
	return true;
}

int reader_next(struct reader *reader, struct message **out, struct error *err)
{
	if (!reader->partial && take_line(reader, err) < 0)
		return -1;
	if (!reader->partial || !take_attachments(reader))
		return 0;
	*out = reader->partial;
	reader->partial = nullptr;
	return 1;
}

struct message *reader_read_whole(struct bytes bytes)
{
	struct reader reader = { bytes.size, bytes.size, (char *)bytes.data, bytes.size,
				 .end = bytes.size };
	struct message *message = nullptr;
	struct error err;

	reader_next(&reader, &message, &err);
	message_free(reader.partial);
	return message;
}
