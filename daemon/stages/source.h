/* An input of a request. It may come as bytes, or as a digest whose bytes are sent when needed. */
#pragma once

#include "daemon/context.h"
#include "protocol/arch.h"
#include "protocol/digest.h"

/* Starts as {}. */
struct source {
	struct digest digest;
	struct blob *bytes; /* null until they are here and hashed */
	struct arch target; /* a PTX module's own, if known */

	enum {
		SOURCE_GIVEN,
		SOURCE_NAMED,
		SOURCE_FINGERPRINT
	} form;
	struct bytes fingerprint; /* in the request's params */
	uint64_t input;           /* the client's own number for it, which questions repeat */
	uint64_t size;            /* as announced, or 0 */
	json_t *json;             /* what the bytes are to be taken from */
	const struct message *carrier;
	struct question question;
	struct chore chore;
	struct blob *taken;
	struct digest taken_digest;
};

int source_init(struct source *source, json_t *json, struct context *context);
void source_fini(struct source *source);

/* Remembers, for the request's user, that a fingerprint stands for the digest `hex`. */
int source_learn_fingerprint(struct bytes fingerprint, struct bytes hex, struct digest *digest,
			     struct context *context);

/* Done when `digest` is known. */
enum progress source_identify(struct source *source, struct context *context);

/* Done when `bytes` are here, and have that digest. */
enum progress source_fetch(struct source *source, struct context *context);
