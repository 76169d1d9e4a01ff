#include "daemon/jobs/nvrtcs.h"

#include "daemon/jobs/worker.h"
#include "daemon/log.h"
#include "daemon/settings.h"
#include "protocol/places.h"

/* Work in flight points to a tool, so a place is reused and never freed. */
static struct added {
	struct tool tool;
	struct path library, builtins;
	bool configured;
} added[16];

static struct added *choose_place(const char *library, const char *builtins)
{
	struct added *best = nullptr;

	for (struct added *at = added; at < added + COUNT(added); at++) {
		if (!at->tool.program || (strcmp(at->library.text, library) == 0 &&
					  strcmp(at->builtins.text, builtins) == 0))
			return at;
		if (!at->configured && !workers_exist(&at->tool) &&
		    (!best || at->tool.needed_at < best->tool.needed_at))
			best = at;
	}
	if (best) {
		tool_forget(&best->tool);
		best->tool.failed_at = 0;
	}
	return best;
}

static struct added *add(const char *library, const char *builtins, struct error *err)
{
	if (*library != '/' || (*builtins && *builtins != '/') || strlen(library) >= PATH_MAX ||
	    strlen(builtins) >= PATH_MAX) {
		error_set(err, JITD_INVALID, "an NVRTC library needs an absolute path, not '%s'",
			  library);
		return nullptr;
	}

	struct added *place = choose_place(library, builtins);

	if (!place) {
		error_set(err, JITD_LIMIT, "%zu NVRTC libraries are in use already", COUNT(added));
		return nullptr;
	}
	path_format(&place->library, "%s", library);
	path_format(&place->builtins, "%s", builtins);
	place->tool.title = cuda_tool.title;
	place->tool.program = cuda_tool.program;
	place->tool.arguments[0] = "nvrtc";
	place->tool.arguments[1] = place->library.text;
	place->tool.arguments[2] = place->builtins.text;
	place->tool.stays = true;
	tool_start(&place->tool);
	return place;
}

int nvrtcs_add(const char *library, const char *builtins, struct error *err)
{
	return add(library, builtins, err) ? 0 : -1;
}

void nvrtcs_add_configured(void)
{
	struct bytes rest = bytes_of(settings.cuda_nvrtc);
	struct path path;
	struct error err;

	for (struct bytes each; bytes_split(&rest, ':', &each);) {
		path_format(&path, "%.*s", BYTES_ARGS(bytes_trim(each)));

		struct added *place = add(path.text, "", &err);

		if (place)
			place->configured = true;
		else
			log_line("cuda.nvrtc: %s", err.message);
	}
}

enum progress nvrtcs_find(const struct digest *identity, struct task *task, struct tool **out,
			  struct error *err)
{
	for (size_t i = 0; i <= COUNT(added) && (!i || added[i - 1].tool.program); i++) {
		struct tool *tool = i ? &added[i - 1].tool : &cuda_tool;
		const enum progress progress = tool_identify(tool, task, err);

		if (progress == WAITING)
			return WAITING;
		if (progress == DONE && digest_equal(&tool->identity, identity)) {
			*out = tool;
			return DONE;
		}
	}
	return FAIL(err, JITD_UNAVAILABLE,
		    OTHER_COMPILER "; its owner can add this NVRTC to the setting cuda.nvrtc");
}

void nvrtcs_write_status(struct text *out)
{
	for (const struct added *at = added; at < added + COUNT(added) && at->tool.program; at++) {
		text_add_comma(out);
		text_add(out, "{");
		text_add_string_member(out, "library", at->library.text);
		text_add_string_member(out, "version", json_text(at->tool.about, "version"));
		text_add(out, "}");
	}
}
