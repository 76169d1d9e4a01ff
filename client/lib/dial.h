/* Finds the daemon, or starts the user's own. */
#pragma once

#include "protocol/error.h"

constexpr int DIAL_LATER = -2;

/*
 * Returns a non-blocking socket, or -1, or DIAL_LATER when the daemon is busy or another process is
 * starting it. `named` may be null.
 */
int dial(const char *named, bool may_start, struct error *err);
