/* The daemon's log, on standard error, and allocation for its own small structures. */
#pragma once

#include <stddef.h>

/* Writes one line. Control characters in it are escaped, so users' text stays text. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Zeroed memory, or the end of the daemon: clients then start it again and lose nothing. Only for
 * sizes that no client chooses.
 */
void *allocate(size_t size) __attribute__((returns_nonnull, malloc));
