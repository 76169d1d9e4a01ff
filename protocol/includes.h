/*
 * Which folders a compile may have named by their absolute path in an #include or __has_include.
 * Such a header looks as if it lay under a base, but would not move with it.
 *
 * Nothing is expanded. A header's name can only be made of the words of the directive and of the
 * macros that those can name, however they are pasted, so this errs only towards "may".
 */
#pragma once

#include "protocol/folders.h"
#include "protocol/words.h"

/* Starts as {}. */
struct includes {
	struct words words; /* that may become part of a header's name */
	struct text macros; /* each definition from its name on, with a NUL */
};

/* Takes the directives of a source or a header. */
void includes_read(struct includes *includes, struct bytes text);

/* The absolute bases that may have been named, once all is read. */
pins includes_find_bases(struct includes *includes, const struct folders *folders);

void includes_fini(struct includes *includes);

/*
 * Adds the words of each of `macros` that `words` can name, also to `found` unless that is null.
 * False if that takes too long.
 */
bool includes_follow(struct words *words, struct bytes macros, struct words *found);

/* Only a line's start or a comment may come before a directive's sign, which is `at`. */
bool may_start_directive(struct bytes text, const char *at);

/* Cuts off a leading # in any of its spellings. */
bool skip_directive_sign(struct bytes *text);

/* Cuts white space off both ends, and block comments off the start. */
void skip_comments(struct bytes *text);
