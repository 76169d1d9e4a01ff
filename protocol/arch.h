/* GPU architectures: their spellings, and what runs where. */
#pragma once

#include "protocol/bytes.h"

struct arch {
	unsigned number; /* 90 for sm_90; 0 for none */
	char suffix;     /* 'a', 'f' or 0 */
};

struct arch_name {
	char text[16];
};

/* Takes sm_90, sm-90, SM90, compute_90, 90 and 9.0, each with or without a suffix. */
bool arch_parse(struct bytes text, struct arch *out);
struct arch_name arch_name(struct arch arch);

/* Whether a cubin for `target` runs on a GPU of capability `gpu`. */
bool arch_runs_on(struct arch target, unsigned gpu);

/* The word after a directive at the top of a PTX module, such as ".target"; empty if none. */
struct bytes ptx_header_value(struct bytes ptx, const char *directive);

/* The module's own target; none if it has no readable one. */
struct arch ptx_target(struct bytes ptx);
