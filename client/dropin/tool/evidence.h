/* Turns a trace into the facts that a claim publishes, or into the reason why it has none. */
#pragma once

#include "client/dropin/tool/names.h"
#include "client/dropin/tool/traced.h"

/* Starts as {}, and then gets the first group. */
struct evidence {
	const struct folders *folders;
	const char *outputs[2]; /* that the tool may write; may be null */
	const char *hashed; /* a file or a folder's path whose content the caller checks itself */
	bool ignores_clock;
	bool minds_modes; /* of the files under a base, which the tool may copy */

	struct jitd_claim *claim;
	json_t *names;
	json_t *aliases; /* the true path of each folder that has another, or null */
	json_t *absent;  /* for each folder, the names of what was missing, and their last parts */
	pins pinned;     /* the bases that hold a program, are in a variable, or are renamed */
	struct text files; /* the regular files that were read, each with a NUL */
	struct text name;
};

/* Adds all that the trace shows to the claim. */
int evidence_gather(struct evidence *evidence, const struct traced *traced,
		    struct jitd_claim *claim, struct obstacle *obstacle);
/* Adds what is true of a name now. */
void evidence_add(struct evidence *evidence, const char *name);
void evidence_add_true_path(struct evidence *evidence, const char *path);
bool evidence_is_working_folder(const struct trace *trace, const char *path);
/* The bases whose path is somewhere in `text`. */
pins bases_in(const struct folders *folders, struct bytes text);
void evidence_fini(struct evidence *evidence);
/* Hashes the variables that the C library and the dynamic linker read, which no trace shows. */
void evidence_hash_environment(struct hasher *hasher);
