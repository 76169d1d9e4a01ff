/* One line of a batch file, as a request or as a call of a tool. */
#pragma once

#include <obstack.h>
#include <sys/types.h>

#include "client/jitctl/command.h"

struct batch_line {
	struct obstack memory; /* holds all that the rest points to, */
	struct text large;     /* but for the first large string */
	struct jitd_request request;
	const char *folder;     /* the working folder; may be null */
	struct bytes libraries; /* JSON: a call of the program's own NVRTC */
	const char *tool, *output, *depfile;
	const char **argv;
};

/* batch_line.c. With an `arch`, that takes the place of the line's target. Free it even after a
 * failure. */
int batch_line_read(struct batch_line *line, struct bytes json, const char *arch,
		    struct error *err);
void batch_line_fini(struct batch_line *line);

/* batch_tool.c: starts a process whose exit status is one of these, or any other for a failure. */
constexpr int TOOL_COMPILED = 0;
constexpr int TOOL_WAS_SERVED = 100;
pid_t batch_tool_start(const struct batch_line *line, const char *socket);
