#include "tests/bench/echo.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/digest.h"
#include "protocol/io.h"

static bool receive_all(int fd, char *buffer, size_t size)
{
	return recv(fd, buffer, size, MSG_WAITALL) == (ssize_t)size;
}

void echo_start(struct echo *echo)
{
	int pair[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
	REQUIRE((echo->buffer = calloc(1, echo->request + echo->reply)) != nullptr);
	socket_widen(pair[1]);
	echo->fd = pair[0];
	echo->pid = fork();
	close(pair[echo->pid != 0]);
	if (echo->pid != 0)
		return;
	while (receive_all(pair[1], echo->buffer, echo->request))
		io_write_all(pair[1], (struct bytes){ echo->buffer, echo->reply });
	_exit(0);
}

void echo_stop(struct echo *echo)
{
	close(echo->fd);
	waitpid(echo->pid, nullptr, 0);
	free(echo->buffer);
}

void echo_time(const struct echo *echo, struct bytes input, struct samples *samples)
{
	const double start = now_us();

	*(struct digest *)echo->buffer = digest_of(input);
	REQUIRE(io_write_all(echo->fd, (struct bytes){ echo->buffer, echo->request }) == 0);
	REQUIRE(receive_all(echo->fd, echo->buffer, echo->reply));
	sample(samples, start);
}
