/* Chooses the set of warm headers that a compile starts from. */
#pragma once

#include "daemon/headers/check.h"
#include "daemon/headers/prefix.h"
#include "daemon/headers/warm_sets.h"

/* Starts as {}, and then gets the first three. */
struct warm_choice {
	struct digest key;
	struct prefix prefix; /* a set serves if its own is a start of this */
	uid_t user;

	uint64_t serial; /* of the candidate; at first 0 */
	size_t size;     /* of the candidate's prefix */
	struct entry entry;
	bool chosen;
	uint64_t readied; /* how many sets had become ready when it began */
	uint64_t making;  /* the serial of the set that it has begun, or 0 */
};

/* Finds the set that covers most, if any. Waits for one that will probably be ready soon. */
enum progress warm_choose(struct warm_choice *choice, struct check *check, struct context *context);

/* Tells the worker of the chosen set, and whether a longer one could be made. */
void warm_add_to_work(const struct warm_choice *choice, struct work *work);

/* The chosen set did not work. */
void warm_discard(const struct warm_choice *choice);

void warm_choice_fini(struct warm_choice *choice);

/* Whether the set is for the same options, and for a start of the prefix. */
bool warm_fits(const struct warm *warm, const struct warm_choice *choice);

/* The prefix of the next longer set that the source could use. May be empty. */
struct bytes warm_wanted(const struct warm_choice *choice);

/* Opens the member `warm`, with the path of `warm` and the chosen set's manifest. */
void warm_begin_params(struct work *work, const struct warm *warm,
		       const struct warm_choice *choice);
