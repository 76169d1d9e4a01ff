/*
 * Which names `##` or a joined line may build, although no text has them.
 *
 * Nothing is expanded. A paste joins only words of the call that sets it off, and of the macros
 * that those can name, so this errs only towards "may".
 */
#pragma once

#include "protocol/words.h"

/* Starts as { 0 }, and then gets `definitions`. */
struct pastes {
	struct bytes definitions; /* of all macros, as in struct includes */
	struct definition *all, *by_name;
	struct words pieces;
	bool is_followed;
};

/* Takes the calls of a text that may lead to a paste. */
void pastes_read(struct pastes *pastes, struct bytes text);

/* Once all is read: whether one of `names`, which are separated by spaces, may be built. */
bool pastes_may_build(struct pastes *pastes, struct bytes names);

void pastes_fini(struct pastes *pastes);
