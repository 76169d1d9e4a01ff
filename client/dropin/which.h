/* execvp()'s search. It allocates nothing, since preloaded code runs it between vfork() and exec.
 */
#pragma once

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static inline bool is_program(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

/* Tries each place of `name` on `path`, which may be null, until `take` is true. That one is in
 * `out`. */
static inline bool which(const char *name, const char *path, bool (*take)(const char *candidate),
			 char out[PATH_MAX])
{
	const size_t size = strlen(name);

	for (const char *at = strchr(name, '/') ? ""
			      : path            ? path
						: "/bin:/usr/bin",
			*end;
	     at; at = *end ? end + 1 : nullptr) {
		end = strchrnul(at, ':');

		const size_t length = (size_t)(end - at);

		if (length + size + 2 > PATH_MAX)
			continue;
		memcpy(out, at, length);
		/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the sum was checked. */
		out[length] = '/';
		memcpy(out + length + (length > 0), name, size + 1);
		if (take(out))
			return true;
	}
	return false;
}
