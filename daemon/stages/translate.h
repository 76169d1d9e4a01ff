/* The stage from CUDA C++ to PTX, LTO-IR or OptiX IR. */
#pragma once

#include "daemon/headers/lookup.h"
#include "daemon/headers/warm.h"
#include "daemon/stages/cuda_work.h"

/* Starts as {}, and then gets its input. */
struct translate {
	struct cuda_input input;
	struct lookup lookup;

	struct context *context;
	struct digest source_digest;
	uint64_t began_us;
	bool preparing, has_prefix;
	struct relay relay;
	struct warm_choice warm;
};

/* The input's options are resolved. Done when `lookup.result` is. */
enum progress translate_advance(struct translate *translate, struct source *source,
				struct context *context);
void translate_fini(struct translate *translate, bool cancel);
