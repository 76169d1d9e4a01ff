#include "daemon/settings.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/machine.h"
#include "daemon/settings_file.h"
#include "protocol/places.h"
#include "protocol/quantity.h"
#include "protocol/span.h"

struct settings settings;

struct setting {
	const char *name;
	size_t offset, size;
	enum {
		NUMBER,
		PATH,
		TEXT,
		SECRET, /* a text that only the daemon's owner sees */
		USERS
	} type;
	const char *fallback; /* unless it is a number, only the default's description */
	const char *help;
	const struct quantity *quantity;
	const char *min, *max;
	bool needs_restart;
};

#define AT(field) offsetof(struct settings, field), sizeof(settings.field)
#define SIZE(min, max) &quantity_size, min, max
#define TIME(min) &quantity_duration, min, "10000h"

/* clang-format off */
static const struct setting table[] = {
	{ "cache.max_size", AT(cache_max_size), NUMBER, "10G",
	  "Size of the cache on disk; the least recently used entries go first", SIZE("64K", "1024T") },
	{ "cache.memory", AT(cache_memory), NUMBER, "256M",
	  "Size of the entries that are also kept in memory", SIZE("0", "1024T") },
	{ "cache.read_only", AT(cache_read_only), PATH, "none",
	  "A file from `jitctl export`, to serve hits from in place", .needs_restart = true },
	{ "cache.warm_headers", AT(cache_warm_headers), NUMBER, "2G",
	  "Size of the precompiled headers beside it, up to cache.max_size; 0 turns them off",
	  SIZE("0", "1024T") },
	{ "cuda.nvrtc", AT(cuda_nvrtc), PATH, "none",
	  "More NVRTC libraries to serve the drop-in with, as paths with colons between",
	  .needs_restart = true },
	{ "cuda.root", AT(cuda_root), PATH, "the toolkit of the build, or /usr/local/cuda",
	  "The CUDA toolkit that has NVRTC, its headers, nvJitLink and nvFatbin", .needs_restart = true },
	{ "daemon.drain", AT(daemon_drain_ms), NUMBER, "25s",
	  "How long a stopping daemon goes on with the requests that it has", TIME("0") },
	{ "daemon.idle", AT(daemon_idle_ms), NUMBER, "0",
	  "Exit after this long without a request; 0 means never", TIME("0") },
	{ "farm.key_file", AT(farm_key_file), PATH, "none",
	  "A file of 32 random bytes or more, the same on each host of the farm", .needs_restart = true },
	{ "farm.timeout", AT(farm_timeout_ms), NUMBER, "250ms",
	  "How long the server may be silent before this host goes on alone", TIME("1ms") },
	{ "farm.url", AT(farm_url), SECRET, "none",
	  "The farm's server, as redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]", .needs_restart = true },
	{ "jobs.idle", AT(jobs_idle_ms), NUMBER, "30s",
	  "How long a worker waits for its next job", TIME("0") },
	{ "jobs.memory", AT(jobs_memory), NUMBER, "half of the usable memory",
	  "Memory of all workers together; past it the largest job is stopped", SIZE("16M", "1024T") },
	{ "jobs.timeout", AT(jobs_timeout_ms), NUMBER, "600s",
	  "Longest time for one stage of a compile", TIME("1ms") },
	{ "jobs.workers", AT(jobs_workers), NUMBER, "the usable cores",
	  "Compiler threads at once", &quantity_count, "1", "4096" },
	{ "limits.buffers", AT(limits_buffers), NUMBER, "1G",
	  "Memory of all connections together; past it reading pauses", SIZE("1M", "1024T") },
	{ "limits.connections", AT(limits_connections), NUMBER, "4096",
	  "Connections at once; one user may have three quarters", &quantity_count, "2", "1000000" },
	{ "limits.message", AT(limits_message), NUMBER, "16M", "Longest JSON line", SIZE("1K", "1G") },
	{ "limits.request", AT(limits_request), NUMBER, "512M",
	  "Largest request, with its attachments and headers; at most half of limits.buffers",
	  SIZE("1K", "2G") },
	{ "loader.idle", AT(loader_idle_ms), NUMBER, "5s",
	  "How long the loader keeps its CUDA context without work", TIME("0") },
	{ "metrics.listen", AT(metrics_listen), TEXT, "off",
	  "Where to serve Prometheus's /metrics, as HOST:PORT", .needs_restart = true },
	{ "share.trusted", AT(share_trusted), USERS, "nobody",
	  "Users, by name or id, whose nvcc and other client-run results all may use" },
};
/* clang-format on */

