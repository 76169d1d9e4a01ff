/* Works out whether the folders of an nvcc call reached what it made. */
#include <dirent.h>

#include "client/dropin/tool/tool.h"
#include "protocol/io.h"
#include "protocol/mentions.h"
#include "protocol/places.h"

/* These are arguments of the programs that nvcc ran, so each flag has one spelling, whoever gave
 * it. */
static void search_arguments(const struct tool_call *call, struct reach *reach)
{
	static const char *const with_paths[] = { "-generate-line-info",
						  "--generate-line-info",
						  "-lineinfo",
						  "-lto",
						  "--device-debug",
						  "-flto",
						  "-fprofile",
						  "--coverage",
						  "-olto" };

	for (const struct trace_event *event = NULL; (event = traced_next(&call->traced, event));) {
		const struct bytes word =
			bytes_of(event->kind == TRACE_ARGUMENT ? event->text : "");
		bool has_paths = bytes_start_with(word, "-g") && !bytes_start_with(word, "-gen") &&
				 !bytes_are(word, "-g0");

		for (size_t i = 0; i < COUNT(with_paths); i++)
			has_paths |= bytes_start_with(word, with_paths[i]);
		if (has_paths)
			*reach = (struct reach){ ALL_PINS, true };
		/* The source's path makes the names of relocatable code unique. */
		if (bytes_are(word, "--device-c")) {
			reach->pinned |=
				pin_of(folders_base_of(&call->folders, bytes_of(call->source)));
			reach->working_folder |= *call->source != '/';
		}
	}
}

/* After the preprocessor, a path outside a line marker is one that __FILE__ gave. */
static pins search_preprocessed(const struct folders *folders, struct bytes text)
{
	pins found = 0;

	for (unsigned i = 0; i < folders->count; i++) {
		struct bytes rest = text;

		for (const char *at; folders->all[i].base == i &&
				     (at = bytes_find_bytes(rest, folders_prefix(folders, i)));) {
			const char *before = memrchr(text.data, '\n', (size_t)(at - text.data));

			if (!bytes_start_with(bytes_between(before ? before + 1 : text.data, at),
					      "# ")) {
				found |= pin_of(i);
				break;
			}
			rest = bytes_between(at + 1, text.data + text.size);
		}
	}
	return found;
}

static pins search_file(const struct folders *folders, const char *path, bool is_preprocessed)
{
	struct blob *file = io_read_file(path, SIZE_MAX);
	struct text strings = { 0 };
	pins found = ALL_PINS;

	if (file && is_preprocessed) {
		found = search_preprocessed(folders, blob_bytes(file));
	} else if (file) {
		ptx_decode_arrays(blob_bytes(file), &strings);
		if (!strings.failed)
			found = bases_in(folders, text_bytes(&strings)) |
				bases_in(folders, blob_bytes(file));
	}
	text_fini(&strings);
	blob_unref(file);
	return found;
}

/* The output may be the PTX itself. */
static pins search_intermediates(const struct tool_call *call)
{
	DIR *listing = opendir(call->traced.trace->scratch);
	pins found = listing ? search_file(&call->folders, call->output, false) : ALL_PINS;
	struct path path;

	for (const struct dirent *each; listing && (each = readdir(listing));) {
		const char *dot = strrchr(each->d_name, '.');

		if (dot && (strcmp(dot, ".ii") == 0 || strcmp(dot, ".ptx") == 0) &&
		    path_format(&path, "%s/%s", call->traced.trace->scratch, each->d_name))
			found |= search_file(&call->folders, path.text, dot[1] == 'i');
	}
	if (listing)
		closedir(listing);
	return found;
}

/* An absolute #include into a base would not move with it. The rest take the path of their caller.
 */
static pins search_sources(const struct tool_call *call, const struct evidence *evidence)
{
	const struct folders *folders = &call->folders;
	struct texts texts = { 0 };
	pins found = 0;

	for (struct bytes rest = text_bytes(&evidence->files), path;
	     bytes_split(&rest, '\0', &path);) {
		if ((*path.data == '/' && folders_base_of(folders, path) == BASE_NONE) ||
		    strstr(path.data, "/cuda/std/"))
			continue;

		struct blob *file = io_read_file(path.data, SIZE_MAX);

		if (file)
			texts_add(&texts, blob_bytes(file));
		texts.failed |= !file;
	}

	const size_t file_count = texts.count;

	texts_add(&texts, text_bytes(&call->fixed));

	const bool computes = texts_compute_includes(&texts);

	for (unsigned i = 0; i < folders->count; i++) {
		const struct bytes base = { folders_prefix(folders, i).data,
					    folders_prefix(folders, i).size - 1 };

		if (folders->all[i].base == i && (texts_mention(&texts, base) ||
						  (computes && texts_mention_pieces(&texts, base))))
			found |= pin_of(i);
	}
	if (texts_mention(&texts, bytes_of("__builtin_FILE")) ||
	    texts_mention(&texts, bytes_of("source_location")))
		found = ALL_PINS;
	for (size_t i = 0; i < file_count; i++)
		blob_unref(CONTAINER(texts.all[i].data, struct blob, data));
	free(texts.all);
	return found;
}

void nvcc_find_reach(const struct tool_call *call, const struct evidence *evidence,
		     struct reach *reach)
{
	search_arguments(call, reach);
	if (reach->pinned != ALL_PINS && call->folders.count)
		reach->pinned |= search_intermediates(call) | search_sources(call, evidence);
}
