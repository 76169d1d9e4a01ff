#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <signal.h>
#include <sysexits.h>
#include <unistd.h>

#include "client/jitctl/cmake/cmake.h"
#include "protocol/io.h"

/* In OUT: the paths of the last tree, each with a NUL. */
#define LIST_NAME ".jitd-installed"

static int pack_one(const FTSENT *entry, const char *name, struct text *out)
{
	const mode_t mode = entry->fts_statp->st_mode;
	struct blob *file =
		S_ISREG(mode) ? io_read_file(entry->fts_path, (size_t)2 << 30) : nullptr;
	struct path link;
	const ssize_t size = file ? (ssize_t)file->size
			     : S_ISLNK(mode)
				     ? readlink(entry->fts_path, link.text, sizeof(link.text))
			     : S_ISDIR(mode) ? 0
					     : -1;

	if (size >= 0) {
		text_format(out, "%o %zd %s%c", mode, size, name, 0);
		text_add_bytes(out, (struct bytes){ file ? file->data : link.text, (size_t)size });
	}
	blob_unref(file);
	return size < 0 ? -1 : 0;
}

int tree_pack(const char *folder, struct jitd_claim *claim, struct text *out, struct error *err)
{
	FTS *walk = fts_open((char *[]){ (char *)folder, nullptr }, FTS_PHYSICAL | FTS_NOCHDIR,
			     nullptr);
	int result = 0;

	for (const FTSENT *entry; walk && result == 0 && (entry = fts_read(walk));) {
		const char *name = entry->fts_path + strlen(folder) + 1;

		jitd_claim_renew(claim);
		if (entry->fts_level > 0 && entry->fts_info != FTS_DP &&
		    (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
		     pack_one(entry, name, out) < 0))
			result = FAIL(err, JITD_INVALID,
				      "the installed %s is not a readable file, folder or link",
				      name);
	}
	if (walk)
		fts_close(walk);
	return !walk || out->failed ? FAIL_NO_MEMORY(err) : result;
}

struct record {
	mode_t mode;
	const char *name;
	struct bytes data;
};

static bool next_record(struct bytes *rest, struct record *out)
{
	struct bytes header, mode, digits;
	struct bytes after = *rest;
	uint64_t size;

	if (!after.size || !memchr(after.data, 0, after.size) ||
	    !bytes_split(&after, '\0', &header) || !bytes_split(&header, ' ', &mode) ||
	    !bytes_split(&header, ' ', &digits) || !span_number(digits, &size) ||
	    size > after.size || !header.size)
		return false;
	*out = (struct record){ (mode_t)strtoul(mode.data, nullptr, 8),
				header.data,
				{ after.data, size } };
	*rest = bytes_after(after, size);
	return true;
}

/* Joins the two, unless the name would lead out of `root`, which is a true path, by ".." or by a
 * link. */
static bool place_in(const char *root, const char *name, struct path *out)
{
	struct path folder, real;

	errno = EINVAL;
	return path_format(out, "%s/%s", root, name) && *path_base(name) &&
	       strcmp(path_base(name), "..") != 0 && strcmp(path_base(name), ".") != 0 &&
	       path_format(&folder, "%.*s", (int)path_folder(out->text).size - 1, out->text) &&
	       realpath(folder.text, real.text) && strcmp(folder.text, real.text) == 0;
}

static bool write_record(const char *stage, const struct record *record)
{
	struct path path, link;

	if (!place_in(stage, record->name, &path))
		return false;
	if (S_ISDIR(record->mode))
		return mkdir(path.text, 0700) == 0;
	if (S_ISLNK(record->mode))
		return path_format(&link, "%.*s", BYTES_ARGS(record->data)) &&
		       symlink(link.text, path.text) == 0;

	const int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const bool written = fd >= 0 && io_write_all(fd, record->data) == 0 &&
			     fchmod(fd, record->mode & 07777) == 0;

	return fd >= 0 && close(fd) == 0 && written;
}

