#include "daemon/server/difference.h"

#include "protocol/places.h"
#include "protocol/span.h"

static void add(json_t *out, const char *what, const char *name, json_t *was, json_t *now)
{
	if (was != now && !json_equal(was, now))
		json_array_append_new(out, json_pack("{s:s,s:s,s:O?,s:O?}", "what", what, "name",
						     name, "was", was, "now", now));
}

static void add_members(json_t *out, const char *what, json_t *was, json_t *now)
{
	const char *name;
	json_t *value;

	json_object_foreach(now, name, value)
		add(out, what, name, json_object_get(was, name), value);
	json_object_foreach(was, name, value)
		if (!json_object_get(now, name))
			add(out, what, name, value, nullptr);
}

static json_t *compare(const json_t *was, const json_t *now)
{
	static const char *const plain[] = { "source", "compiler", "name_expressions" };
	json_t *out = json_array();

	for (size_t i = 0; i < COUNT(plain); i++)
		add(out, plain[i], "", json_object_get(was, plain[i]),
		    json_object_get(now, plain[i]));
	add_members(out, "option", json_object_get(was, "options"),
		    json_object_get(now, "options"));
	add_members(out, "inline header", json_object_get(was, "inputs"),
		    json_object_get(now, "inputs"));
	if (strcmp(json_text(now, "tool"), "ptx") != 0 &&
	    strcmp(json_text(now, "tool"), "ptxas") != 0 &&
	    strcmp(path_base(json_text(was, "name")), path_base(json_text(now, "name"))) != 0)
		add(out, "name", "", json_object_get(was, "name"), json_object_get(now, "name"));
	return out;
}

/* A client-run job calls its files by names of its own, and gives the words for those with its
 * request. What follows a slash and a line break is not for people. */
static void add_file(json_t *out, const json_t *request, const char *name, const json_t *how)
{
	struct text path = {};
	const char *prefix;
	json_t *words;

	json_object_foreach(json_object_get(request, "names"), prefix, words)
		if (!path.size && bytes_start_with(bytes_of(name), prefix))
			text_format(&path, "%s%s", json_bytes(words).data, name + strlen(prefix));

	const char *details = bytes_find(text_bytes(&path), "/\n");

	if (details)
		text_truncate(&path, (size_t)(details - path.data));
	json_array_append_new(out, json_pack("{s:s,s:s,s:O}", "what", "file", "name",
					     path.size ? path.data : name, "now", how));
	text_fini(&path);
}

void difference_explain(json_t *miss, const json_t *rows)
{
	const json_t *request = json_object_get(miss, "request");
	json_t *best = nullptr;
	const char *name;
	json_t *value;
	size_t i;

	json_array_foreach(rows, i, value) {
		const json_t *about = json_object_get(value, "about");
		json_t *found = strcmp(json_text(about, "tool"), json_text(request, "tool")) == 0
					? compare(about, request)
					: nullptr;

		if (found && (!best || json_array_size(found) < json_array_size(best))) {
			json_decref(best);
			best = json_incref(found);
			json_object_set(miss, "nearest", value);
		}
		json_decref(found);
	}
	/* A manifest is checked only when all else is the same, whatever the folders are called. */
	if (!best || json_object_size(json_object_get(miss, "files")) || json_flag(miss, "moved")) {
		json_decref(best);
		best = json_array();
	}
	json_object_foreach(json_object_get(miss, "files"), name, value)
		add_file(best, request, name, value);
	if (json_flag(miss, "moved") && !json_array_size(best))
		json_array_append_new(best, json_pack("{s:s,s:s}", "what", "folder", "name", ""));
	json_object_del(miss, "files");
	json_object_del(miss, "moved");
	json_object_set_new(miss, "differences", best);
}
