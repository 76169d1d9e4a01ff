#include "client/dropin/tool/names.h"

#include <cpuid.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/dropin/tool/absent.h"
#include "client/dropin/which.h"
#include "protocol/message.h"
#include "protocol/places.h"

const char *names_output_path;

/* A folder is also asked about without its last slash. */
static unsigned base_of(const struct folders *folders, const char *path)
{
	struct path folder;

	return path_format(&folder, "%s/", path) ? folders_base_of(folders, bytes_of(folder.text))
						 : BASE_NONE;
}

void names_add_path(const struct folders *folders, const char *path, struct text *out)
{
	const unsigned base = base_of(folders, path);
	const size_t size = folders_prefix(folders, base).size;

	if (base == BASE_NONE)
		text_format(out, "%s%s", *path == '/' ? "" : "./", path);
	else
		text_format(out, "@%u/%s", base, strlen(path) < size ? "" : path + size);
}

static const char *path_of(const struct folders *folders, const char *name, struct path *room)
{
	char *end;

	if (*name != '@')
		return name;

	const struct bytes base = folders_prefix(folders, (unsigned)strtoul(name + 1, &end, 10));
	const size_t size = *end ? strlen(end + 1) : PATH_MAX;

	if (!base.size || base.size + size >= PATH_MAX)
		return "";
	memcpy(mempcpy(room->text, base.data, base.size), end + 1, size + 1);
	return room->text;
}

static struct fact fact_about(const char *text)
{
	return text ? (struct fact){ FACT_FILE, true, .digest = digest_of(bytes_of(text)) }
		    : (struct fact){};
}

bool is_real_program(const char *path)
{
	static const char *const own[] = { "jitd-nvcc", "jitd-ptxas", nullptr };
	struct path target;
	struct stat info;

	if (!is_program(path))
		return false;
	if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode) && realpath(path, target.text))
		path = target.text;
	return name_index(own, bytes_of(path_base(path))) < 0;
}

