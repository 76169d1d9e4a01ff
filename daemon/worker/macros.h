/*
 * Finds where a built-in such as __FILE__ may be expanded, directly or through other macros. It
 * reads text and evaluates nothing, so it errs only towards "may".
 */
#pragma once

#include "protocol/text.h"

/* Starts as {}, and then gets its built-ins. */
struct macros {
	struct text names; /* the built-ins and all that lead to one, each after a space */
	size_t followed;   /* so much of `names` needs no macros_follow() */
	bool failed;       /* if so, any text may expand one */
};

/* In both, names are separated by spaces. */
void macros_begin(struct macros *macros, const char *builtins);
void macros_add(struct macros *macros, struct bytes names);

/* Adds the macros that `text` defines by way of one that is `known`. True if there was a new one.
 */
bool macros_learn(struct macros *macros, const struct macros *known, struct bytes text);

/*
 * The same for definitions as in struct includes, but not by way of the built-ins alone: the
 * toolkit's macros use those only for strings, which the output shows.
 */
bool macros_follow(struct macros *macros, struct bytes definitions);

/* Adds those that are `known` and stand within parentheses in `text`, as a macro's argument does.
 */
void macros_add_enclosed(struct macros *macros, const struct macros *known, struct bytes text);

/* Whether `text` has a known one outside its #define lines. */
bool macros_used(const struct macros *macros, struct bytes text);
