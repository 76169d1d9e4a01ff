/* A stream of messages on the loop, to a client or to a child process. */
#pragma once

#include <uv.h>

#include "protocol/reader.h"

struct channel;

struct channel_ops {
	/* Owns the message. */
	void (*message)(struct channel *channel, struct message *message);
	/* Nothing more will be read; `err` is null at a clean end. Sending may still work. */
	void (*ended)(struct channel *channel, const struct error *err);
	/* The last call: the channel's memory may go. */
	void (*closed)(struct channel *channel);
	/* May be null. What it holds may have changed. */
	void (*moved)(struct channel *channel);
};

struct channel {
	uv_pipe_t pipe;
	struct reader reader;
	const struct channel_ops *ops;
	uint64_t heard_at;
	bool ended, closing, paused;
};

void channel_init(struct channel *channel, const struct channel_ops *ops, size_t max_line,
		  size_t max_size);

/* Starts reading, once the pipe is open. */
void channel_start(struct channel *channel);

/* Never waits. The line is copied and the attachments are shared, if they cannot leave at once. */
void channel_send(struct channel *channel, const struct text *line, const struct slice *attachments,
		  size_t count);

/* Stops or resumes reading. */
void channel_pause(struct channel *channel, bool paused);
/* Whether the other end is gone, and has not just finished sending. */
bool channel_hung_up(const struct channel *channel);

/* These may be repeated. The first drops what is unsent, and the second waits for it. */
void channel_close(struct channel *channel);
void channel_finish(struct channel *channel);

static inline int channel_fd(const struct channel *channel)
{
	uv_os_fd_t fd = -1;

	uv_fileno((const uv_handle_t *)&channel->pipe, &fd);
	return fd;
}
