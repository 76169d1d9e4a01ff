/*
 * Which names `##` or a joined line may build, although no text has them.
 *
 * Nothing is expanded. A paste joins only words of the call that sets it off, and of the macros
 * that those can name, so this errs only towards "may".
 */
#pragma once

#include "protocol/words.h"

/* Starts as {}, and then gets `definitions`. */
struct pastes {
	struct bytes definitions; /* of all macros, as in struct includes */
	struct definition *all, *by_name;
	struct call *calls; /* that may lead to a paste */
	size_t call_count;
	struct words reached;   /* their words, and those of the macros that they can name */
	struct words in_macros; /* the latter alone */
	bool is_followed, failed;
};

/* The text must stay. */
void pastes_read(struct pastes *pastes, struct bytes text);

/* Once all is read: whether one of `names`, which are separated by spaces, may be built. */
bool pastes_may_build(struct pastes *pastes, struct bytes names);

void pastes_fini(struct pastes *pastes);
