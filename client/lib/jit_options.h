/* The driver's option arrays: as an option set, and as the place for a result's outputs. */
#pragma once

#include <cuda.h>

#include "jitd.h"
#include "protocol/text.h"

struct jit_options {
	unsigned count;
	CUjit_option *names;
	void **values;
};

/* Appends the set in its text spelling. False if only the driver can say what these mean. */
bool jit_options_spell(const struct jit_options *options, unsigned capability, struct text *out);

/* Keeps those that the driver needs for loading the cubin. `out` has room for all. */
void jit_options_for_load(const struct jit_options *options, struct jit_options *out);
bool jit_options_prefer_cubin(const struct jit_options *options);
void jit_options_fill(const struct jit_options *options, const char *log, float milliseconds);