struct reading {
	struct settings values;
	const char *origins[COUNT(table)];
	const char *origin; /* of what is being read */
};

static struct settings_sources sources;
static const char *origins[COUNT(table)];

static void *place(const struct settings *values, const struct setting *setting)
{
	return (char *)values + setting->offset;
}

static uint64_t constant(const struct setting *setting, const char *text)
{
	uint64_t value = 0;

	quantity_parse(setting->quantity, bytes_of(text), &value);
	return value;
}

static int parse_users(const struct setting *setting, struct bytes list, struct users *out,
		       struct error *err)
{
	struct users users = {};
	struct path names;
	char *rest = names.text;

	path_format(&names, "%.*s", BYTES_ARGS(list));
	for (const char *name; (name = strsep(&rest, ", "));) {
		const struct passwd *account = nullptr;
		uint64_t id;

		if (!*name || strcmp(name, setting->fallback) == 0)
			continue;
		if (users.count == COUNT(users.ids))
			return FAIL(err, JITD_INVALID, "setting %s takes %zu users at most",
				    setting->name, users.count);
		if (!(span_number(bytes_of(name), &id) && id < UINT32_MAX) &&
		    !(account = getpwnam(name)))
			return FAIL(err, JITD_INVALID, "setting %s: there is no user '%s'",
				    setting->name, name);
		users.ids[users.count++] = account ? account->pw_uid : (uid_t)id;
	}
	*out = users;
	return 0;
}

static int parse(const struct setting *setting, struct bytes value, void *out, struct error *err)
{
	uint64_t number;

	if (setting->type == USERS)
		return parse_users(setting, value, out, err);
	if (setting->type != NUMBER) {
		value.size = bytes_are(value, setting->fallback) ? 0 : value.size;
		if (value.size >= PATH_MAX ||
		    (setting->type == PATH && value.size && *value.data != '/'))
			return FAIL(err, JITD_INVALID,
				    "setting %s takes an absolute path, not '%.*s'", setting->name,
				    BYTES_ARGS(value));
		snprintf(out, PATH_MAX, "%.*s", BYTES_ARGS(value));
		return 0;
	}
	if (!quantity_parse(setting->quantity, value, &number) ||
	    number < constant(setting, setting->min) || number > constant(setting, setting->max))
		return FAIL(err, JITD_INVALID, "setting %s takes %s, from %s to %s, not '%.*s'",
			    setting->name, setting->quantity->example, setting->min, setting->max,
			    BYTES_ARGS(value));
	*(uint64_t *)out = number;
	return 0;
}

static int assign(void *context, struct bytes name, struct bytes value, struct error *err)
{
	struct reading *reading = context;

	name = bytes_trim(name);
	for (size_t i = 0; i < COUNT(table); i++) {
		if (bytes_are(name, table[i].name)) {
			reading->origins[i] = reading->origin;
			return parse(&table[i], bytes_trim(value),
				     place(&reading->values, &table[i]), err);
		}
	}
	return FAIL(err, JITD_INVALID, "unknown setting '%.*s'; `jitd --help` lists all",
		    BYTES_ARGS(name));
}

