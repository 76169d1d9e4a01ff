/* A CUDA C++ request, as keys and as work for NVRTC. */
#pragma once

#include "daemon/jobs/run.h"
#include "daemon/stages/source.h"
#include "protocol/folders.h"
#include "protocol/options/set.h"

struct inline_header {
	const char *name;
	struct source source;
};

/* The strings belong to the request's params. */
struct cuda_input {
	const struct option_set *options;
	const char *name, *working_folder;
	enum jitd_emit emit;
	bool may_ask; /* the client answers questions about files */
	struct inline_header *headers;
	size_t header_count;
	const json_t *expressions;
	struct folders folders;
	struct digest identity; /* of the compiler */
	struct tool *tool;      /* has that identity, once there is work for it */
	struct text toolkit;
	bool is_exact;     /* a drop-in's call, which is repeated as it was */
	struct text given; /* its flags as JSON strings, without -I and the ignored ones */
};

/* Reads the params that only CUDA C++ has: the source's own, and the request's. */
int cuda_input_parse(struct cuda_input *input, json_t *own, json_t *params,
		     struct context *context);

/* Makes the input exact, and reads NVRTC's own flags into it and into `options`. */
int cuda_input_take_flags(struct cuda_input *input, struct option_set *options, const json_t *flags,
			  struct error *err);
/* Finds the folders, once the options are resolved and the tool is identified. */
int cuda_input_settle(struct cuda_input *input, struct error *err);
void cuda_input_fini(struct cuda_input *input);

bool cuda_has_line_info(const struct cuda_input *input);

/* All that decides a result, except for what is in its manifest. */
struct digest cuda_key(const struct cuda_input *input, const struct digest *source);

/* The same for warm headers, without their prefix. NVRTC wants their -I as it was. */
struct digest cuda_warm_key(const struct cuda_input *input, uid_t user);

/* Appends the member `flags`. `seed` may be null. */
void cuda_write_flags(const struct cuda_input *input, const struct digest *seed, struct text *out);

/* The headers must have been fetched. Without a `key`, it is for making warm headers. */
struct work cuda_work(const struct cuda_input *input, struct blob *source, const struct digest *key,
		      uid_t user);
