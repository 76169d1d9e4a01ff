#include "daemon/worker/reach.h"

#include <stdlib.h>

#include "daemon/worker/files.h"
#include "daemon/worker/host.h"
#include "daemon/worker/pastes.h"
#include "protocol/ptx_strings.h"
#include "protocol/standard.h"

/* A text of the user's, which the toolkit's headers and standard ones are not. */
struct user_text {
	struct bytes bytes;
	pins pin; /* that of its own path */
};

struct user_texts {
	struct user_text *all;
	size_t count;
	bool failed;
};

static void add_text(struct user_texts *texts, struct bytes bytes, pins pin)
{
	struct user_text *grown = array_grow(texts->all, texts->count, sizeof(*grown));

	texts->failed |= !grown;
	if (grown)
		(texts->all = grown)[texts->count++] = (struct user_text){ bytes, pin };
}

static bool is_users(const struct file *file)
{
	return file->item.base != BASE_TOOLKIT &&
	       !is_standard_header(file->path, blob_bytes(file->content), false);
}

static void gather(const struct program *program, struct user_texts *texts)
{
	const char *name;
	json_t *index;
	size_t i;

	add_text(texts, program->source, pin_of(program->folders.all[0].base));
	/* Each -D is a text of its own, so that none can swallow the next. */
	json_array_foreach(json_object_get(program->job->params, "definitions"), i, index)
		add_text(texts, json_bytes(index), 0);
	json_object_foreach((json_t *)program->headers, name, index)
		add_text(texts, program_attachment(program, index), 0);
	for (const struct file *file = files_first(); file; file = file->hh.next)
		if (file->content && is_users(file))
			add_text(texts, blob_bytes(file->content), pin_of(file->item.base));
}

static bool mentions(const struct user_texts *texts, struct bytes word)
{
	for (size_t i = 0; i < texts->count; i++)
		if (bytes_find_bytes(texts->all[i].bytes, word))
			return true;
	return texts->failed;
}

/* The pins of the texts that may expand one of the macros. `*any` also counts those without one. */
static pins find_users(const struct user_texts *texts, const struct includes *includes,
		       struct macros *macros, bool *any)
{
	pins users = 0;

	for (bool grew = true; grew && !macros->failed;) {
		grew = macros_follow(macros, text_bytes(&includes->macros));
		for (size_t i = 0; i < texts->count; i++)
			grew |= macros_learn(macros, macros, texts->all[i].bytes);
	}
	for (size_t i = 0; i < texts->count; i++) {
		if (macros_used(macros, texts->all[i].bytes)) {
			users |= texts->all[i].pin;
			*any = true;
		}
	}
	macros->failed |= includes->macros.failed;
	*any |= macros->failed;
	return macros->failed ? ALL_PINS : users;
}

/*
 * assert() and the toolkit's macros give a path only to a call, so the output shows it. That does
 * not hold once the call is replaced, or another macro gets the whole and may make it a string.
 */
static void find_hidden_strings(const struct user_texts *texts, const struct includes *includes,
				struct macros *paths)
{
	struct bytes definitions = text_bytes(&includes->macros);
	struct macros callers = {};
	struct macros own = {}; /* of those, the ones that lead through the user's */

	if (mentions(texts, bytes_of("__assert")))
		macros_add(paths, bytes_of("assert"));
	macros_add(&callers, bytes_of("assert __FILE__"));
	macros_follow(&callers, definitions);
	for (size_t i = 0; i < texts->count; i++) {
		macros_add_enclosed(paths, &callers, texts->all[i].bytes);
		macros_learn(&own, &callers, texts->all[i].bytes);
	}
	macros_follow(&own, definitions);
	for (struct bytes each; own.names.size && bytes_split(&definitions, '\0', &each);)
		macros_add_enclosed(paths, &own, each);
	paths->failed |= callers.failed || own.failed;
	text_fini(&callers.names);
	text_fini(&own.names);
}

