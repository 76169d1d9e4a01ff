#include "daemon/settings.h"

#include <errno.h>
#include <ini.h>
#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <uv.h>

#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/span.h"

struct settings settings;

struct unit {
	const char *suffixes; /* spellings, each between spaces; "" is the bare number */
	uint64_t factor;
};

struct quantity {
	const char *example;
	const struct unit *units; /* ends with a zero factor */
};

static const struct quantity size = {
	"a size such as 512M or 10G",
	(const struct unit[]){ { "  b ", 1 },
			       { " k kb kib ", 1ULL << 10 },
			       { " m mb mib ", 1ULL << 20 },
			       { " g gb gib ", 1ULL << 30 },
			       { " t tb tib ", 1ULL << 40 },
			       { 0 } },
};

static const struct quantity duration = {
	"a time such as 500ms, 30s or 10m",
	(const struct unit[]){
		{ " ms ", 1 }, { "  s ", 1000 }, { " m min ", 60000 }, { " h ", 3600000 }, { 0 } },
};

static const struct quantity count = { "a number", (const struct unit[]){ { "  ", 1 }, { 0 } } };

static uint64_t usable_cores(void)
{
	return uv_available_parallelism();
}

static uint64_t half_of_memory(void)
{
	uint64_t total = uv_get_total_memory();
	uint64_t allowed = uv_get_constrained_memory();

	return (allowed && allowed < total ? allowed : total) / 2;
}

struct setting {
	const char *name;
	uint64_t *value;
	const struct quantity *quantity;
	const char *min, *max;
	const char *fallback; /* with `measure`, only its description */
	const char *help;
	uint64_t (*measure)(void);
	char *path;          /* instead of `value` */
	struct users *users; /* likewise */
};

/* clang-format off */
static const struct setting table[] = {
	{ "cache.max_size", &settings.cache_max_size, &size, "64K", "1024T", "10G",
	  .help = "Size of the cache on disk; the least recently used entries go first" },
	{ "cache.memory", &settings.cache_memory, &size, "0", "1024T", "256M",
	  .help = "Size of the entries that are also kept in memory" },
	{ "cache.warm_headers", &settings.cache_warm_headers, &size, "0", "1024T", "2G",
	  .help = "Size of the precompiled headers beside it, up to cache.max_size; 0 turns them off" },
	{ "cuda.nvrtc", .fallback = "none", .path = settings.cuda_nvrtc,
	  .help = "More NVRTC libraries to serve the drop-in with, as paths with colons between" },
	{ "cuda.root", .fallback = "the toolkit of the build, or /usr/local/cuda", .path = settings.cuda_root,
	  .help = "The CUDA toolkit that has NVRTC, its headers, nvJitLink and nvFatbin" },
	{ "daemon.idle", &settings.daemon_idle_ms, &duration, "0", "10000h", "0",
	  .help = "Exit after this long without a request; 0 means never" },
	{ "jobs.idle", &settings.jobs_idle_ms, &duration, "0", "10000h", "30s",
	  .help = "How long a worker waits for its next job" },
	{ "jobs.memory", &settings.jobs_memory, &size, "16M", "1024T", "half of the memory",
	  "Memory of all workers together; past it the largest job is stopped", half_of_memory },
	{ "jobs.timeout", &settings.jobs_timeout_ms, &duration, "1ms", "10000h", "600s",
	  .help = "Longest time for one stage of a compile" },
	{ "jobs.workers", &settings.jobs_workers, &count, "1", "4096", "the usable cores",
	  "Compiler threads at once", usable_cores },
	{ "limits.message", &settings.limits_message, &size, "1K", "1G", "16M",
	  .help = "Longest JSON line" },
	{ "limits.request", &settings.limits_request, &size, "1K", "2G", "512M",
	  .help = "Largest request, with its attachments" },
	{ "loader.idle", &settings.loader_idle_ms, &duration, "0", "10000h", "5s",
	  .help = "How long the loader keeps its CUDA context without work" },
	{ "share.trusted", .fallback = "nobody", .users = &settings.share_trusted,
	  .help = "Users, by name or id, whose nvcc and other client-run results all may use" },
};
/* clang-format on */

static bool parse_quantity(const struct quantity *quantity, struct bytes value, uint64_t *out)
{
	char text[64];
	char suffix[sizeof(text) + 2];
	char *end;

	if (!value.size || value.size >= sizeof(text) || value.data[0] < '0' || value.data[0] > '9')
		return false;
	snprintf(text, sizeof(text), "%.*s", BYTES_ARGS(value));

	double number = strtod(text, &end);

	snprintf(suffix, sizeof(suffix), " %s ", end + strspn(end, " "));
	for (const struct unit *unit = quantity->units; unit->factor; unit++) {
		double scaled = number * (double)unit->factor;

		if (!strcasestr(unit->suffixes, suffix) || scaled > 1e18)
			continue;
		*out = (uint64_t)scaled;
		return unit->factor > 1 || (double)*out == scaled;
	}
	return false;
}

