/* One call of a compiler as a client-run job: all that the ptxas and nvcc drop-ins share. */
#pragma once

#include "client/dropin/tool/evidence.h"

/* Where the tool's output would differ if the call were made elsewhere. */
struct reach {
	pins pinned;
	bool working_folder, output;
};

struct tool_call {
	const struct tool *tool;
	char **argv; /* the real tool's path, and the arguments as they came */
	char program[PATH_MAX];
	struct session *session;

	/* What `read` finds. */
	const char *source, *output, *depfile; /* the last may be null */
	bool names_depfile, names_target;      /* with -MF and -MT */
	bool unlinks_output;    /* the tool leaves other names of an old output alone */
	struct text words;      /* owns the three paths if the arguments do not */
	struct folders folders; /* the places that may move; not yet settled */
	struct text fixed;      /* the words that are in the key as they are, each with a NUL */
	struct digest source_digest;

	struct traced traced;
	bool has_run;
	struct obstacle unshared; /* why its own run was not stored */
};

struct tool {
	const char *name, *variable;
	int failure; /* its exit status after an error */
	/* Reads the arguments. Fails for a call that is not one compile into one file. */
	int (*read)(struct tool_call *call, struct obstacle *obstacle);
	/* May be null. Serves the call without running the tool, if it can. */
	bool (*shortcut)(struct tool_call *call);
	/* May be null. Adds what the intermediate files and the programs' arguments show. */
	void (*find_reach)(const struct tool_call *call, struct evidence *evidence,
			   struct reach *reach);
};

/* For a process that repeats a recorded call. */
extern struct tool_replay {
	bool is_background;
	bool was_served; /* set if the tool did not have to run */
} tool_replay;

extern const struct tool nvcc_tool, ptxas_tool;

/*
 * The drop-in's main(). If the first argument is the tool, as for a launcher, that one is the real
 * tool; otherwise that of the tool's variable, PATH or the usual toolkit.
 */
int tool_main(const struct tool *tool, char **arguments, const char *socket);
bool is_regular_file(const char *path);

/* account.c: what `jitctl explain` and `jitctl list` show of the call, as a member of its claim. */
void tool_describe(const struct tool_call *call, struct text *out);
/* Leaves out a call whose outputs could not be sent elsewhere. */
void tool_record(const struct tool_call *call, const char *path);

/* nvcc.c: whether the word after this one is a depfile's target, and so no file. */
bool tool_takes_target(const char *word);

/* nvcc_reach.c */
void nvcc_find_reach(const struct tool_call *call, struct evidence *evidence, struct reach *reach);

/* nvcc_search.c: adds what the searched folders call for, and returns the bases that cannot move.
 */
pins nvcc_take_searches(const struct tool_call *call, struct evidence *evidence);