static void search_output(const struct program *program, struct bytes ptx, struct reach *out)
{
	struct text strings = {};

	ptx_decode_arrays(ptx, &strings);
	if (bytes_find(text_bytes(&strings), program->name))
		out->pinned |= pin_of(program->folders.all[0].base);
	for (const struct file *file = files_first(); file; file = file->hh.next)
		if (file->item.kind == ITEM_FILE && pin_of(file->item.base) & ~out->pinned &&
		    bytes_find(text_bytes(&strings), file->path))
			out->pinned |= pin_of(file->item.base);
	out->clock |= strings.failed || bytes_find(text_bytes(&strings), CLOCK_POISON) ||
		      bytes_find(ptx, CLOCK_POISON);
	text_fini(&strings);
}

/* The toolkit's headers count too, since a user's macros can steer theirs. */
static void read_directives(const struct program *program, const struct user_texts *texts,
			    struct includes *includes)
{
	text_add_bytes(&includes->macros, program->warm_macros);
	includes->macros.failed |= texts->failed;
	for (size_t i = 0; i < texts->count; i++)
		includes_read(includes, texts->all[i].bytes);
	for (const struct file *file = files_first(); file; file = file->hh.next)
		if (file->content && !is_users(file))
			includes_read(includes, blob_bytes(file->content));
}

static pins find_absolute_includes(const struct program *program, struct includes *includes)
{
	for (const struct file *file = files_first(); file; file = file->hh.next)
		if (program->makes_warm_headers || (pin_of(file->item.base) && *file->path == '/'))
			return includes_find_bases(includes, &program->folders);
	return 0;
}

static bool may_name(const struct user_texts *texts, struct pastes *pastes, const char *name)
{
	return mentions(texts, bytes_of(name)) || pastes_may_build(pastes, bytes_of(name));
}

/* Finds the names of a path or of the clock that the texts mention, or may build by pasting. */
static void find_names(const struct user_texts *texts, struct reach *reach)
{
	struct pastes pastes = { .definitions = text_bytes(&reach->includes.macros),
				 .failed = reach->includes.macros.failed };

	for (size_t i = 0; i < texts->count; i++)
		pastes_read(&pastes, texts->all[i].bytes);
	reach->main_name = may_name(texts, &pastes, "__BASE_FILE__");
	reach->asks_place = may_name(texts, &pastes, "__builtin_FILE") ||
			    may_name(texts, &pastes, "source_location");
	if (reach->main_name || reach->asks_place ||
	    pastes_may_build(&pastes, text_bytes(&reach->paths.names)))
		reach->pinned = ALL_PINS;
	reach->pastes_clock = pastes_may_build(&pastes, text_bytes(&reach->clocks.names));
	pastes_fini(&pastes);
}

/* The compiler's own macros end with two underscores. */
static bool has_macro(struct bytes text, const struct includes *includes)
{
	struct bytes rest = text_bytes(&includes->macros);

	for (struct bytes each; bytes_split(&rest, '\0', &each);)
		if (word_at(each).size && word_find(text, text.data, word_at(each)))
			return true;
	for (struct bytes word; word_next(&text, &word);)
		if (word.size > 2 && memcmp(word.data + word.size - 2, "__", 2) == 0)
			return true;
	return false;
}

/* A path that merely looks as if it lay under a base would not move with it. */
static pins find_fixed_paths(const struct program *program, const struct user_texts *texts)
{
	const struct folders *folders = &program->folders;
	pins pinned = json_flag(program->job->params, "pre_includes") ? ALL_PINS : 0;

	for (const struct file *file = files_first(); file; file = file->hh.next)
		if (file->item.base == BASE_NONE)
			return ALL_PINS;
	for (unsigned i = 0; i < folders->count; i++) {
		const struct bytes path = blob_bytes(folders->all[i].path);

		if (folders->all[i].base == i && bytes_start_with(path, "/") &&
		    mentions(texts, (struct bytes){ path.data, path.size - 1 }))
			pinned |= pin_of(i);
	}
	return pinned;
}

