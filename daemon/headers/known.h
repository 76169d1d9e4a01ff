/* What one request has learned about paths. */
#pragma once

#include <sys/types.h>

#include "daemon/table.h"
#include "protocol/facts.h"
#include "protocol/folders.h"

/* Whose the toolkit's files are, for the digests that are remembered. */
#define TOOLKIT_USER ((uid_t) - 1)

struct known {
	enum {
		UNASKED,
		STAMPED,
		COMPLETE
	} state;
	unsigned base;
	struct fact fact;
	UT_hash_handle hh;
	char path[];
};

/* Starts as {}. One thread at a time. */
struct knowledge {
	struct known *first; /* in the order in which they were added */
	struct block *blocks;
};

/* Finds or adds the path `prefix` and `rest`, which lies in `base`. Null when out of memory. */
struct known *knowledge_of(struct knowledge *knowledge, unsigned base, struct bytes prefix,
			   struct bytes rest);
/* Takes the fact that was put into it. A stamp that `user` showed before stands for its digest. */
void known_absorb(struct known *known, uid_t user);

/* Appends a manifest of it all. */
void knowledge_write_manifest(struct knowledge *knowledge, const struct folders *folders,
			      struct text *out);
/* Hashes what is complete, without the places of the folders. */
void knowledge_hash(const struct knowledge *knowledge, const struct folders *folders,
		    struct hasher *hasher);
void knowledge_fini(struct knowledge *knowledge);
