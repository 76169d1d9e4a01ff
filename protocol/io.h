/* Blocking helpers for files, and the clock. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "protocol/bytes.h"

/* These set errno when they fail. */

/* Reads to the end of `fd`; EFBIG past `max_size`. */
struct blob *io_read_all(int fd, size_t max_size);
struct blob *io_read_file(const char *path, size_t max_size);
int io_write_all(int fd, struct bytes bytes);
/* Opens an empty file at the path, for writing. It has the mode of one that was there. */
int io_open_output(const char *path);
bool io_write_file(const char *path, struct bytes bytes);

/*
 * For the start of a program. A closed standard stream stays unusable, but no later file gets its
 * number, and with that its messages.
 */
void io_hold_streams(void);

/* Creates a folder and its missing parents. */
int io_make_folder(const char *path, mode_t mode);
/* Creates a new temporary folder for the user alone, and gives its true path. */
bool io_make_scratch(char out[PATH_MAX]);
/* Removes a folder with all in it, and follows no link. */
void io_remove_tree(const char *path);

/* Microseconds of the monotonic clock. */
uint64_t clock_us(void);
/* Microseconds since 1970. */
uint64_t wall_clock_us(void);
