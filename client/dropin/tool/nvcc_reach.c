/* Works out whether the folders of an nvcc call reached what it made. */
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "client/dropin/tool/tool.h"
#include "protocol/includes.h"
#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/ptx_strings.h"
#include "protocol/standard.h"

/* A profile is named after the object, when it is written and when it is used. */
static bool is_for_profiles(struct bytes word)
{
	return bytes_start_with(word, "-fprofile") || bytes_are(word, "-fbranch-probabilities") ||
	       ((bytes_start_with(word, "-f") || bytes_start_with(word, "--")) &&
		bytes_find(word, "-coverage"));
}

/* These are arguments of the programs that nvcc ran, so each flag has one spelling, whoever gave
 * it. */
static void search_arguments(const struct tool_call *call, struct reach *reach)
{
	static const char *const with_paths[] = { "-generate-line-info",
						  "--generate-line-info",
						  "-lineinfo",
						  "-lto",
						  "--device-debug",
						  "--gdwarf",
						  "--gstabs",
						  "-flto",
						  "-olto" };

	for (const struct trace_event *event = nullptr;
	     (event = traced_next(&call->traced, event));) {
		const struct bytes word =
			bytes_of(event->kind == TRACE_ARGUMENT ? event->text : "");
		bool has_paths = bytes_start_with(word, "-g") && !bytes_start_with(word, "-gen") &&
				 !bytes_are(word, "-g0");

		for (size_t i = 0; i < COUNT(with_paths); i++)
			has_paths |= bytes_start_with(word, with_paths[i]);
		reach->output |= is_for_profiles(word);
		if (has_paths || reach->output)
			*reach = (struct reach){ ALL_PINS, true, reach->output };
		/* The source's path makes the names of relocatable code unique. */
		if (bytes_are(word, "--device-c")) {
			reach->pinned |=
				pin_of(folders_base_of(&call->folders, bytes_of(call->source)));
			reach->working_folder |= *call->source != '/';
		}
	}
}

/* Whether `start`, the part of a line before a path, lies in the string of a marker: # 12 "... */
static bool is_in_line_marker(struct bytes start)
{
	const char *quote = memchr(start.data, '"', start.size);

	return quote && bytes_start_with(start, "# ") && isdigit((unsigned char)start.data[2]) &&
	       quote == memrchr(start.data, '"', start.size);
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

			if (!is_in_line_marker(
				    bytes_between(before ? before + 1 : text.data, at))) {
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
	struct text strings = {};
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

/* The bases that a text of the user's spells out; all, if it may take its caller's path. */
static pins search_text(const struct folders *folders, const char *path, struct bytes text)
{
	const bool is_fixed = *path == '/' && folders_base_of(folders, bytes_of(path)) == BASE_NONE;

	if (is_standard_header(path, text, is_fixed))
		return 0;
	if (bytes_find(text, "__builtin_FILE") || bytes_find(text, "source_location"))
		return ALL_PINS;
	return is_fixed ? 0 : bases_in(folders, text);
}

/* Programs are among the files too, since a search looks at them. */
static struct blob *read_unless_program(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[4] = "";
	const bool is_program = pread(fd, start, 4, 0) == 4 && memcmp(start, "\177ELF", 4) == 0;
	struct blob *file = is_program ? blob_new(0) : io_read_all(fd, SIZE_MAX);

	close(fd);
	return file;
}

static pins search_sources(const struct tool_call *call, const struct evidence *evidence)
{
	struct includes includes = {};
	pins found = search_text(&call->folders, "", text_bytes(&call->fixed));

	for (struct bytes rest = text_bytes(&evidence->files), path;
	     bytes_split(&rest, '\0', &path);) {
		struct blob *file = read_unless_program(path.data);

		if (file)
			includes_read(&includes, blob_bytes(file));
		found |= file ? search_text(&call->folders, path.data, blob_bytes(file)) : ALL_PINS;
		blob_unref(file);
	}
	for (const struct trace_event *event = nullptr;
	     (event = traced_next(&call->traced, event));) {
		const char *word = event->text + (strncmp(event->text, "-D", 2) == 0 ? 2 : 0);

		if (event->kind == TRACE_ARGUMENT && is_word_character(*word) && strchr(word, '='))
			text_add_word(&includes.macros, bytes_of(word));
	}
	found |= includes_find_bases(&includes, &call->folders);
	includes_fini(&includes);
	return found;
}

void nvcc_find_reach(const struct tool_call *call, struct evidence *evidence, struct reach *reach)
{
	reach->pinned |= nvcc_take_searches(call, evidence);
	search_arguments(call, reach);
	if (reach->pinned != ALL_PINS && call->folders.count)
		reach->pinned |= search_intermediates(call) | search_sources(call, evidence);
}
