/* A CMake build as a client-run job. */
#pragma once

#include "client/dropin/tool/evidence.h"
#include "client/jitctl/command.h"
#include "client/lib/claim.h"
#include "protocol/options/set.h"

/* settings.c */

/* Reads TVM's settings into `set`, and the other -D variables into the object `others`, which may
 * be null. */
int settings_read(const struct arguments *arguments, struct option_set *set, json_t *others,
		  struct error *err);
/* Appends the canonical -D arguments, each with a NUL. */
int settings_write_cmake(const struct arguments *arguments, struct text *out, struct error *err);

/* build.c */

struct cmake_build {
	struct path source, out; /* absolute */
	const char *target;      /* may be null */
	struct text variables;   /* -D arguments */

	struct jitd_result *result;
	bool has_run;
	struct text own_tree, own_unread;
	struct bytes tree, unread; /* the latter has a name on each line */
	struct error unshared;     /* why its own run was not stored */
};

/* Returns 0, 1 after CMake has failed and its log is printed, or -1. */
int cmake_build(struct cmake_build *build, struct session *session, struct error *err);
void cmake_build_fini(struct cmake_build *build);

/* reach.c */

/* A result that holds the path of OUT depends on this variable. */
#define PREFIX_VARIABLE "JITD_PREFIX"

void cmake_add_reach(const struct cmake_build *build, struct evidence *evidence);

/*
 * tree.c: a folder as bytes. Each record is "MODE SIZE PATH", in octal and decimal, a NUL, and the
 * file's content or the link's text. A folder comes before what is in it.
 */

int tree_pack(const char *folder, struct jitd_claim *claim, struct text *out, struct error *err);
/* Takes the place of the tree that was last put there, and keeps all else. Sets `*count`. */
int tree_install(struct bytes tree, const char *folder, size_t *count, struct error *err);