bool find_program(const char *name, char out[PATH_MAX])
{
	return which(name, getenv("PATH"), is_program, out);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static struct fact look_at_listing(const char *path)
{
	struct dirent **entries;
	const int count = scandir(path, &entries, nullptr, by_name);
	struct hasher hasher;

	if (count < 0)
		return (struct fact){};
	hasher_init(&hasher);
	for (int i = 0; i < count; i++) {
		hasher_add(&hasher, "name", bytes_of(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return (struct fact){ FACT_FILE, true, .digest = hasher_finish(&hasher) };
}

static struct fact look_at_mode(const char *path)
{
	struct stat info;

	return stat(path, &info) < 0 ? (struct fact){}
				     : (struct fact){ FACT_FILE, true,
						      .digest = digest_of((struct bytes){
							      (const char *)&info.st_mode,
							      sizeof(info.st_mode) }) };
}

static struct fact look_at_true_path(const struct folders *folders, const char *path)
{
	struct text name = {};
	struct path found;

	if (realpath(path, found.text))
		names_add_path(folders, found.text, &name);

	const struct fact fact = fact_about(name.data);

	text_fini(&name);
	return fact;
}

static bool identify_folder(const char *path, struct statx *out)
{
	return statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, out) == 0;
}

/* Cuts a name in the middle of its last double slash. Returns the second part, or null. */
static const char *split_name(const char *both, struct path *first)
{
	const char *split = nullptr;

	for (const char *at = both; (at = strstr(at, "//")); at++)
		split = at + 1;
	return split && path_format(first, "%.*s", (int)(split - both), both) ? split : nullptr;
}

/* Another mount of a folder may have other files mounted in it. */
static struct fact look_at_alias(const char *both)
{
	struct statx alias = {};
	struct statx real = {};
	struct path folder;
	const char *split = split_name(both, &folder);
	const bool is_same = split && identify_folder(folder.text, &alias) &&
			     identify_folder(split, &real) && alias.stx_ino == real.stx_ino &&
			     alias.stx_mnt_id == real.stx_mnt_id &&
			     alias.stx_dev_major == real.stx_dev_major &&
			     alias.stx_dev_minor == real.stx_dev_minor;

	return (struct fact){ is_same ? FACT_FOLDER : FACT_NOTHING };
}

static struct fact look_at_absent(const struct folders *folders, const char *name, bool with_digest)
{
	struct path folder;
	struct path room;
	const char *split = split_name(name + 1, &folder);

	return split && split[1] ? absent_look(name, path_of(folders, folder.text, &room),
					       split + 2, with_digest)
				 : (struct fact){};
}

bool names_ignore_variable(struct bytes name)
{
	static const char *const ignored[] = {
		"PATH",        "PWD",        "TMPDIR",
		"TMP",         "TEMP",       "LD_PRELOAD",
		"JITD_INSIDE", "JITD_TRACE", "ASAN_OPTIONS",
		"OLDPWD",      "HOME",       "TERM",
		"COLORTERM",   "COLUMNS",    "LINES",
		"MAKEFLAGS",   "MAKELEVEL",  "MFLAGS",
		"SHLVL",       "_",          "CMAKE_BUILD_PARALLEL_LEVEL",
		nullptr
	};

	return !name.size || name_index(ignored, name) >= 0;
}

/* In any order. */
static struct fact look_at_environment(void)
{
	struct fact fact = { FACT_FILE, true };

	for (char **each = environ; *each; each++) {
		const struct digest digest = digest_of(bytes_of(*each));

		if (names_ignore_variable((struct bytes){ *each, strcspn(*each, "=") }) ||
		    bytes_start_with(bytes_of(*each), "JITD_"))
			continue;
		for (size_t i = 0; i < sizeof(digest); i++)
			((unsigned char *)&fact.digest)[i] ^= ((const unsigned char *)&digest)[i];
	}
	return fact;
}

/* Some compilers take the true path, and others that of $PWD. */
static struct fact look_at_working_folder(void)
{
	char *logical = get_current_dir_name();
	struct text both = {};
	struct path physical;

	if (logical && getcwd(physical.text, PATH_MAX))
		text_format(&both, "%s\n%s", logical, physical.text);

	const struct fact fact = fact_about(both.data);

	text_fini(&both);
	free(logical);
	return fact;
}

/* Its maker, model, name and features, without the number of the core that answers. */
static struct fact look_at_processor(void)
{
	static const unsigned leaves[][2] = {
		{},         { 1 },          { 7, 0 },       { 7, 1 },       { 0xD, 0 },
		{ 0xD, 1 }, { 0x80000001 }, { 0x80000002 }, { 0x80000003 }, { 0x80000004 }
	};
	unsigned words[COUNT(leaves)][4] = {};

	for (size_t i = 0; i < COUNT(leaves); i++)
		__get_cpuid_count(leaves[i][0], leaves[i][1], &words[i][0], &words[i][1],
				  &words[i][2], &words[i][3]);
	words[1][1] = 0;
	return (struct fact){ FACT_FILE, true,
			      .digest = digest_of(
				      (struct bytes){ (const char *)words, sizeof(words) }) };
}

void names_describe(const struct folders *folders, struct text *out)
{
	struct text words = {};

	text_add(
		out,
		",\"names\":{\"%\":\"mode of \",\"=\":\"$\",\"?\":\"on PATH: \",\"*\":\"listing of "
		"\",\"#\":\"place of folder \",\"~\":\"the link \",\"!\":\"true path of \"");
	text_add_string_member(out, "&", "name of the output, for a profile");
	text_add_string_member(out, "^", "of the processor, for -march=native");
	text_add_string_member(out, "-/", "that was missing in /");
	text_add_string_member(out, "-./", "that was missing in ./");
	for (unsigned i = 0; i < folders->count; i++) {
		if (folders->all[i].base != i)
			continue;
		text_format(out, ",\"@%u/\":", i);
		text_add_json(out, folders_prefix(folders, i));
		text_truncate(&words, 0);
		text_format(&words, "that was missing in %s", folders_prefix(folders, i).data);
		text_format(out, ",\"-@%u/\":", i);
		text_add_json(out, text_bytes(&words));
	}
	text_add(out, "}");
	text_fini(&words);
}

struct fact names_look(void *folders, struct looker *looker, const char *name, bool with_digest)
{
	struct path room;
	struct path found;
	ssize_t size;

	switch (*name) {
	case '=':
		return name[1] ? fact_about(getenv(name + 1)) : look_at_environment();
	case '^':
		return look_at_processor();
	case '?':
		return fact_about(which(name + 1, getenv("PATH"), is_real_program, found.text)
					  ? found.text
					  : nullptr);
	case '&':
		return fact_about(names_output_path);
	case '#':
		return name[1] == '.'
			       ? look_at_working_folder()
			       : fact_about(folders_prefix(folders,
							   (unsigned)strtoul(name + 1, nullptr, 10))
						    .data);
	case '*':
		return look_at_listing(path_of(folders, name + 1, &room));
	case '%':
		return look_at_mode(path_of(folders, name + 1, &room));
	case '!':
		return look_at_true_path(folders, path_of(folders, name + 1, &room));
	case '~':
		return look_at_alias(name + 1);
	case '-':
		return look_at_absent(folders, name, with_digest);
	case '>':
		size = readlink(path_of(folders, name + 1, &room), found.text, PATH_MAX - 1);
		found.text[size > 0 ? size : 0] = '\0';
		return fact_about(size > 0 ? found.text : nullptr);
	default:
		return looker_fact_of(looker, path_of(folders, name, &room), with_digest);
	}
}

/* One pass for each base. Bases do not lie in each other, so their order does not matter. */
static void exchange(const struct folders *folders, struct bytes text, bool to_marks,
		     bool is_escaped, struct text *out)
{
	struct text now = {};

	text_add_bytes(&now, text);
	for (unsigned i = 0; i < folders->count && text.size; i++) {
		struct text spelled = {};
		struct text next = { .failed = now.failed };
		char mark[16];

		if (folders->all[i].base != i)
			continue;
		snprintf(mark, sizeof(mark), "%c%u%c", BASE_MARK, i, BASE_MARK);
		text_add_replacing(&spelled, folders_prefix(folders, i), " ",
				   is_escaped ? "\\ " : " ");
		text_add_replacing(&next, text_bytes(&now), to_marks ? text_string(&spelled) : mark,
				   to_marks ? mark : text_string(&spelled));
		next.failed |= spelled.failed;
		text_fini(&spelled);
		text_fini(&now);
		now = next;
	}
	text_add_bytes(out, text_bytes(&now));
	out->failed |= now.failed;
	text_fini(&now);
}

void names_exchange(const struct folders *folders, struct bytes text, bool to_marks,
		    bool is_depfile, struct text *out)
{
	/* nvcc puts a backslash before a space in a dependency, and not in the target. */
	const char *split = is_depfile ? bytes_find(text, " : ") : nullptr;
	const char *end = text.data + text.size;

	exchange(folders, bytes_between(text.data, split ? split : end), to_marks, false, out);
	if (split)
		exchange(folders, bytes_between(split, end), to_marks, true, out);
}
