/* What jitd keeps beside each of NVRTC's programs. */
#pragma once

#include "client/dropin/dropin.h"
#include "client/dropin/nvrtc/hooks.h"

struct program {
	/* Copies of what it was made from. Each string ends with a NUL. */
	struct text source, name, headers, header_names, expressions;
	size_t header_count;
	int (*callback)(void *payload, void *reserved);
	void *payload;

	/* Of the last compile, unless NVRTC itself ran it. */
	bool is_served;
	struct jitd_result *result; /* null after a refusal under JITD_STRICT */
	struct text log;
};

/*
 * Gets the result from the daemon, or fills in the obstacle. `real` is in the caller's NVRTC.
 * The first obstacle in a process is a warning on standard error.
 */
struct jitd_result *program_compile(const struct program *program, nvrtcCompileProgram_type *real,
				    int count, const char *const *flags, struct obstacle *obstacle);

/* library.c: appends the member `libraries`, with the files of the NVRTC that holds `address`. */
int library_describe(const void *address, struct text *out, struct obstacle *obstacle);
