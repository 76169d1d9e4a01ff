/* Writes the params of a request. */
#pragma once

#include "client/lib/naming.h"
#include "protocol/message.h"

struct client_job;

/* A call of any method. */
struct call_spec {
	const char *method;
	const struct jitd_request *request; /* null for a method without params */
	bool source_only;                   /* the method takes nothing else */
	bool no_output;
	bool dependencies;
	const struct client_job *job;   /* for a claim; also lets the daemon ask about files */
	const char *members;            /* more of the params, as JSON; may be null */
	const char *working_folder;     /* null: this process's */
	struct bytes attachment;        /* copied */
	struct source_name source_name; /* of a large source */
};

/* Copies the caller's request, which may be from another release of jitd.h, and checks it. */
int request_adopt(const struct jitd_request *given, struct jitd_request *out, struct error *err);

/* `spec->request` has been adopted. */
int request_write_params(const struct call_spec *spec, struct text *out, struct error *err);

int request_adopt_input(const struct jitd_request *link, size_t index, struct jitd_request *out,
			struct error *err);
/* Append the members `options` and `flags`, and `name_expressions`, if the request has them. */
int request_write_options(const struct jitd_request *request, struct text *out, struct error *err);
void request_write_expressions(const struct jitd_request *request, struct text *out);

/* The bytes that a question means by `input`: that of a link, from 1, times this, plus a header,
 * from 1. */
constexpr int INPUTS_APART = 1 << 16;
int request_find_input(const struct jitd_request *request, uint64_t input, struct bytes *out,
		       struct error *err);

/* Appends the member `sha256`. */
void request_write_digest(struct bytes bytes, struct text *out);

/* Appends all flags, each with a NUL: those of `options` if it is spelled so, then `flags`. */
int request_flags(const struct jitd_request *request, struct text *words, struct error *err);

static inline struct bytes request_source(const struct jitd_request *request)
{
	return (struct bytes){ request->source, request->source_size };
}

static inline struct bytes request_header(const struct jitd_request *request, size_t index)
{
	const struct jitd_header *header = &request->headers[index];

	return header->source_size ? (struct bytes){ header->source, header->source_size }
				   : bytes_of(header->source);
}

static inline bool request_has_files(const struct jitd_request *request)
{
	return (request->language == JITD_CUDA || request->input_count) && !request->no_files;
}
