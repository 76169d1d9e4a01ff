#include "daemon/channel.h"

#include <poll.h>
#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/task.h"
#include "protocol/places.h"

constexpr int KNOCK_US = 100;

struct pending_write {
	uv_write_t request;
	struct blob *owner;
};

static uv_stream_t *stream(struct channel *channel)
{
	return (uv_stream_t *)&channel->pipe;
}

void channel_init(struct channel *channel, const struct channel_ops *ops, size_t max_line,
		  size_t max_size)
{
	*channel = (struct channel){ .ops = ops };
	uv_pipe_init(uv_default_loop(), &channel->pipe, 0);
	reader_init(&channel->reader, max_line, max_size);
}

static void on_closed(uv_handle_t *handle)
{
	struct channel *channel = (struct channel *)handle;

	reader_fini(&channel->reader);
	channel->ops->closed(channel);
}

void channel_close(struct channel *channel)
{
	channel->closing = true;
	if (!uv_is_closing((uv_handle_t *)&channel->pipe))
		uv_close((uv_handle_t *)&channel->pipe, on_closed);
}

static void on_shutdown(uv_shutdown_t *request, int)
{
	channel_close((struct channel *)request->handle);
	free(request);
}

void channel_finish(struct channel *channel)
{
	if (channel->closing)
		return;

	uv_shutdown_t *request = allocate(sizeof(*request));

	channel->closing = true;
	if (uv_shutdown(request, stream(channel), on_shutdown) < 0) {
		free(request);
		channel_close(channel);
	}
}

static void end(struct channel *channel, const struct error *err)
{
	uv_read_stop(stream(channel));
	channel->ended = true;
	channel->ops->ended(channel, err);
}

static void on_allocate(uv_handle_t *handle, size_t, uv_buf_t *buffer)
{
	struct iovec space = reader_space(&((struct channel *)handle)->reader);

	*buffer = (uv_buf_t){ .base = space.iov_base, .len = space.iov_len };
}

static void on_read(uv_stream_t *handle, ssize_t count, const uv_buf_t *buffer)
{
	struct channel *channel = (struct channel *)handle;
	struct message *message;
	struct error err;
	int status = 0;

	channel->heard_at = loop_now();
	/* A lone blank line is a client's knock: its request is about to come. */
	if (count == 1 && buffer->base[0] == '\n')
		loop_stay_awake(KNOCK_US);
	if (count >= 0)
		reader_filled(&channel->reader, (size_t)count);
	else if (count == UV_EOF)
		reader_finish(&channel->reader);
	while (!channel->closing && (status = reader_next(&channel->reader, &message, &err)) > 0)
		channel->ops->message(channel, message);
	if (channel->closing) {
		uv_read_stop(handle);
		return;
	}
	if (status == 0 && count == UV_ENOBUFS)
		status = FAIL_NO_MEMORY(&err);
	else if (status == 0 && count < 0 && channel->reader.partial)
		status = FAIL(&err, JITD_INVALID, "the stream ended inside an attachment");
	if (status < 0 || count < 0)
		end(channel, status < 0 ? &err : nullptr);
	if (channel->ops->moved)
		channel->ops->moved(channel);
}

void channel_start(struct channel *channel)
{
	socket_widen(channel_fd(channel));
	if (uv_read_start(stream(channel), on_allocate, on_read) < 0)
		channel_close(channel);
}

void channel_pause(struct channel *channel, bool paused)
{
	if (paused == channel->paused || channel->ended || channel->closing)
		return;
	channel->paused = paused;
	if (paused)
		uv_read_stop(stream(channel));
	else if (uv_read_start(stream(channel), on_allocate, on_read) < 0)
		channel_close(channel);
}

static void on_written(uv_write_t *request, int status)
{
	struct pending_write *write = (struct pending_write *)request;

	struct channel *channel = (struct channel *)request->handle;

	if (status < 0)
		channel_close(channel);
	else if (channel->ops->moved)
		channel->ops->moved(channel);
	blob_unref(write->owner);
	free(write);
}

/* Queues what is left of `part` after the bytes that were sent, which it uses up. */
static void queue_rest(struct channel *channel, struct slice part, size_t *sent)
{
	size_t skip = *sent < part.bytes.size ? *sent : part.bytes.size;
	struct bytes rest = bytes_after(part.bytes, skip);

	*sent -= skip;
	if (!rest.size || channel->closing)
		return;

	struct pending_write *write = allocate(sizeof(*write));

	write->owner = part.owner ? blob_ref(part.owner) : blob_copy(rest);
	if (write->owner) {
		uv_buf_t buffer = { part.owner ? (char *)rest.data : write->owner->data,
				    rest.size };

		if (uv_write(&write->request, stream(channel), &buffer, 1, on_written) == 0)
			return;
	}
	blob_unref(write->owner);
	free(write);
	channel_close(channel);
}

void channel_send(struct channel *channel, const struct text *line, const struct slice *attachments,
		  size_t count)
{
	uv_buf_t buffers[8] = { { line->data, line->size } };
	unsigned used = 1;

	if (channel->closing)
		return;
	for (; used <= count && used < COUNT(buffers); used++)
		buffers[used] = (uv_buf_t){ (char *)attachments[used - 1].bytes.data,
					    attachments[used - 1].bytes.size };

	int status = line->failed ? UV_ENOMEM : uv_try_write(stream(channel), buffers, used);
	size_t sent = status > 0 ? (size_t)status : 0;

	if (status < 0 && status != UV_EAGAIN) {
		channel_close(channel);
		return;
	}
	queue_rest(channel, (struct slice){ nullptr, text_bytes(line) }, &sent);
	for (size_t i = 0; i < count; i++)
		queue_rest(channel, attachments[i], &sent);
}

bool channel_hung_up(const struct channel *channel)
{
	struct pollfd event = { .fd = channel_fd(channel) };

	return poll(&event, 1, 0) > 0;
}
