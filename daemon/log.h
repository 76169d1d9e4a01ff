/* The daemon's log, on standard error, and allocation for its own small structures. */
#pragma once

#include <stddef.h>
#include <syslog.h>

/*
 * Writes one line, with its level as the journal reads it if that is where it goes. Control
 * characters in it are escaped, so users' text stays text.
 */
void log_at(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define log_line(...) log_at(LOG_WARNING, __VA_ARGS__)

/*
 * Zeroed memory, or the end of the daemon: clients then start it again and lose nothing. Only for
 * sizes that no client chooses.
 */
void *allocate(size_t size) __attribute__((returns_nonnull, malloc));
void out_of_memory(void) __attribute__((noreturn));
