/* The stage that loads a binary on a GPU. */
#pragma once

#include "daemon/stages/gpus.h"

/* Starts as { .mode = MODE }. */
struct load {
	enum jitd_load mode;
	struct gpus gpus;
	struct ticket ticket;
	struct text reason; /* why the loader was not asked, or gave no report */
};

/* Done when the load has ended, or when `ticket` was asked for its work. `target` may be none. */
enum progress load_look_up(struct load *load, struct context *context, const struct digest *binary,
			   struct arch target);
void load_submit(struct load *load, struct context *context, struct slice binary,
		 struct arch target);

/* Ends the load without a GPU's help. */
void load_skip(struct load *load, const char *reason);

/* False if the binary should have loaded, and did not. */
bool load_ok(const struct load *load);

/* Appends the member `load`. */
void load_write(const struct load *load, struct text *out);
void load_fini(struct load *load, bool cancel);
