/*
 * Starts jitd's drop-in where a program starts a ptxas or an nvcc, and tells it which one that was.
 * So PATH and each framework's own search stay as they are. This runs between vfork() and exec.
 */
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/dropin/preload/preload.h"
#include "client/dropin/which.h"
#include "config.h"

constexpr int MOST_WORDS = 4096;

static const struct {
	const char *name, *dropin;
} tools[] = { { "nvcc", "jitd-nvcc" },
	      { "ptxas", "jitd-ptxas" },
	      { "ptxas-blackwell", "jitd-ptxas" } };

static typeof(execve) *real_execve, *real_execvpe;
static typeof(posix_spawn) *real_spawn, *real_spawnp;
static const char *own_path = "";

[[gnu::constructor]] static void prepare(void)
{
	Dl_info info;

	if (real_spawnp)
		return;
	if (dladdr(tools, &info))
		own_path = info.dli_fname;
	real_execve = real_dlsym(RTLD_NEXT, "execve");
	real_execvpe = real_dlsym(RTLD_NEXT, "execvpe");
	real_spawn = real_dlsym(RTLD_NEXT, "posix_spawn");
	real_spawnp = real_dlsym(RTLD_NEXT, "posix_spawnp");
}

static bool find_dropin(const char *name, char out[PATH_MAX])
{
	const int folder = (int)(basename(own_path) - own_path);

	return (snprintf(out, PATH_MAX, "%.*s%s", folder, own_path, name) < PATH_MAX &&
		is_program(out)) ||
	       (snprintf(out, PATH_MAX, "%.*s" LIB_TO_BIN "/%s", folder, own_path, name) <
			PATH_MAX &&
		is_program(out));
}

/* The drop-in to run in the place of `file`, or null. */
static const char *dropin_for(const char *file, char *const *argv)
{
	prepare();
	for (size_t i = 0; file && argv && argv[0] && i < sizeof(tools) / sizeof(*tools); i++)
		if (strcmp(basename(file), tools[i].name) == 0 && !getenv(INSIDE_VARIABLE))
			return tools[i].dropin;
	return nullptr;
}

struct launch {
	const char *file;
	bool searches;
	char *const *argv, *const *envp;
	bool spawns;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int start(const struct launch *launch)
{
	if (launch->spawns)
		return (launch->searches ? real_spawnp : real_spawn)(
			launch->pid, launch->file, launch->actions, launch->attributes,
			launch->argv, launch->envp);
	return (launch->searches ? real_execvpe : real_execve)(launch->file, launch->argv,
							       launch->envp);
}

/* Its large frame is only for the calls that need it. */
[[gnu::noinline]] static int redirect(struct launch launch, const char *dropin)
{
	char *words[MOST_WORDS];
	char program[PATH_MAX];
	char tool[PATH_MAX];
	size_t count = 1;

	for (; launch.argv[count] && count + 3 < MOST_WORDS; count++)
		words[count + 1] = launch.argv[count];
	if (launch.argv[count] || !find_dropin(dropin, program) ||
	    !which(launch.file, launch.searches ? getenv("PATH") : ".", is_program, tool))
		return start(&launch);
	words[0] = program;
	words[1] = tool;
	words[count + 1] = nullptr;
	launch.file = program;
	launch.argv = words;
	return start(&launch);
}

static int run(struct launch launch)
{
	const char *dropin = dropin_for(launch.file, launch.argv);

	return dropin ? redirect(launch, dropin) : start(&launch);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED int execve(const char *file, char *const argv[], char *const envp[])
{
	return run((struct launch){ file, false, argv, envp });
}

EXPORTED int execv(const char *file, char *const argv[])
{
	return run((struct launch){ file, false, argv, environ });
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return run((struct launch){ file, true, argv, envp });
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return run((struct launch){ file, true, argv, environ });
}

EXPORTED int posix_spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const argv[],
			 char *const envp[])
{
	return run((struct launch){ file, false, argv, envp, true, pid, actions, attributes });
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const argv[],
			  char *const envp[])
{
	return run((struct launch){ file, true, argv, envp, true, pid, actions, attributes });
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
