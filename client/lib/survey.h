/* Answers the daemon's question about many paths. */
#pragma once

#include "protocol/facts.h"

/* Only jitd's own programs have one, so only they share a long list among threads. */
typedef struct fact look_function(void *context, struct looker *looker, const char *name,
				  bool with_digest);

struct survey {
	struct bytes paths;         /* a JSON array */
	const char *working_folder; /* null leaves relative paths as they are */
	bool with_digests;
	look_function *look; /* null if the names are paths */
	void *context;
};

/* Starts the threads that share a long list, so that they are ready when it comes. */
void survey_start_helpers(void);
/* Appends the facts as the items of a JSON array. */
void survey_write(const struct survey *survey, struct text *out);

/*
 * Makes `out` the path that a JSON string names, since the process may have changed its folder
 * since the call. Returns the length of what was put before it.
 */
size_t survey_locate(const char *working_folder, struct bytes json, struct text *out);
