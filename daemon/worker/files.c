#include "daemon/worker/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/headers/prefix.h"
#include "daemon/worker/heap.h"
#include "daemon/worker/serve.h"
#include "daemon/worker/source_text.h"
#include "protocol/places.h"

/* With less text in its headers, a program compiles as fast without warming them. */
constexpr int WORTH_WARMING = 64 * 1024;

/* NVRTC compares some folders by their inodes. They are known to exist, and change no result. */
struct known_folder {
	ino_t inode;
	UT_hash_handle hh;
	char path[];
};

static struct files_setup job;
static struct files_trouble trouble;
static struct file *files, *by_content;
static struct known_folder *known_folders;
static size_t size_read;

static void fail_for_memory(void)
{
	trouble.failed = true;
	error_set(&trouble.error, JITD_NO_MEMORY, "out of memory");
}

/* Appends the names of a path without "." and "..". */
static void add_simplified(struct bytes path, struct text *out)
{
	for (struct bytes name; bytes_split(&path, '/', &name);) {
		if (bytes_are(name, "..")) {
			text_truncate(out, out->size ? path_folder(out->data).size - 1 : 0);
		} else if (name.size && !bytes_are(name, ".")) {
			text_add(out, "/");
			text_add_bytes(out, name);
		}
	}
}

static struct known_folder *find_folder(struct bytes path, bool add)
{
	struct known_folder *folder;
	struct text whole = {};

	add_simplified(bytes_of(bytes_start_with(path, "/") ? "" : job.working_folder), &whole);
	add_simplified(path, &whole);
	/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a text without data is empty. */
	HASH_FIND(hh, known_folders, text_string(&whole), whole.size, folder);
	if (!folder && add && (folder = malloc(sizeof(*folder) + whole.size + 1))) {
		folder->inode = HASH_COUNT(known_folders) + 1;
		memcpy(folder->path, text_string(&whole), whole.size + 1);
		HASH_ADD(hh, known_folders, path, whole.size, folder);
	}
	text_fini(&whole);
	return folder;
}

static struct file *find(struct bytes path)
{
	struct file *file;

	HASH_FIND(hh, files, path.data, path.size, file);
	return file;
}

static struct file *first_with(const struct digest *digest)
{
	struct file *file;

	HASH_FIND(content_hh, by_content, digest, sizeof(*digest), file);
	return file;
}

static void add_content(struct file *file)
{
	struct file *first = first_with(&file->item.digest);

	if (first)
		LL_APPEND2(first, file, alike);
	else
		HASH_ADD(content_hh, by_content, item.digest, sizeof(file->item.digest), file);
}

static struct file *add(struct bytes prefix, const struct manifest_item *item)
{
	const size_t size = prefix.size + item->path.size;
	struct file *file = calloc(1, sizeof(*file) + size + 1);

	if (!file) {
		fail_for_memory();
		return nullptr;
	}
	memcpy(mempcpy(file->path, prefix.data, prefix.size), item->path.data, item->path.size);
	file->item = *item;
	file->item.path.data = file->path + prefix.size;
	file->index = HASH_COUNT(files);
	HASH_ADD(hh, files, path, size, file);
	if (item->kind == ITEM_FILE) {
		add_content(file);
		find_folder(path_folder(file->path), true);
	}
	return file;
}

struct answer {
	struct fact fact;
	struct blob *content;
	size_t missing_folder;
};

static struct answer ask_client(const char *path)
{
	struct answer answer = {};
	struct text params = {};
	uint64_t missing = 0;

	if (!is_utf8(bytes_of(path))) {
		trouble.failed = true;
		error_set(&trouble.error, JITD_INVALID, "the name of the header %s is not UTF-8",
			  path);
		return answer;
	}
	text_add_string_member(&params, "path", path);

	struct message *reply = worker_ask("file", &params);

	if (reply->attachment_count &&
	    fact_parse(span_member(reply->result, "stamp"), &answer.fact))
		answer.content = blob_ref(reply->attachments[0]);
	else if (span_number(span_member(reply->result, "missing_folder"), &missing))
		answer.missing_folder = missing;
	message_free(reply);
	text_fini(&params);
	return answer;
}

static struct answer fetch(const char *path, unsigned base)
{
	struct answer answer = {};

	if (base == BASE_TOOLKIT) {
		answer.content = fact_read(path, SIZE_MAX, &answer.fact);
		if (!answer.content && errno != ENOENT) {
			trouble.failed = true;
			error_set(&trouble.error, JITD_UNAVAILABLE,
				  "cannot read the toolkit's %s: %s", path, strerror(errno));
		}
		answer.missing_folder = answer.content ? 0 : fact_missing_folder(path);
	} else if (job.may_ask) {
		answer = ask_client(path);
	}
	if (answer.content)
		answer.fact.digest = digest_of(blob_bytes(answer.content));
	return answer;
}

