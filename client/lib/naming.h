/*
 * How a connection names its large sources. A fingerprint is quicker to make than a digest, but the
 * daemon must ask for the digest behind one that is new to it. New sources come in runs, as on a
 * new host. In such a run a request has the digest, and the fingerprint follows while the daemon
 * works.
 */
#pragma once

#include "protocol/digest.h"

/* A source of this size is worth a fingerprint. */
constexpr int LARGE_SOURCE = 8 * 1024;

/* Starts as {}. */
struct naming {
	enum {
		SECRET_UNKNOWN,
		SECRET_ASKED,
		SECRET_KNOWN
	} has_secret;
	struct digest secret;
	bool is_in_run;
	uint32_t glimpses[256]; /* of recent sources; a wrong guess from one costs only time */
};

struct source_name {
	const char *kind; /* the member of a source that `hex` goes into */
	struct digest_hex hex;
	bool is_new; /* to the connection, as it seems */
	bool owes_fingerprint;
};

/* Requests that are pipelined hardly wait for a question, so `is_alone` matters. */
struct source_name naming_choose(struct naming *naming, struct bytes source, bool is_alone);

/* Writes the message that a name `owes_fingerprint`. */
void naming_write_fingerprint(const struct naming *naming, const struct source_name *name,
			      struct bytes source, struct text *line);

/* Learns from the result of a request with that name. */
void naming_learn(struct naming *naming, const struct source_name *name, struct bytes result);
