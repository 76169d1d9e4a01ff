/* The stage from CUDA C++ to PTX, LTO-IR or OptiX IR. */
#pragma once

#include "daemon/headers/lookup.h"
#include "daemon/headers/warm.h"
#include "daemon/stages/cuda_work.h"

/* Starts as { 0 }, and then gets its input. */
struct translate {
	struct cuda_input input;
	struct lookup lookup;

	struct context *context;
	uid_t user;
	struct digest source_digest;
	uint64_t began_us;
	bool preparing;
	struct relay relay;
	struct blob *prefix;
	struct warm_choice warm;
	bool was_slow; /* for want of warm headers */
};

/* The input's options are resolved. Done when `lookup.result` is. */
enum progress translate_advance(struct translate *translate, struct source *source,
				struct context *context);
void translate_fini(struct translate *translate, bool cancel);
