/* Makes a set of warm headers in the background, for a compile that would have gained from it. */
#pragma once

#include "daemon/headers/warm.h"

/* For a compile that reads many headers: the prefix of the set to make now, or null. */
struct blob *warming_due(const struct warm_choice *choice);

/*
 * Takes over the work, whose source is that prefix. The set is made beside the compile or after it,
 * from the answers that `relay` gets.
 */
void warming_begin(struct warm_choice *choice, struct blob *prefix, struct work *work,
		   struct relay *relay);

/* The relay may have more answers. */
void warming_follow(const struct warm_choice *choice);

/* The request is over. Its set takes the relay's answers, or goes if the compile failed. */
void warming_let_go(const struct warm_choice *choice, bool has_compiled, uint64_t spent_ms);