/* A folder cannot take the place of a file or a link that is the user's, nor the reverse. */
static bool fits(const char *root, const struct record *record, const json_t *old)
{
	struct path path;
	struct stat info;

	if (!path_format(&path, "%s/%s", root, record->name) || lstat(path.text, &info) < 0 ||
	    !place_in(root, record->name, &path) ||
	    S_ISDIR(info.st_mode) == S_ISDIR(record->mode) || json_object_get(old, record->name))
		return true;
	errno = EEXIST;
	return false;
}

/* `moved` is the last folder that went as a whole. */
static bool move_record(const char *stage, const char *root, const struct record *record,
			struct path *moved)
{
	struct path from, to;

	if (*moved->text && bytes_start_with(bytes_of(record->name), moved->text))
		return true;
	if (!path_format(&from, "%s/%s", stage, record->name) || !place_in(root, record->name, &to))
		return false;
	if (S_ISDIR(record->mode) && access(to.text, F_OK) == 0)
		return true;
	return rename(from.text, to.text) == 0 && path_format(moved, "%s/", record->name);
}

/* The last come first, so that a folder is empty by its turn. */
static void remove_old(const char *root, struct bytes list)
{
	struct path path;

	for (struct bytes name; bytes_split_last_word(&list, &name);)
		if (place_in(root, name.data, &path))
			remove(path.text);
}

/* Returns the name that failed, or null. All is written before anything in `root` changes. */
static const char *replace(struct bytes tree, const char *stage, const char *root,
			   struct bytes old_list, size_t *count)
{
	json_t *old = json_object();
	struct text list = {};
	struct record record;
	struct bytes rest = tree;
	const char *failed = nullptr;
	struct path path, moved = { "" };

	for (struct bytes names = old_list, name; bytes_split(&names, '\0', &name);)
		json_object_setn_new_nocheck(old, name.data, name.size, json_null());
	for (*count = 0; !failed && next_record(&rest, &record); *count += !S_ISDIR(record.mode)) {
		text_format(&list, "%s%c", record.name, 0);
		failed = fits(root, &record, old) && write_record(stage, &record) ? nullptr
										  : record.name;
	}

	const struct record own = { S_IFREG | 0644, LIST_NAME, text_bytes(&list) };

	if (!failed && (rest.size || list.failed || !write_record(stage, &own)))
		failed = LIST_NAME;
	if (!failed) {
		remove_old(root, old_list);
		failed = move_record(stage, root, &own, &moved) ? nullptr : LIST_NAME;
	}
	for (rest = tree; !failed && next_record(&rest, &record);)
		failed = move_record(stage, root, &record, &moved) ? nullptr : record.name;
	for (rest = tree; !failed && next_record(&rest, &record);)
		if (S_ISDIR(record.mode) && place_in(root, record.name, &path))
			fchmodat(AT_FDCWD, path.text, record.mode & 07777, AT_SYMLINK_NOFOLLOW);
	json_decref(old);
	text_fini(&list);
	return failed;
}

int tree_install(struct bytes tree, const char *folder, size_t *count, struct error *err)
{
	struct path root, stage, list;
	const char *failed = "";
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);

	const bool is_new = access(folder, F_OK) < 0 && io_make_folder(folder, 0777) == 0;
	const bool has_stage = realpath(folder, root.text) &&
			       path_format(&stage, "%s/.jitd-XXXXXX", root.text) &&
			       mkdtemp(stage.text);

	if (has_stage) {
		struct blob *old = path_format(&list, "%s/" LIST_NAME, root.text)
					   ? io_read_file(list.text, (size_t)1 << 30)
					   : nullptr;

		failed = replace(tree, stage.text, root.text, old ? blob_bytes(old) : bytes_of(""),
				 count);
		blob_unref(old);
	}
	if (failed) {
		exit_status_override = EX_CANTCREAT;
		error_set(err, JITD_INVALID, "cannot write %s/%s: %s", folder, failed,
			  strerror(errno));
	}
	if (has_stage)
		io_remove_tree(stage.text);
	if (failed && is_new)
		rmdir(folder);
	sigprocmask(SIG_SETMASK, &before, nullptr);
	return failed ? -1 : 0;
}
