/*
 * The names under which a traced job tells the daemon what its result depends on. The daemon only
 * compares what is answered for them. A name is a PATH, or one of these:
 *
 *   =NAME   a variable, or all            ?NAME   the program of that name on PATH
 *   *PATH   a folder's listing    >PATH   a link's text        !PATH   its true path
 *   #N      where a base lies     #.      the working folder   %PATH   a file's mode
 *   ^       the kind of processor         &       the output's path
 *   ~PATH//TRUE   whether PATH is the folder /TRUE, whose files are then named only there
 *   -PATH//\nA/B  whether the folder PATH has none of the entries A, B and so on
 *
 * A PATH is absolute, or "./" and a relative one, or "@N/" and one under base N.
 */
#pragma once

#include <limits.h>

#include "protocol/facts.h"
#include "protocol/folders.h"

/* That of the process's one call, if it has one. */
extern const char *names_output_path;

/* Appends the PATH for a path. */
void names_add_path(const struct folders *folders, const char *path, struct text *out);
/* What is true of a name now. `folders` is the context. */
struct fact names_look(void *folders, struct looker *looker, const char *name, bool with_digest);
/* Puts marks in the place of the bases in what a tool printed, or this call's bases in their place.
 */
void names_exchange(const struct folders *folders, struct bytes text, bool to_marks,
		    bool is_depfile, struct text *out);
/* Appends the member `names`: the words that `jitctl explain` puts for the start of a name. */
void names_describe(const struct folders *folders, struct text *out);
/* Whether a variable is replaced, covered otherwise, or without effect on any output. */
bool names_ignore_variable(struct bytes name);
/* False for a drop-in too, or a link that leads to one. */
bool is_real_program(const char *path);
/* The program that execvp() would run. */
bool find_program(const char *name, char out[PATH_MAX]);
