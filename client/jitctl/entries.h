/* The walk over the cache's entries that list, export and remove share. */
#pragma once

#include "client/jitctl/command.h"

#define FILTER_OPTIONS " name stage arch user since "
#define FILTER_HELP                                                                    \
	"  --name PATTERN     only sources with such a name, as in '*.cu'\n"           \
	"  --stage PATTERN    only this stage, as `jitctl list` shows it\n"            \
	"  --arch PATTERN     only this target\n"                                      \
	"  --user USER        only what this user has used (for the daemon's owner)\n" \
	"  --since TIME       only what was used this recently, as in 7d\n"

struct walk {
	bool with_contents;
	const char *key;      /* how the keys start; may be null */
	const char *activity; /* for the progress line; may be null */
	/* `row` is JSON. `packed` is empty without contents. */
	int (*visit)(struct walk *walk, struct bytes row, struct bytes packed, struct error *err);
	uint64_t count;
};

bool has_filter(const struct arguments *arguments);
int walk_entries(const struct arguments *arguments, struct session *session, struct walk *walk,
		 struct error *err);

/* For a progress line: 0 if it is not known. */
uint64_t count_entries(struct session *session);
