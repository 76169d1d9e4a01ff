/* What stands for a file's content, as long as it does not change. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

struct stamp {
	uint64_t device, inode, size, mtime, ctime;
};

struct stamp stamp_of(const struct stat *info);

/* Whether a path still has the file that it had when `stamp` was taken. */
bool stamp_take(const char *path, struct stamp *out);
bool stamp_holds(const char *path, const struct stamp *stamp);

/*
 * Takes a stamp that a daemon may remember, of `name` in the open `folder`, or of the descriptor
 * itself if the name is empty. `path` leads there too. Its `ctime` is 0 while the file is too new
 * for that. Returns the mode, or 0 if there is nothing.
 */
mode_t stamp_take_lasting(int folder, const char *name, const char *path, struct stamp *out);

static inline bool stamps_equal(const struct stamp *a, const struct stamp *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
