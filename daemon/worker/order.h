/* What the daemon sends to a tool's parent process. The answers are ordinary messages. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

constexpr int ORDERS_FD = 3;

struct order {
	enum {
		ORDER_FORK,
		ORDER_REAP
	} kind; /* a fork comes with the new worker's socket */
	uint32_t serial;
};

union order_rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};
