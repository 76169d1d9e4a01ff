/* Finds the daemon, or starts the user's own. */
#pragma once

#include <stdbool.h>

#include "protocol/error.h"

enum {
	DIAL_LATER = -2
};

/*
 * Returns a non-blocking socket, or -1, or DIAL_LATER when the daemon is busy or another process is
 * starting it. `named` may be NULL.
 */
int dial(const char *named, bool may_start, struct error *err);
