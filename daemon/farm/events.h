/*
 * Puts a hiredis connection on the loop. The adapter that comes with hiredis 0.14 misses a reset
 * connection, and registers the socket anew with the kernel for each command and each 16 KiB read.
 */
#pragma once

#include <hiredis/async.h>

/* It lasts until the context is freed. */
bool events_attach(redisAsyncContext *context);
