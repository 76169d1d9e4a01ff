/* A CUDA C++ job, as the daemon describes it. All points into the job's message. */
#pragma once

#include "daemon/worker/serve.h"
#include "protocol/folders.h"

struct program {
	const struct job_request *job;
	const char *name;
	struct bytes source;   /* followed by a NUL */
	const json_t *headers; /* name: attachment */
	const json_t *expressions;
	enum jitd_emit emit;
	bool is_exact; /* a drop-in's: nothing is cleaned or added, and all outputs are kept */
	struct folders folders;
	bool makes_warm_headers;
	const char *warm_path;                   /* to make or to use; null if neither */
	struct bytes warm_manifest, warm_macros; /* of those in use */
	const json_t *warm_notes;
	/* If they hold declarations: what NVRTC gets for the source, and a list of more headers. */
	struct text hidden_source, hidden_headers;
	size_t hidden_count;
};

static inline struct bytes program_attachment(const struct program *program, const json_t *index)
{
	const struct blob *blob = message_attachment(program->job->message, index);

	return blob ? blob_bytes(blob) : bytes_of("");
}
