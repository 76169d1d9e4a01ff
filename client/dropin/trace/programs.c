/*
 * The C library's calls that start a program. Each is counted, and libjitd-trace takes one off in
 * each program that it gets into. So a static program, or a cleared environment, is noticed.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/dropin/trace/note.h"
#include "client/dropin/which.h"

static void count(long change)
{
	if (trace_open())
		trace_open()->unseen += change;
}

static void before(const char *file, bool searches)
{
	char found[PATH_MAX];

	which(file, searches ? getenv("PATH") : ".", is_program, found);
	count(1);
}

static int after(int status)
{
	count(status ? -1 : 0);
	return status;
}

/*
 * libtool ends each installation with `ldconfig -n FOLDER`, which is static. It uses nothing
 * outside that folder, so within the scratch folder there is nothing to follow.
 */
static bool only_links_scratch(const char *file, char *const argv[])
{
	return (strcmp(file, "/sbin/ldconfig") == 0 || strcmp(file, "/usr/sbin/ldconfig") == 0) &&
	       argv[0] && argv[1] && strcmp(argv[1], "-n") == 0 && argv[2] && !argv[3] &&
	       note_path(TRACE_LOOK, AT_FDCWD, argv[2]);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses) */
#pragma GCC visibility push(default)

int execve(const char *file, char *const argv[], char *const envp[])
{
	/* Without variables it is not seen to start either where it is a script. */
	if (only_links_scratch(file, argv)) {
		note_path(TRACE_PROGRAM, AT_FDCWD, file);
		return NEXT(execve)(file, argv, (char *[]){ nullptr });
	}
	before(file, false);
	return after(NEXT(execve)(file, argv, envp));
}

int execvpe(const char *file, char *const argv[], char *const envp[])
{
	before(file, true);
	return after(NEXT(execvpe)(file, argv, envp));
}

int execv(const char *file, char *const argv[])
{
	return execve(file, argv, environ);
}

int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}

#define EXEC_LIST(name, call, environment)                                                   \
	int name(const char *file, const char *first, ...)                                   \
	{                                                                                    \
		char *argv[256] = { (char *)first };                                         \
		va_list rest;                                                                \
		va_start(rest, first);                                                       \
		for (size_t i = 1; argv[i - 1] && i + 1 < sizeof(argv) / sizeof(*argv); i++) \
			argv[i] = va_arg(rest, char *);                                      \
		char *const *envp = environment;                                             \
		va_end(rest);                                                                \
		return call(file, argv, envp);                                               \
	}
EXEC_LIST(execl, execve, environ)
EXEC_LIST(execlp, execvpe, environ)
EXEC_LIST(execle, execve, va_arg(rest, char **))

int fexecve(int fd, char *const argv[], char *const envp[])
{
	count(1);
	return after(NEXT(fexecve)(fd, argv, envp));
}

#define SPAWN(name, searches)                                                                 \
	int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,     \
		 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
	{                                                                                     \
		before(file, searches);                                                       \
		return after(NEXT(name)(pid, file, actions, attributes, argv, envp));         \
	}
SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

int system(const char *line)
{
	count(1);
	return NEXT(system)(line);
}

FILE *popen(const char *line, const char *mode)
{
	count(1);
	return NEXT(popen)(line, mode);
}
#pragma GCC visibility pop
/* NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses) */
