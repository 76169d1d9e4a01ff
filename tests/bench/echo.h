/* The floor of a hit: another process, which answers `request` bytes with `reply` bytes. */
#pragma once

#include "tests/bench/bench.h"

struct echo {
	int fd;
	pid_t pid;
	size_t request, reply;
	char *buffer;
};

void echo_start(struct echo *echo);
void echo_stop(struct echo *echo);
/* One round trip, after hashing the input. */
void echo_time(const struct echo *echo, struct bytes input, struct samples *samples);
