/* One request, from its arrival to its reply. */
#pragma once

#include "daemon/context.h"

struct call;

struct method {
	const char *name;
	const char *const *params; /* the members that it takes, ending with null */
	bool owner_only;
	bool counted; /* in the counters of requests */
	size_t state_size;
	/* Appends the result to the call's `reply` on the turn on which it returns DONE. */
	enum progress (*advance)(struct call *call);
	void (*after_reply)(
		struct call *call);         /* may be null; for what the client need not wait for */
	void (*release)(struct call *call); /* may be null */
};

struct call {
	struct context context;
	const struct method *method;
	json_t *params;
	struct text reply;
	struct slice attachments[2];
	size_t attachment_count;

	struct chore parsing;
	json_error_t *parse_error;
	bool checked;
	struct call *prev, *next;
	alignas(16) char state[]; /* the method's own, zeroed */
};

extern const struct method compile_method, link_method, load_method, target_method,
	fingerprint_method;
extern const struct method hello_method, cancel_method, status_method, stats_method, stop_method,
	config_method;
extern const struct method explain_method, list_method, show_method, remove_method, gc_method,
	verify_method, import_method;
extern const char *const compile_params[];
extern const struct method nvrtc_method, add_nvrtc_method, claim_method, has_ptxas_method,
	bypass_method;

/* Owns the message, which is a request. */
void call_start(struct peer *peer, struct message *message);

/* Ends a call early. With `err` its client is told, and without it the client is gone. */
void call_abort(struct call *call, const struct error *err);

/* Each adds an attachment to the reply. */
void call_attach(struct call *call, struct slice slice);
void call_attach_copy(struct call *call, struct bytes bytes);
/* Whether the peer is root or runs the daemon. */
bool peer_is_owner(const struct peer *peer);