static unsigned twin_of(const struct answer *answer)
{
	const struct stamp *stamp = &answer->fact.stamp;

	for (struct file *at = first_with(&answer->fact.digest); at; at = at->alike) {
		if (!at->content) {
			const struct answer earlier = fetch(at->path, at->item.base);

			at->stamp = earlier.fact.stamp;
			blob_unref(earlier.content);
		}
		if (at->stamp.device == stamp->device && at->stamp.inode == stamp->inode)
			return at->index;
	}
	return HASH_COUNT(files);
}

/* Asks about a new path. One folder that is missing answers for all that would lie in it. */
static struct file *learn(const char *path, unsigned base)
{
	const struct bytes prefix = folders_prefix(job.folders, base);
	const struct answer answer = fetch(path, base);
	struct manifest_item item = { .base = base,
				      .path = bytes_of(path + prefix.size),
				      .digest = answer.fact.digest };

	if (answer.content) {
		item.kind = ITEM_FILE;
		item.twin = twin_of(&answer);
	} else if (answer.missing_folder && answer.missing_folder < strlen(path) &&
		   item.path.size) {
		const char *end =
			strchr(path + (answer.missing_folder > prefix.size ? answer.missing_folder
									   : prefix.size + 1),
			       '/');

		if (end)
			item = (struct manifest_item){ ITEM_NO_FOLDER, base,
						       bytes_between(item.path.data, end + 1) };
	}

	struct file *file = add(prefix, &item);

	if (file) {
		file->stamp = answer.fact.stamp;
		file->content = blob_ref(answer.content);
	}
	blob_unref(answer.content);
	return file;
}

static bool is_in_missing_folder(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		const struct file *folder = find(bytes_between(path, slash + 1));

		if (folder && folder->item.kind == ITEM_NO_FOLDER)
			return true;
	}
	return false;
}

/* The worker reads the toolkit with the daemon's rights, so no path may lead out of it. */
static bool leaves_toolkit(const char *path)
{
	return path_climbs_out(bytes_of(path + strlen(job.folders->toolkit)));
}

/* What follows the working folder, if NVRTC may have put that there. Otherwise null. */
static const char *relative_form(const char *path)
{
	const size_t size = strcmp(job.working_folder, "/") == 0 ? 0 : strlen(job.working_folder);

	return job.adds_working_folder && strncmp(path, job.working_folder, size) == 0 &&
			       path[size] == '/'
		       ? path + size + strspn(path + size, "/")
		       : nullptr;
}

/* Null unless the path is a file. */
static struct file *look_up(const char *path)
{
	struct file *file = find(bytes_of(path));

	if (!file && *path && !trouble.failed && !is_in_missing_folder(path)) {
		const unsigned base = folders_base_of(job.folders, bytes_of(path));
		const char *relative = base == BASE_TOOLKIT ? nullptr : relative_form(path);

		if (base == BASE_TOOLKIT ? !leaves_toolkit(path) : job.may_ask)
			file = learn(path, base);
		/* With both forms in the manifest, a caller in another folder gets no hit on these
		 * files. */
		if (relative && folders_base_of(job.folders, bytes_of(relative)) != BASE_NONE)
			look_up(relative);
	}
	errno = ENOENT;
	return file && file->item.kind == ITEM_FILE ? file : nullptr;
}

static bool is_temporary(const char *path)
{
	const char *folder = temporary_folder();

	return bytes_start_with(bytes_of(path), folder) &&
	       bytes_start_with(bytes_of(path + strlen(folder)), "/edg0_");
}

/* NVRTC also looks on disk for what it has in memory, and for its own scratch files. */
static bool is_own_name(const char *path)
{
	return strcmp(path, job.name) == 0 || json_object_get(job.inline_names, path) ||
	       strcmp(path, "__nv_nvrtc_builtin_header.h") == 0 ||
	       strcmp(path, "__nv_name_map") == 0 || is_temporary(path) ||
	       bytes_start_with(bytes_of(path), DECLARATION_HEADER);
}

static bool is_not_on_disk(const char *path)
{
	return is_own_name(path) || (relative_form(path) && is_own_name(relative_form(path)));
}

static bool is_warm_file(const char *path)
{
	return job.warm_path && strcmp(path, job.warm_path) == 0;
}

