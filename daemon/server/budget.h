/*
 * Shares limits.connections and limits.buffers out among users. While buffers are plenty anyone may
 * use them, and a user may always have an equal share. No I/O and no clock.
 */
#pragma once

#include "daemon/table.h"
#include <stdint.h>
#include <sys/types.h>

#include "protocol/error.h"

/* A user with connections. */
struct account {
	uid_t user;
	uint64_t connections, held;
	uint64_t stuck_since; /* for connection.c */
	UT_hash_handle hh;
};

/* Counts one more connection. Null if that is past a limit. */
struct account *budget_enter(uid_t user, struct error *err);
void budget_leave(struct account *account);
/* Changes what a connection holds from `*own` to `now`. */
void budget_hold(struct account *account, uint64_t *own, uint64_t now);
bool budget_has_room(const struct account *account, uint64_t more);
uint64_t budget_held(void);
uint64_t budget_connections(void);
