/* The C library's calls that take a path. Each is noted, and then made as it was. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "client/dropin/trace/note.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses,
 * readability-inconsistent-declaration-parameter-name) */
#pragma GCC visibility push(default)

#define WRAP(type, name, parameters, arguments, note) \
	type name parameters                          \
	{                                             \
		(void)(note);                         \
		return NEXT(name) arguments;          \
	}
/* On this architecture each call with 64 in its name is the same as the one without. */
#define ALIAS(name, of) \
	__asm__(".globl " #name "\n.type " #name ", @function\n.set " #name ", " #of);

#define LOOK(path) note_path(TRACE_LOOK, AT_FDCWD, path)
#define WRITE(path) note_path(TRACE_WRITE, AT_FDCWD, path)

static void note_open(int folder, const char *path, int flags)
{
	note_path((flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT) ? TRACE_WRITE : TRACE_LOOK,
		  folder, path);
}

static void note_stream(const char *path, const char *mode)
{
	note_open(AT_FDCWD, path, strpbrk(mode, "wa+") ? O_RDWR : O_RDONLY);
}

/* What is read through a link in the scratch folder is not noted, so the link must stand for it. */
static void note_target(const char *path)
{
	struct stat info;

	if (*path == '/' && !LOOK(path) && stat(path, &info) == 0 && S_ISDIR(info.st_mode))
		note_text(TRACE_LOST, path);
}

#define OPEN(name, parameters, folder)                          \
	int name parameters                                     \
	{                                                       \
		va_list rest;                                   \
		va_start(rest, flags);                          \
		const mode_t mode = va_arg(rest, mode_t);       \
		va_end(rest);                                   \
		note_open(folder, path, flags);                 \
		return NEXT(openat)(folder, path, flags, mode); \
	}
/* clang-format off */
OPEN(open, (const char *path, int flags, ...), AT_FDCWD)
OPEN(openat, (int folder, const char *path, int flags, ...), folder)
ALIAS(open64, open)
ALIAS(__open_2, open)
ALIAS(__open64_2, open)
ALIAS(openat64, openat)
ALIAS(__openat_2, openat)
ALIAS(__openat64_2, openat)

WRAP(FILE *, fopen, (const char *path, const char *mode), (path, mode), note_stream(path, mode))
WRAP(FILE *, freopen, (const char *path, const char *mode, FILE *old), (path, mode, old),
     note_stream(path, mode))
WRAP(int, creat, (const char *path, mode_t mode), (path, mode), WRITE(path))
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode),
     raw_call(SYS_access, (long)path, F_OK, 0, 0, 0, 0) == 0 ? LOOK(path) : WRITE(path))
WRAP(int, rename, (const char *from, const char *to), (from, to), (WRITE(from), WRITE(to)))
WRAP(int, renameat, (int a, const char *from, int b, const char *to), (a, from, b, to),
     (note_path(TRACE_WRITE, a, from), note_path(TRACE_WRITE, b, to)))
WRAP(int, renameat2, (int a, const char *from, int b, const char *to, unsigned flags),
     (a, from, b, to, flags), (note_path(TRACE_WRITE, a, from), note_path(TRACE_WRITE, b, to)))
WRAP(int, link, (const char *from, const char *to), (from, to), (LOOK(from), WRITE(to)))
WRAP(int, linkat, (int a, const char *from, int b, const char *to, int flags),
     (a, from, b, to, flags), (note_path(TRACE_LOOK, a, from), note_path(TRACE_WRITE, b, to)))
WRAP(int, symlink, (const char *from, const char *to), (from, to),
     (note_target(from), WRITE(to)))
WRAP(int, symlinkat, (const char *from, int b, const char *to), (from, b, to),
     (note_target(from), note_path(TRACE_WRITE, b, to)))
WRAP(int, unlinkat, (int folder, const char *path, int flags), (folder, path, flags),
     note_path(TRACE_WRITE, folder, path))
WRAP(int, access, (const char *path, int mode), (path, mode), LOOK(path))
WRAP(int, euidaccess, (const char *path, int mode), (path, mode), LOOK(path))
WRAP(int, faccessat, (int folder, const char *path, int mode, int flags),
     (folder, path, mode, flags), note_path(TRACE_LOOK, folder, path))
WRAP(int, chdir, (const char *path), (path), note_path(TRACE_RESOLVE, AT_FDCWD, path))
WRAP(int, stat, (const char *path, struct stat *out), (path, out), LOOK(path))
WRAP(int, lstat, (const char *path, struct stat *out), (path, out), LOOK(path))
WRAP(int, fstatat, (int folder, const char *path, struct stat *out, int flags),
     (folder, path, out, flags), note_path(TRACE_LOOK, folder, path))
WRAP(int, statx, (int folder, const char *path, int flags, unsigned mask, struct statx *out),
     (folder, path, flags, mask, out), note_path(TRACE_LOOK, folder, path))
WRAP(ssize_t, readlink, (const char *path, char *out, size_t size), (path, out, size),
     note_path(TRACE_LINK, AT_FDCWD, path))
WRAP(ssize_t, readlinkat, (int folder, const char *path, char *out, size_t size),
     (folder, path, out, size), note_path(TRACE_LINK, folder, path))
