/* The daemon's settings. They are fixed before the loop starts, so any thread may read them. */
#pragma once

#include <limits.h>

#include <sys/types.h>

#include "protocol/error.h"
#include "protocol/text.h"

struct users {
	uid_t ids[64];
	size_t count;
};

struct settings {
	uint64_t cache_max_size, cache_memory, cache_warm_headers;
	char cuda_root[PATH_MAX], cuda_nvrtc[PATH_MAX];
	uint64_t limits_message, limits_request;
	uint64_t jobs_workers, jobs_timeout_ms, jobs_memory, jobs_idle_ms;
	uint64_t loader_idle_ms;
	struct users share_trusted;
	uint64_t daemon_idle_ms;
};

extern struct settings settings;

void settings_reset(void);
int settings_assign(struct bytes name, struct bytes value, struct error *err);
int settings_read_file(const char *path, struct error *err);

/* Appends a line of help for each setting. */
void settings_write_help(struct text *out);

/* Appends a JSON member for each setting, in bytes, milliseconds or units. */
void settings_write_json(struct text *out);
