/*
 * A JSON-RPC message: one line, then the raw attachments that the line declares. Clients, the
 * daemon and its workers all speak this. No I/O happens here.
 */
#pragma once

#include "protocol/error.h"
#include "protocol/span.h"
#include "protocol/text.h"

constexpr int PROTOCOL_VERSION = 1;
constexpr int MESSAGE_MAX_ATTACHMENTS = 16384;

/* The message of the error after which a client should repeat its request elsewhere. */
#define DAEMON_STOPPING "the daemon is stopping"
/* How the message starts when a drop-in's compiler is not one of the daemon's. */
#define OTHER_COMPILER "the daemon does not have the caller's compiler"

struct message {
	struct blob *line;
	bool broken; /* the line is not a JSON object */
	/* Unparsed members within `line`; empty when absent. `method` has no quotes. */
	struct bytes id, method, params, result, error;
	size_t size; /* of the line and the attachments together */
	size_t attachment_count;
	struct blob **attachments;
};

/*
 * Splits a line, and allocates the attachments for the caller to fill. On failure `*out` may still
 * be set, so that the refusal can name the id.
 */
int message_new(struct bytes line, size_t max_size, struct message **out, struct error *err);
void message_free(struct message *message);

/* The attachment that `index` names, or null. */
struct blob *message_attachment(const struct message *message, const json_t *index);

/* Describes the `error` member of a reply, and returns -1. */
int message_error(const struct message *message, struct error *err);

/* A line is written as one of these two, then the value of params or result, then message_end(). */
void message_begin_request(struct text *line, uint64_t id, const char *method); /* id 0: none */
void message_begin_result(struct text *line, struct bytes id);
void message_end(struct text *line, const struct slice *attachments, size_t count);

/* Writes a whole line. */
void message_write_error(struct text *line, struct bytes id, int code, const struct error *err);

/* Writes the value of an `error` member. */
void message_add_error(struct text *line, int code, const struct error *err);

/* The protocol's words for the enumerations of jitd.h, by value and ending with null. */
extern const char *const language_names[], *const emit_names[], *const load_names[],
									*const cache_names[];
/* Why a drop-in ran the real tool uncached. */
#define BYPASS_REASONS(X)                                                               \
	X(FLAG, flag, "had a flag or an input that jitd does not take")                 \
	X(COMPILER, compiler, "used a compiler that the daemon does not have")          \
	X(ENVIRONMENT, environment, "had a variable that changes the compiler")         \
	X(LIMIT, limit, "hit a limit")                                                  \
	X(FAULT, fault, "lost the daemon or a worker")                                  \
	X(MODE, mode, "did not compile one source: a link, a preprocessing or a query") \
	X(CLOCK, clock, "read the clock")                                               \
	X(CHANGED, changed, "had a file change while the tool ran")                     \
	X(EFFECT, effect, "wrote other files, or used a device or a socket")            \
	X(UNTRACED, untraced, "ran a program whose files cannot be followed")

enum bypass {
#define CONSTANT(constant, name, help) BYPASS_##constant,
	BYPASS_REASONS(CONSTANT)
#undef CONSTANT
	BYPASS_NONE
};

extern const char *const bypass_names[];

/* The place of `word` in such a list, or -1. */
int name_index(const char *const *names, struct bytes word);

/* Like name_index(), with an error that says what `subject` may be. */
int name_parse(const char *const *names, struct bytes word, const char *subject, struct error *err);

/* Reads a member that is one of `names`. Returns its place, `if_absent`, or -1. */
int param_word(const json_t *params, const char *member, const char *const *names, int if_absent,
	       struct error *err);

/* Refuses a member that is not one of `names`. */
int params_check(json_t *params, const char *const *names, const char *subject, struct error *err);