WRAP(DIR *, opendir, (const char *path), (path), note_path(TRACE_LIST, AT_FDCWD, path))
WRAP(DIR *, fdopendir, (int folder), (folder), note_path(TRACE_LIST, folder, "."))
WRAP(int, scandir, (const char *path, struct dirent ***out, int (*keep)(const struct dirent *),
		    int (*order)(const struct dirent **, const struct dirent **)),
     (path, out, keep, order), note_path(TRACE_LIST, AT_FDCWD, path))
WRAP(int, nftw, (const char *path, __nftw_func_t visit, int most, int flags),
     (path, visit, most, flags), LOOK(path) || (note_text(TRACE_LOST, path), 0))
WRAP(int, connect, (int fd, __CONST_SOCKADDR_ARG address, socklen_t size), (fd, address, size),
     note_text(TRACE_SOCKET, ""))
WRAP(char *, getenv, (const char *name), (name), note_text(TRACE_VARIABLE_READ, name))
WRAP(char *, secure_getenv, (const char *name), (name), note_text(TRACE_VARIABLE_READ, name))
/* A preprocessor calls these only to expand __DATE__, __TIME__ and __TIMESTAMP__. */
WRAP(struct tm *, localtime, (const time_t *time), (time), note_text(TRACE_CLOCK, ""))
WRAP(char *, asctime, (const struct tm *time), (time), note_text(TRACE_CLOCK, ""))
ALIAS(fopen64, fopen) ALIAS(freopen64, freopen) ALIAS(creat64, creat) ALIAS(eaccess, euidaccess)
ALIAS(stat64, stat) ALIAS(lstat64, lstat) ALIAS(fstatat64, fstatat) ALIAS(scandir64, scandir)
ALIAS(nftw64, nftw) ALIAS(glob64, glob)
ALIAS(__readlink_chk, readlink) ALIAS(__readlinkat_chk, readlinkat) ALIAS(__realpath_chk, realpath)

/* Programs that were built for a C library before 2.33 call these. */
#define OLD_STAT(name, parameters, call) int name parameters; \
	int name parameters { (void)version; return call; } ALIAS(name##64, name)
OLD_STAT(__xstat, (int version, const char *path, struct stat *out), stat(path, out))
OLD_STAT(__lxstat, (int version, const char *path, struct stat *out), lstat(path, out))
OLD_STAT(__fxstatat, (int version, int folder, const char *path, struct stat *out, int flags),
	 fstatat(folder, path, out, flags))
	/* clang-format on */

	char *realpath(const char *path, char *out)
{
	note_path(TRACE_RESOLVE, AT_FDCWD, path);
	return NEXT(realpath)(path, out);
}

char *canonicalize_file_name(const char *path)
{
	return realpath(path, nullptr);
}

static void *open_for_glob(const char *path)
{
	return opendir(path);
}

static struct dirent *read_for_glob(void *folder)
{
	return readdir(folder);
}

static void close_for_glob(void *folder)
{
	closedir(folder);
}

/* The C library's calls to itself are not seen, but this one takes others, as make gives it. */
int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *out)
{
	if (flags & (GLOB_TILDE | GLOB_TILDE_CHECK) && strchr(pattern, '~'))
		note_text(TRACE_LOST, pattern);
	if (!(flags & GLOB_ALTDIRFUNC)) {
		out->gl_opendir = open_for_glob;
		out->gl_readdir = read_for_glob;
		out->gl_closedir = close_for_glob;
		out->gl_stat = stat;
		out->gl_lstat = lstat;
	}
	return NEXT(glob)(pattern, flags | GLOB_ALTDIRFUNC, on_error, out);
}

/* The drop-in reads preprocessed sources and PTX afterwards, and then removes them itself. */
static bool is_kept(const char *path)
{
	const char *dot = strrchr(path, '.');

	return WRITE(path) && trace_open()->keeps_intermediates && dot &&
	       (strcmp(dot, ".ii") == 0 || strcmp(dot, ".ptx") == 0);
}

int unlink(const char *path)
{
	return is_kept(path) ? 0 : NEXT(unlink)(path);
}

int remove(const char *path)
{
	return is_kept(path) ? 0 : NEXT(remove)(path);
}

long syscall(long number, ...)
{
	long words[6];
	va_list rest;

	va_start(rest, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	if (number == SYS_openat)
		note_open((int)words[0], (const char *)words[1], (int)words[2]);
	else if (number == SYS_statx || number == SYS_newfstatat)
		note_path(TRACE_LOOK, (int)words[0], (const char *)words[1]);
	else if (number == SYS_open)
		note_open(AT_FDCWD, (const char *)words[0], (int)words[1]);
	else if (number == SYS_stat || number == SYS_lstat || number == SYS_access)
		LOOK((const char *)words[0]);
	else if (number == SYS_openat2 || number == SYS_execve || number == SYS_execveat)
		note_text(TRACE_LOST, "a system call");
	/* NOLINTEND(performance-no-int-to-ptr) */
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
#pragma GCC visibility pop
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses,
 * readability-inconsistent-declaration-parameter-name) */