static int read_all(struct reading *reading, struct error *err)
{
	const struct allowance allowance = machine_allowance("");
	struct settings *values = &reading->values;

	for (size_t i = 0; i < COUNT(table); i++) {
		reading->origins[i] = "default";
		if (table[i].type == NUMBER)
			*(uint64_t *)place(values, &table[i]) =
				constant(&table[i], table[i].fallback);
	}
	values->jobs_workers = allowance.cores;
	values->jobs_memory = allowance.memory / 2 >> 20 << 20;
	reading->origin = "--on-demand";
	if (sources.on_demand)
		assign(reading, bytes_of("daemon.idle"), bytes_of("15m"), err);
	reading->origin = sources.file;
	if (sources.file && (!sources.file_may_be_missing || access(sources.file, F_OK) == 0) &&
	    settings_read_file(sources.file, assign, reading, err) < 0)
		return -1;
	reading->origin = "--set";
	for (const char **each = sources.assignments; *each; each++) {
		struct bytes value = bytes_of(*each);
		struct bytes name;

		if (bytes_split(&value, '=', &name) && assign(reading, name, value, err) < 0)
			return -1;
	}
	/* A request that could never be read whole is refused at once. */
	if (values->limits_request > values->limits_buffers / 2)
		values->limits_request = values->limits_buffers / 2;
	return 0;
}

static int load(bool is_running, struct error *err)
{
	struct reading reading = {};

	if (read_all(&reading, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT(table); i++) {
		void *now = place(&settings, &table[i]);
		const void *next = place(&reading.values, &table[i]);

		if (!is_running || !table[i].needs_restart) {
			memcpy(now, next, table[i].size);
			origins[i] = reading.origins[i];
		} else if (strcmp(now, next) != 0) {
			log_line("a change of %s takes a restart", table[i].name);
		}
	}
	return 0;
}

int settings_load(const struct settings_sources *given, struct error *err)
{
	sources = *given;
	return load(false, err);
}

int settings_reload(struct error *err)
{
	return load(true, err);
}

void settings_write_file(struct text *out)
{
	text_add(out, "# The settings of jitd. After a change: systemctl reload jitd\n");
	for (const struct setting *at = table; at < table + COUNT(table); at++) {
		const bool is_literal = !strchr(at->fallback, ' ');

		text_format(out, "\n# %s.%s\n", at->help,
			    at->needs_restart ? " Takes a restart." : "");
		text_format(out, is_literal ? "#%s = %s\n" : "# %s is by default %s.\n", at->name,
			    at->fallback);
	}
}

void settings_write_help(struct text *out)
{
	for (const struct setting *at = table; at < table + COUNT(table); at++)
		text_format(out, "  %-19s %s (default: %s)\n", at->name, at->help, at->fallback);
}

void settings_write_json(struct text *out)
{
	for (const struct setting *at = table; at < table + COUNT(table); at++)
		if (at->type == NUMBER)
			text_add_number_member(out, at->name, *(uint64_t *)place(&settings, at));
}

static void write_value(const struct setting *setting, bool shows_secrets, struct text *out)
{
	const void *value = place(&settings, setting);

	if (setting->type == NUMBER) {
		quantity_write(setting->quantity, *(const uint64_t *)value, out);
	} else if (setting->type == USERS) {
		for (size_t i = 0; i < ((const struct users *)value)->count; i++)
			text_format(out, "%s%u", i ? ", " : "",
				    ((const struct users *)value)->ids[i]);
	} else {
		text_add(out, setting->type == SECRET && *(const char *)value && !shows_secrets
				      ? "(hidden)"
				      : value);
	}
}

void settings_write_origins(struct text *out, bool shows_secrets)
{
	struct text value = {};

	for (size_t i = 0; i < COUNT(table); i++) {
		text_truncate(&value, 0);
		write_value(&table[i], shows_secrets, &value);
		text_add_key(out, table[i].name);
		text_add(out, "{");
		text_add_string_member(out, "value", text_string(&value));
		text_add_string_member(out, "origin", origins[i]);
		text_add(out, "}");
	}
	out->failed |= value.failed;
	text_fini(&value);
}
