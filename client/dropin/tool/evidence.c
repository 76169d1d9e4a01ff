#include "client/dropin/tool/evidence.h"

#include <fcntl.h>
#include <unistd.h>

#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/words.h"

constexpr int FEWEST_ABSENT = 4; /* in a folder, for them to be checked as one */

void evidence_hash_environment(struct hasher *hasher)
{
	static const char *const names[] = { "LANG",           "LANGUAGE",    "LC_ALL",
					     "LC_CTYPE",       "LC_MESSAGES", "LD_AUDIT",
					     "LD_LIBRARY_PATH" };
	struct bytes rest = bytes_of(environment("LD_PRELOAD") ? environment("LD_PRELOAD") : "");

	for (size_t i = 0; i < COUNT(names); i++)
		if (environment(names[i]))
			hasher_add(hasher, names[i], bytes_of(environment(names[i])));
	for (struct bytes each; bytes_split(&rest, ':', &each);)
		if (!bytes_find(each, "/libjitd-preload.so") || bytes_find(each, " "))
			hasher_add(hasher, "preload", each);
}

pins bases_in(const struct folders *folders, struct bytes text)
{
	pins found = 0;

	for (unsigned i = 0; i < folders->count; i++) {
		struct bytes base = folders_prefix(folders, i);

		base.size -= base.size > 1 && base.data[base.size - 1] == '/';
		if (folders->all[i].base == i && bytes_find_bytes(text, base))
			found |= pin_of(i);
	}
	return found;
}

static bool add_fact(struct evidence *evidence, const char *name, const struct fact *fact)
{
	if (json_object_get(evidence->names, name))
		return false;
	evidence->claim->is_unsound |=
		json_object_set_new_nocheck(evidence->names, name, json_null()) < 0;

	const struct fact now =
		fact ? *fact
		     : names_look((void *)evidence->folders, &(struct looker){}, name, false);

	claim_add_fact(evidence->claim, name, &now);
	return true;
}

void evidence_add(struct evidence *evidence, const char *name)
{
	add_fact(evidence, name, nullptr);
}

static const char *name_of(struct evidence *evidence, const char *sign, const char *path)
{
	text_truncate(&evidence->name, 0);
	text_add(&evidence->name, sign);
	names_add_path(evidence->folders, path, &evidence->name);
	evidence->claim->is_unsound |= evidence->name.failed;
	return text_string(&evidence->name);
}

void evidence_add_true_path(struct evidence *evidence, const char *path)
{
	evidence_add(evidence, name_of(evidence, "!", path));
}

static bool has_base(const struct evidence *evidence, const char *path)
{
	return folders_base_of(evidence->folders, bytes_of(path)) != BASE_NONE;
}

/*
 * gcc asks for a system header's true path, and goes on with that if it is shorter. Checking both
 * would double a hit's work, so what lies in a fixed folder is named by the true path alone.
 */
static void take_alias(struct evidence *evidence, const char *path)
{
	struct path folder;
	struct path real;
	struct path name;
	struct stat info;

	if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode))
		evidence_add_true_path(evidence, path);
	if (!path_format(&folder, "%.*s", BYTES_ARGS(path_folder(path))) ||
	    json_object_get(evidence->aliases, folder.text) || !realpath(folder.text, real.text) ||
	    !path_format(&name, "%s/", real.text))
		return;
	real = name;
	if (*path != '/' || has_base(evidence, path) || strcmp(real.text, folder.text) == 0 ||
	    strcmp(real.text, "//") == 0 || has_base(evidence, real.text) ||
	    !path_format(&name, "~%s%s", folder.text, real.text)) {
		if (strlen(real.text) < strlen(folder.text))
			evidence_add_true_path(evidence, folder.text);
		json_object_set_new_nocheck(evidence->aliases, folder.text, json_null());
		return;
	}
	add_fact(evidence, name.text, &(struct fact){ FACT_FOLDER });
	json_object_set_new_nocheck(evidence->aliases, folder.text, json_string_nocheck(real.text));
}

static const char *without_alias(const struct evidence *evidence, const char *path,
				 struct path *room)
{
	const struct bytes folder = path_folder(path);
	const char *real =
		json_string_value(json_object_getn(evidence->aliases, folder.data, folder.size));

	return real && path_format(room, "%s%s", real, path + folder.size) ? room->text : path;
}