void reach_find(const struct program *program, struct bytes output, struct reach *out)
{
	struct user_texts texts = {};
	bool unused = false;

	gather(program, &texts);
	read_directives(program, &texts, &out->includes);
	macros_begin(&out->paths, "__FILE__");
	macros_add(&out->paths, bytes_of(json_text(program->warm_notes, "paths")));
	find_hidden_strings(&texts, &out->includes, &out->paths);
	macros_begin(&out->clocks, "__TIME__ __DATE__ __TIMESTAMP__");
	macros_add(&out->clocks, bytes_of(json_text(program->warm_notes, "clocks")));
	out->pinned = find_users(&texts, &out->includes, &out->paths, &unused) |
		      find_fixed_paths(program, &texts) |
		      find_absolute_includes(program, &out->includes) |
		      (pins)strtoull(json_text(program->warm_notes, "pins"), nullptr, 10);
	find_users(&texts, &out->includes, &out->clocks, &out->clock);
	find_names(&texts, out);
	/* Only PTX can be searched. */
	if (program->emit > JITD_EMIT_PTX)
		out->pinned = ALL_PINS;
	out->shows_hiding = program->makes_warm_headers && program->hidden_count &&
			    (out->asks_place || mentions(&texts, bytes_of("__builtin_COLUMN")) ||
			     has_macro(text_bytes(&program->hidden_headers), &out->includes));
	out->in_text = out->pinned;
	if (program->emit <= JITD_EMIT_PTX)
		search_output(program, output, out);
	/* Warm headers hold the path of each file. */
	for (const struct file *file = files_first(); file && program->makes_warm_headers;
	     file = file->hh.next)
		out->pinned |= file->item.kind == ITEM_FILE ? pin_of(file->item.base) : 0;
	free(texts.all);
}

void reach_fini(struct reach *reach)
{
	text_fini(&reach->paths.names);
	text_fini(&reach->clocks.names);
	includes_fini(&reach->includes);
}

void reach_write_notes(const struct reach *reach, struct text *out)
{
	text_add_string_member(out, "paths", text_string(&reach->paths.names));
	text_add_string_member(out, "clocks", text_string(&reach->clocks.names));
	text_format(out, ",\"pins\":\"%lu\"", reach->in_text);
}

/* The length of the path of a file of the compile that `text` starts with, and its base. */
static size_t match_path(const struct program *program, struct bytes text, unsigned *base)
{
	const char *path = program->name;
	const struct file *next = files_first();

	for (*base = program->folders.all[0].base;; next = next->hh.next) {
		if (*base < BASE_TOOLKIT && bytes_start_with(text, path) &&
		    strchr("(\":), \n", text.data[strlen(path)]))
			return strlen(path);
		while (next && next->item.kind != ITEM_FILE)
			next = next->hh.next;
		if (!next)
			return 0;
		path = next->path;
		*base = next->item.base;
	}
}

static void mark_line(const struct program *program, struct bytes line, struct text *out)
{
	for (const char *start = line.data; line.size;) {
		/* NVRTC names files at the start of a line, in quotes, and after "of". */
		bool may_start = line.data == start || line.data[-1] == '"' ||
				 (line.data - start >= 3 && memcmp(line.data - 3, "of ", 3) == 0);
		unsigned base;

		if (may_start && match_path(program, line, &base)) {
			text_format(out, "%c%u%c", BASE_MARK, base, BASE_MARK);
			line = bytes_after(line, folders_prefix(&program->folders, base).size);
		}
		text_add_bytes(out,
			       (struct bytes){ line.data[0] == BASE_MARK ? "?" : line.data, 1 });
		line = bytes_after(line, 1);
	}
}

void reach_mark_log(const struct program *program, struct bytes log, struct text *out)
{
	for (struct bytes line; bytes_split(&log, '\n', &line);
	     text_add_bytes(out, bytes_between(line.data + line.size, log.data))) {
		/* A line of the source has a caret under it. */
		if (bytes_start_with(bytes_trim(log), "^"))
			text_add_replacing(out, line, (const char[]){ BASE_MARK, 0 }, "?");
		else
			mark_line(program, line, out);
	}
}
