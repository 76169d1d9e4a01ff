/* The daemon's log, on standard error, and allocation for its own small structures. */
#pragma once

#include <stddef.h>
#include <syslog.h>

/*
 * Writes one line, with its level as the journal reads it if that is where it goes. Control
 * characters in it are escaped, so users' text stays text.
 */
[[gnu::format(printf, 2, 3)]] void log_at(int level, const char *format, ...);
#define log_line(...) log_at(LOG_WARNING, __VA_ARGS__)

/*
 * Zeroed memory, or the end of the daemon: clients then start it again and lose nothing. Only for
 * sizes that no client chooses.
 */
[[gnu::returns_nonnull, gnu::malloc]] void *allocate(size_t size);
[[noreturn]] void out_of_memory(void);
