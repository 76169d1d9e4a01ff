/* One call of NVRTC. */
#pragma once

#include "daemon/worker/program.h"

/* Starts as {}. */
struct translation {
	bool ok;
	struct text output, log;
	struct text lowered_names, index; /* members of objects */
};

/* Fails only for what is not the source's fault. */
int nvrtc_translate(const struct program *program, struct translation *out, struct error *err);
void translation_fini(struct translation *translation);