int files_stat(const char *path, struct stat *info)
{
	errno = ENOENT;
	if (!job.folders || (is_not_on_disk(path) && !find(bytes_of(path))))
		return -1;
	if (is_warm_file(path))
		return stat(path, info);

	const struct known_folder *folder = find_folder(bytes_of(path), false);
	const struct file *file = folder ? nullptr : look_up(path);

	/* Inodes are places in the manifest, so they are the same when warm headers are used. */
	if (folder)
		*info = (struct stat){ .st_dev = 2,
				       .st_ino = folder->inode,
				       .st_mode = S_IFDIR | 0555 };
	else if (file)
		*info = (struct stat){ .st_dev = 1,
				       .st_ino = file->item.twin + 1,
				       .st_mode = S_IFREG | 0444 };
	return folder || file ? 0 : -1;
}

/* For a file that only the warm headers' manifest has told of. */
static void fetch_again(struct file *file)
{
	const struct answer answer = fetch(file->path, file->item.base);

	trouble.outdated |=
		!answer.content || !digest_equal(&answer.fact.digest, &file->item.digest);
	file->content = answer.content;
	file->stamp = answer.fact.stamp;
}

/* A longer set is made from this job's answers, so those must hold the shorter one's files too. */
static void weigh(size_t size)
{
	size_read += size;
	if (!job.may_warm || size_read < WORTH_WARMING)
		return;
	job.may_warm = false;

	struct message *reply = worker_ask("warming", &(struct text){});

	for (struct file *file = files; file && bytes_are(reply->result, "true");
	     file = file->hh.next)
		if (!file->content && file->item.kind == ITEM_FILE &&
		    file->item.base != BASE_TOOLKIT)
			blob_unref(ask_client(file->path).content);
	message_free(reply);
}

/* The warm headers, or a scratch file. */
static FILE *open_own(const char *path, const char *mode)
{
	const int flags = O_CLOEXEC | (mode[0] == 'w' ? O_RDWR | O_CREAT | O_TRUNC : O_RDONLY);
	const int fd =
		is_warm_file(path) ? open(path, flags, 0600) : memfd_create("scratch", MFD_CLOEXEC);

	if (is_temporary(path) || fd == heap_scratch_fd)
		heap_scratch_fd = is_temporary(path) ? fd : -1;
	return fd < 0 ? nullptr : fdopen(fd, mode);
}

FILE *files_open(const char *path, const char *mode)
{
	if (is_warm_file(path) || mode[0] != 'r')
		return open_own(path, mode);
	errno = ENOENT;

	struct file *file = job.folders ? look_up(path) : nullptr;

	if (file && !file->content)
		fetch_again(file);
	if (!file || !file->content)
		return nullptr;

	const struct bytes text = job.is_exact ? blob_bytes(file->content)
					       : bytes_without_bom(blob_bytes(file->content));

	weigh(text.size);
	trouble.failed |= !job.is_exact && header_check(path, text, &trouble.error) < 0;
	return fmemopen((char *)text.data, text.size, "r");
}

const char *files_working_folder(void)
{
	return job.folders ? job.working_folder : "/";
}

void files_begin(const struct files_setup *setup)
{
	struct manifest warm = {};

	job = *setup;
	trouble = (struct files_trouble){};
	find_folder(bytes_of("."), true);
	find_folder(path_folder(job.name), true);
	/* NVRTC compares the two sources' folders if their base names are the same. */
	find_folder(path_folder(job.warm_name), true);
	manifest_open(job.warm_manifest, &warm);
	for (struct manifest_item item; manifest_next(&warm.items, &item);)
		add(folders_prefix(job.folders, item.base), &item);
	size_read = 0;
	weigh(job.inline_size);
}

void files_end(void)
{
	struct known_folder *folder = known_folders;
	struct file *file = files;

	HASH_CLEAR(content_hh, by_content);
	HASH_CLEAR(hh, files);
	HASH_CLEAR(hh, known_folders);
	for (struct file *next; file; file = next) {
		next = file->hh.next;
		blob_unref(file->content);
		free(file);
	}
	for (struct known_folder *next; folder; folder = next) {
		next = folder->hh.next;
		free(folder);
	}
	job = (struct files_setup){};
}

const struct files_trouble *files_trouble(void)
{
	return &trouble;
}

const struct file *files_first(void)
{
	return files;
}

void files_write_manifest(pins pinned, struct text *out)
{
	manifest_begin(out, job.folders, pinned);
	for (const struct file *file = files; file; file = file->hh.next)
		manifest_add(out, &file->item);
}