static void take_variable(struct evidence *evidence, struct bytes name)
{
	struct path whole;

	if (names_ignore_variable(name) || !path_format(&whole, "=%.*s", BYTES_ARGS(name)))
		return;
	const char *value =
		add_fact(evidence, whole.text, nullptr) ? getenv(whole.text + 1) : nullptr;

	if (value)
		evidence->pinned |= bases_in(evidence->folders, bytes_of(value));
}

/* A shell reads its variables without getenv(). */
static void take_shell_text(struct evidence *evidence, struct bytes text)
{
	for (struct bytes before; bytes_split(&text, '$', &before) && text.size;)
		take_variable(evidence, word_at(bytes_after(text, *text.data == '{')));
}

/* These copy their whole environment, so nothing shows which variables they use. */
static bool is_interpreter(const char *path)
{
	static const char *const names[] = { "python", "perl", "ruby", "node", "php", "tclsh" };

	for (size_t i = 0; i < COUNT(names); i++)
		if (bytes_start_with(bytes_of(path_base(path)), names[i]))
			return true;
	return false;
}

static void take_program(struct evidence *evidence, const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[2] = "";
	struct blob *script = pread(fd, start, 2, 0) == 2 && memcmp(start, "#!", 2) == 0
				      ? io_read_all(fd, SIZE_MAX)
				      : nullptr;

	if (script)
		take_shell_text(evidence, blob_bytes(script));
	if (is_interpreter(path))
		evidence_add(evidence, "=");
	blob_unref(script);
	close(fd);
	evidence->pinned |= bases_in(evidence->folders, bytes_of(path));
}

static struct bytes without_slashes(struct bytes path)
{
	while (path.size && path.data[path.size - 1] == '/')
		path.size--;
	return path;
}