static uint64_t constant(const struct setting *setting, const char *text)
{
	uint64_t value = 0;

	parse_quantity(setting->quantity, bytes_of(text), &value);
	return value;
}

void settings_reset(void)
{
	for (const struct setting *at = table; at < table + COUNT(table); at++)
		if (at->value)
			*at->value = at->measure ? at->measure() : constant(at, at->fallback);
}

static int parse_users(const struct setting *setting, struct bytes list, struct error *err)
{
	struct users users = { 0 };
	struct path names;
	char *rest = names.text;

	path_format(&names, "%.*s", BYTES_ARGS(list));
	for (const char *name; (name = strsep(&rest, ", "));) {
		const struct passwd *account = NULL;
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
	*setting->users = users;
	return 0;
}

int settings_assign(struct bytes name, struct bytes value, struct error *err)
{
	name = bytes_trim(name);
	value = bytes_trim(value);
	for (const struct setting *at = table; at < table + COUNT(table); at++) {
		uint64_t number;

		if (!bytes_are(name, at->name))
			continue;
		if (at->users)
			return parse_users(at, value, err);
		if (at->path) {
			if (!bytes_start_with(value, "/") || value.size >= PATH_MAX)
				return FAIL(err, JITD_INVALID,
					    "setting %s takes an absolute path, not '%.*s'",
					    at->name, BYTES_ARGS(value));
			snprintf(at->path, PATH_MAX, "%.*s", BYTES_ARGS(value));
			return 0;
		}
		if (!parse_quantity(at->quantity, value, &number) ||
		    number < constant(at, at->min) || number > constant(at, at->max))
			return FAIL(err, JITD_INVALID,
				    "setting %s takes %s, from %s to %s, not '%.*s'", at->name,
				    at->quantity->example, at->min, at->max, BYTES_ARGS(value));
		*at->value = number;
		return 0;
	}
	return FAIL(err, JITD_INVALID, "unknown setting '%.*s'; `jitd --help` lists all",
		    BYTES_ARGS(name));
}

static int on_assignment(void *context, const char *section, const char *name, const char *value)
{
	struct error *err = context;
	struct bytes rest = bytes_of(value);
	char full_name[256];

	/* inih knows only ';' as a comment after a value. */
	bytes_split(&(struct bytes){ rest.data, rest.size }, '#', &rest);
	snprintf(full_name, sizeof(full_name), "%s%s%s", section, *section ? "." : "", name);
	return err->status == JITD_OK && settings_assign(bytes_of(full_name), rest, err) == 0;
}

/* Drops comment lines, which may be longer than inih's buffer, and indents, which continue a line.
 */
static void simplify(struct bytes file, struct text *out)
{
	for (struct bytes line; bytes_split(&file, '\n', &line); text_add(out, "\n")) {
		line = bytes_trim(line);
		if (!bytes_start_with(line, "#") && !bytes_start_with(line, ";"))
			text_add_bytes(out, line);
	}
}

int settings_read_file(const char *path, struct error *err)
{
	struct blob *file = io_read_file(path, 1 << 20);
	struct text text = { 0 };

	if (!file)
		return FAIL(err, JITD_INVALID, "cannot read %s: %s", path, strerror(errno));
	/* A line may end in a lone CR. */
	for (size_t i = 0; i < file->size; i++)
		if (file->data[i] == '\r' && file->data[i + 1] != '\n')
			file->data[i] = '\n';
	simplify(bytes_without_bom(blob_bytes(file)), &text);
	blob_unref(file);
	err->status = JITD_OK;
	if (strlen(text_string(&text)) < text.size) {
		text_fini(&text);
		return FAIL(err, JITD_INVALID, "%s holds NUL bytes: save it as UTF-8", path);
	}

	int line = text.failed ? -1 : ini_parse_string(text_string(&text), on_assignment, err);

	if (line && err->status == JITD_OK)
		error_set(err, JITD_INVALID, "expected NAME = VALUE or [SECTION]");
	if (line) {
		text_truncate(&text, 0);
		text_format(&text, "%s, line %d", path, line);
		error_prefix(err, text_string(&text));
	}
	text_fini(&text);
	return line ? -1 : 0;
}

void settings_write_help(struct text *out)
{
	for (const struct setting *at = table; at < table + COUNT(table); at++)
		text_format(out, "  %-19s %s (default: %s)\n", at->name, at->help, at->fallback);
}

void settings_write_json(struct text *out)
{
	for (const struct setting *at = table; at < table + COUNT(table); at++)
		if (at->path)
			text_add_string_member(out, at->name, at->path);
		else
			text_add_number_member(out, at->name,
					       at->users ? at->users->count : *at->value);
}
