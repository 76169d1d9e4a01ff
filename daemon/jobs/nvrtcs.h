/* The NVRTC libraries that can serve a drop-in: the toolkit's, and those that the owner added. */
#pragma once

#include "daemon/jobs/tool.h"

/* `builtins` may be empty, for the one beside the library. It may take the place of an idle one. */
int nvrtcs_add(const char *library, const char *builtins, struct error *err);
/* Adds those of the setting cuda.nvrtc. */
void nvrtcs_add_configured(void);
/* Done when `*out` has this identity. Fails if none has. */
enum progress nvrtcs_find(const struct digest *identity, struct task *task, struct tool **out,
			  struct error *err);
/* Appends a JSON object for each added library. */
void nvrtcs_write_status(struct text *out);