static bool same_folder(struct bytes a, struct bytes b)
{
	a = without_slashes(a);
	b = without_slashes(b);
	return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* What counts is the program that a search finds, so that another PATH with the same ones hits. */
static void take_search(struct evidence *evidence, const char *path)
{
	struct bytes rest = bytes_of(environment("PATH") ? environment("PATH") : "");
	struct path name;

	for (struct bytes folder; *path_base(path) && bytes_split(&rest, ':', &folder);)
		if (*path == '/' && same_folder(folder, path_folder(path)) &&
		    path_format(&name, "?%s", path_base(path)))
			evidence_add(evidence, name.text);
}

static bool is_output(const struct evidence *evidence, const char *path)
{
	for (size_t i = 0; i < COUNT(evidence->outputs); i++)
		if (evidence->outputs[i] && strcmp(evidence->outputs[i], path) == 0)
			return true;
	return false;
}

/* These describe the machine or the process, and change no compiler's output. */
static bool is_ambient(const char *path)
{
	static const char *const devices[] = { "/dev/null", "/dev/urandom", "/dev/random",
					       "/dev/tty",  "/dev/zero",    nullptr };

	return name_index(devices, bytes_of(path)) >= 0 ||
	       bytes_start_with(bytes_of(path), "/sys/") ||
	       (bytes_start_with(bytes_of(path), "/proc/") && !strstr(path, "/fd/") &&
		!strstr(path, "/cwd/") && !strstr(path, "/root/"));
}

/* A change shows in the stamp only if it came in a later tick of the file system's clock. */
static bool is_unchanged(const struct trace_event *event, bool follows_links)
{
	const struct timespec *changed = &event->found.st_ctim;
	const struct stamp then = stamp_of(&event->found);
	struct stat info = {};

	if (fstatat(AT_FDCWD, event->text, &info, follows_links ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
		return !event->found.st_mode;
	if ((info.st_mode & S_IFMT) != (event->found.st_mode & S_IFMT))
		return false;
	if (S_ISDIR(info.st_mode) && event->kind != TRACE_LIST)
		return info.st_ino == event->found.st_ino;

	const struct stamp now = stamp_of(&info);
	const time_t settled = changed->tv_sec + (changed->tv_nsec ? 0 : 2);

	return stamps_equal(&then, &now) &&
	       (settled < event->time.tv_sec ||
		(settled == event->time.tv_sec && changed->tv_nsec < event->time.tv_nsec));
}

/* Lists a missing path's name under that of its folder, if it ends with the name of an entry. */
static bool list_as_absent(struct evidence *evidence, const char *name)
{
	const struct bytes whole = without_slashes(bytes_of(name));
	const char *slash = memrchr(whole.data, '/', whole.size);
	const struct bytes entry = bytes_between(slash ? slash + 1 : name, name + whole.size);
	const size_t size = (size_t)(entry.data - name);

	if (!slash || bytes_are(entry, ".") || bytes_are(entry, ".."))
		return false;
	if (!json_object_getn(evidence->absent, name, size))
		json_object_setn_new_nocheck(evidence->absent, name, size, json_object());
	return json_object_set_new_nocheck(json_object_getn(evidence->absent, name, size), name,
					   json_stringn_nocheck(entry.data, entry.size)) == 0;
}

/* One folder that is missing answers for all that would lie in it. */
static void take_nothing(struct evidence *evidence, const char *path)
{
	const size_t size = fact_missing_folder(path);
	struct path folder;
	struct path room;

	path_format(&folder, "%.*s/", (int)size, path);
	if (size && folders_base_of(evidence->folders, bytes_of(folder.text)) ==
			    folders_base_of(evidence->folders, bytes_of(path)))
		path = folder.text;

	const char *name = name_of(evidence, "", without_alias(evidence, path, &room));

	if (!list_as_absent(evidence, name))
		add_fact(evidence, name, &(struct fact){ FACT_NOTHING });
}

/* One name stands for a folder's list, unless an entry is there after all, as a broken link is. */
static void add_absent(struct evidence *evidence, const char *folder, json_t *list)
{
	struct text *joint = &evidence->name;
	struct fact fact = {};
	const char *name;
	json_t *entry;

	text_truncate(joint, 0);
	text_format(joint, "-%s/\n", folder);
	json_object_foreach(list, name, entry)
		text_format(joint, "%s/", json_string_value(entry));
	text_truncate(joint, joint->size - !joint->failed);

	const struct digest lacking = digest_of(text_bytes(joint));

	if (json_object_size(list) >= FEWEST_ABSENT && !joint->failed)
		fact = names_look((void *)evidence->folders, &(struct looker){}, joint->data, true);
	if (digest_equal(&fact.digest, &lacking))
		add_fact(evidence, joint->data, &fact);
	else
		json_object_foreach(list, name, entry)
			add_fact(evidence, name, &(struct fact){ FACT_NOTHING });
}

bool evidence_is_working_folder(const struct trace *trace, const char *path)
{
	return same_folder(bytes_of(path), bytes_of(trace->working_folder)) ||
	       (environment("PWD") && same_folder(bytes_of(path), bytes_of(environment("PWD"))));
}

/* Every caller has a working folder, and one for its outputs. */
static bool is_callers_folder(const struct evidence *evidence, const struct trace *trace,
			      const char *path)
{
	return evidence_is_working_folder(trace, path) ||
	       (evidence->outputs[0] &&
		same_folder(bytes_of(path), path_folder(evidence->outputs[0])));
}

static void take_present(struct evidence *evidence, const struct trace_event *event)
{
	const mode_t mode = event->found.st_mode;
	const char *path = event->text;
	struct path room;

	if (event->kind == TRACE_RESOLVE && S_ISREG(mode))
		take_alias(evidence, path);
	if (add_fact(evidence, name_of(evidence, "", without_alias(evidence, path, &room)),
		     nullptr) &&
	    S_ISREG(mode) && event->kind != TRACE_PROGRAM)
		text_add_word(&evidence->files, bytes_of(path));
	if (evidence->minds_modes && has_base(evidence, path))
		evidence_add(evidence, name_of(evidence, "%", path));
	if (event->kind == TRACE_RESOLVE && S_ISDIR(mode) && realpath(path, room.text) &&
	    strcmp(room.text, path) != 0)
		evidence_add_true_path(evidence, path);
}

static int take_path(struct evidence *evidence, const struct trace *trace,
		     const struct trace_event *event, struct obstacle *obstacle)
{
	const mode_t mode = event->found.st_mode;
	const char *path = event->text;

	if (is_ambient(path) || is_output(evidence, path))
		return 0;
	if (event->kind == TRACE_WRITE || bytes_start_with(bytes_of(path), "/proc/") ||
	    bytes_start_with(bytes_of(path), "/dev/fd/") ||
	    bytes_start_with(bytes_of(path), "/dev/std") ||
	    (mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)))
		return OBSTRUCT(obstacle, BYPASS_EFFECT, "the tool %s %s",
				event->kind == TRACE_WRITE ? "wrote" : "used", path);
	/* In what the tool printed, that part of this path would be taken for the base. */
	evidence->pinned |= bases_in(evidence->folders, bytes_of(path + 1));
	/* A search has looked at a program before it runs, and passes over what cannot run. */
	if (event->kind == TRACE_PROGRAM)
		take_program(evidence, path);
	else if (!mode || mode & 0111)
		take_search(evidence, path);
	if (event->kind == TRACE_LINK || (event->kind == TRACE_LIST && mode))
		evidence_add(evidence,
			     name_of(evidence, event->kind == TRACE_LINK ? ">" : "*", path));
	else if (!mode)
		take_nothing(evidence, path);
	else if (S_ISREG(mode) || !is_callers_folder(evidence, trace, path))
		take_present(evidence, event);
	/* Last, so that it also shows an edit that came just before the fact was taken. */
	if (!(evidence->hashed && strcmp(path, evidence->hashed) == 0) &&
	    !is_unchanged(event, event->kind != TRACE_LINK))
		return OBSTRUCT(obstacle, BYPASS_CHANGED, "%s changed while the tool ran", path);
	return 0;
}

/* gcc hands on a native processor's cache sizes, which also shows a flag from a response file. */
static bool asks_the_processor(const char *argument)
{
	return (bytes_start_with(bytes_of(argument), "-m") && strstr(argument, "=native")) ||
	       strstr(argument, "l1-cache-size=");
}

/* No search for a base would find what such a flag makes of it. */
static bool renames_paths(const char *argument)
{
	return bytes_start_with(bytes_of(argument), "-ffile-prefix-map") ||
	       bytes_start_with(bytes_of(argument), "-fmacro-prefix-map");
}

static int take(struct evidence *evidence, const struct trace *trace,
		const struct trace_event *event, struct obstacle *obstacle)
{
	switch (event->kind) {
	case TRACE_VARIABLE_READ:
		take_variable(evidence, bytes_of(event->text));
		return 0;
	case TRACE_ARGUMENT:
		if (asks_the_processor(event->text))
			evidence_add(evidence, "^");
		if (renames_paths(event->text))
			evidence->pinned = ALL_PINS;
		take_shell_text(evidence, bytes_of(event->text));
		return 0;
	case TRACE_CLOCK:
		return evidence->ignores_clock
			       ? 0
			       : OBSTRUCT(obstacle, BYPASS_CLOCK, "the tool read the clock");
	case TRACE_SOCKET:
		return OBSTRUCT(obstacle, BYPASS_EFFECT, "the tool connected to a socket");
	case TRACE_LOST:
		return OBSTRUCT(obstacle, BYPASS_UNTRACED, "cannot follow %s", event->text);
	default:
		return take_path(evidence, trace, event, obstacle);
	}
}

int evidence_gather(struct evidence *evidence, const struct traced *traced,
		    struct jitd_claim *claim, struct obstacle *obstacle)
{
	const char *search = environment("PATH") ? environment("PATH") : "";
	const char *folder;
	json_t *list;

	evidence->claim = claim;
	evidence->names = json_object();
	evidence->aliases = json_object();
	evidence->absent = json_object();
	for (const struct trace_event *event = nullptr; (event = traced_next(traced, event));)
		if (take(evidence, traced->trace, event, obstacle) < 0)
			return -1;
	json_object_foreach(evidence->absent, folder, list)
		add_absent(evidence, folder, list);
	/* A relative place on PATH is not told from other relative paths. */
	for (const char *at = search; at; at = strchr(at, ':') ? strchr(at, ':') + 1 : nullptr)
		if (*at != '/')
			evidence_add(evidence, "=PATH");
	if (traced->trace->unseen || traced->trace->overflowed || evidence->files.failed)
		return OBSTRUCT(obstacle, BYPASS_UNTRACED,
				"the tool ran a program that is statically linked, or cleared its "
				"environment");
	return 0;
}

void evidence_fini(struct evidence *evidence)
{
	json_decref(evidence->names);
	json_decref(evidence->aliases);
	json_decref(evidence->absent);
	text_fini(&evidence->files);
	text_fini(&evidence->name);
}
