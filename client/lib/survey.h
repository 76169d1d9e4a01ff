/* Gathers the facts about a list of names. */
#pragma once

#include "protocol/facts.h"

/* Only jitd's own programs have one, so only they share a long list among threads. */
typedef struct fact look_function(void *context, struct looker *looker, const char *name,
				  bool with_digest);

struct survey {
	struct bytes names; /* each with a NUL */
	size_t count;
	bool with_digests;
	look_function *look; /* NULL if the names are paths */
	void *context;
};

/* Appends the facts as the items of a JSON array. */
void survey_write(const struct survey *survey, struct text *out);
