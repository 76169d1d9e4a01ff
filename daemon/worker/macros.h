/*
 * Finds where a built-in such as __FILE__ may be expanded, directly or through other macros. It
 * reads text and evaluates nothing, so it errs only towards "may".
 */
#pragma once

#include "protocol/text.h"

/* Starts as { 0 }. */
struct macros {
	struct text names; /* the built-ins and all that lead to one, each after a space */
	bool failed;       /* if so, any text may expand one */
};

/* `names` are separated by spaces. */
void macros_add(struct macros *macros, struct bytes names);

/* Adds the macros that `text` defines by way of a known one. True if there was a new one. */
bool macros_learn(struct macros *macros, struct bytes text);

/* Whether `text` has a known one outside its #define lines, or anywhere if `even_defined`. */
bool macros_used(const struct macros *macros, struct bytes text, bool even_defined);
