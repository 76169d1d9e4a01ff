/* The listening socket, and the daemon's decision to stop. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "protocol/error.h"

struct server_info {
	const char *socket, *cache_folder;
	uint64_t started_at;
};

/* The strings must outlive the server. */
int server_start(const char *socket, const char *cache_folder, mode_t mode, struct error *err);
const struct server_info *server_info(void);

/* Takes no more connections, and ends the loop once the open requests have ended. */
void server_stop(void);
