/* The daemon's settings, and where each came from. Only the loop thread reads them. */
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
	char cache_read_only[PATH_MAX];
	char cuda_root[PATH_MAX], cuda_nvrtc[PATH_MAX];
	uint64_t limits_message, limits_request, limits_buffers, limits_connections;
	uint64_t jobs_workers, jobs_timeout_ms, jobs_memory, jobs_idle_ms;
	uint64_t loader_idle_ms;
	uint64_t daemon_idle_ms, daemon_drain_ms;
	char farm_url[PATH_MAX], farm_key_file[PATH_MAX];
	uint64_t farm_timeout_ms;
	char metrics_listen[PATH_MAX];
	struct users share_trusted;
};

extern struct settings settings;

/* All of it must outlive the daemon. */
struct settings_sources {
	const char *file; /* may be null */
	bool file_may_be_missing;
	bool on_demand;
	const char **assignments; /* of --set, ending with null */
};

int settings_load(const struct settings_sources *given, struct error *err);
/* Reads the same sources again. Nothing changes if they have a mistake. */
int settings_reload(struct error *err);

/* Appends a settings file that is all comments. */
void settings_write_file(struct text *out);
/* Appends a line of help for each setting. */
void settings_write_help(struct text *out);
/* Appends a JSON member for each setting, in bytes, milliseconds or units. */
void settings_write_json(struct text *out);
/* Appends a JSON member for each setting, with its value as it is spelled, and its origin. */
void settings_write_origins(struct text *out, bool shows_secrets);
