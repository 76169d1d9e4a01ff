#include "protocol/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/span.h"

/* Some file systems keep times in steps of two seconds, within which a second change is unseen. */
enum {
	SETTLED_SECONDS = 2
};

/* No request may hold more, so nothing larger can be in a manifest. */
#define LARGEST_FILE ((size_t)2 << 30)

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct stamp stamp_of(const struct stat *info)
{
	return (struct stamp){ info->st_dev, info->st_ino, (uint64_t)info->st_size,
			       nanoseconds(info->st_mtim), nanoseconds(info->st_ctim) };
}

/*
 * NFS and FUSE answer a plain stat() from memory, for up to a minute, while a compiler that opens
 * the file gets the server's. This asks the server, and costs nothing more on a local disk.
 */
static int stat_afresh(int folder, const char *path, struct stat *out)
{
	struct statx info;

	if (statx(folder, path, AT_STATX_FORCE_SYNC | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &info) <
	    0)
		return -1;
	out->st_mode = info.stx_mode;
	out->st_dev = makedev(info.stx_dev_major, info.stx_dev_minor);
	out->st_ino = info.stx_ino;
	out->st_size = (off_t)info.stx_size;
	out->st_mtim = (struct timespec){ info.stx_mtime.tv_sec, info.stx_mtime.tv_nsec };
	out->st_ctim = (struct timespec){ info.stx_ctime.tv_sec, info.stx_ctime.tv_nsec };
	return 0;
}

bool stamp_take(const char *path, struct stamp *out)
{
	struct stat info;

	if (stat_afresh(AT_FDCWD, path, &info) < 0)
		return false;
	*out = stamp_of(&info);
	return true;
}

bool stamp_holds(const char *path, const struct stamp *stamp)
{
	struct stamp now;

	return stamp_take(path, &now) && stamps_equal(&now, stamp);
}

static struct fact from_stat(const struct stat *info)
{
	struct fact fact = { .kind = S_ISREG(info->st_mode)   ? FACT_FILE
				     : S_ISDIR(info->st_mode) ? FACT_FOLDER
							      : FACT_NOTHING,
			     .stamp = stamp_of(info) };

	if (info->st_ctim.tv_sec + SETTLED_SECONDS >= time(NULL))
		fact.stamp.ctime = 0;
	return fact;
}

struct fact fact_look(const char *path)
{
	struct stat info;

	return stat_afresh(AT_FDCWD, path, &info) == 0 ? from_stat(&info) : (struct fact){ 0 };
}

/* Negative, with errno set, unless the path is a file. */
static int open_file(const char *path, struct fact *out)
{
	struct stat info;

	/* Merely opening a device or a pipe can have effects. */
	*out = fact_look(path);
	errno = ENOENT;
	if (out->kind != FACT_FILE)
		return -1;

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	*out = fd >= 0 && fstat(fd, &info) == 0 ? from_stat(&info) : (struct fact){ 0 };
	if (fd >= 0 && out->kind != FACT_FILE) {
		close(fd);
		return -1;
	}
	return fd;
}

struct blob *fact_read(const char *path, size_t max_size, struct fact *out)
{
	const int fd = open_file(path, out);

	if (fd < 0)
		return NULL;

	struct blob *content = io_read_all(fd, max_size);
	const int cause = errno;

	out->kind = content ? FACT_FILE : FACT_NOTHING;
	close(fd);
	errno = cause;
	return content;
}

static bool hash_file(int fd, struct digest *out)
{
	char buffer[32 * 1024];
	struct hasher hasher;
	size_t total = 0;
	ssize_t count = 0;

	hasher_init(&hasher);
	while (total <= LARGEST_FILE &&
	       (count = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof(buffer)))) > 0) {
		sha256_update(&hasher.sha, (size_t)count, (const uint8_t *)buffer);
		total += (size_t)count;
	}
	*out = hasher_finish(&hasher);
	return count == 0;
}

static struct fact complete(struct fact fact, const char *path, bool with_digest)
{
	if (fact.kind != FACT_FILE || (!with_digest && fact.stamp.ctime))
		return fact;

	const int fd = open_file(path, &fact);

	if (fd < 0)
		return fact;
	fact.has_digest = fact.stamp.size <= LARGEST_FILE && hash_file(fd, &fact.digest);
	close(fd);
	return fact.has_digest ? fact : (struct fact){ FACT_NOTHING };
}

struct fact fact_of(const char *path, bool with_digest)
{
	return complete(fact_look(path), path, with_digest);
}

void looker_fini(struct looker *looker)
{
	if (looker->is_open)
		close(looker->fd);
	looker->is_open = false;
}

struct fact looker_fact_of(struct looker *looker, const char *path, bool with_digest)
{
	const struct bytes folder = path_folder(path);
	struct stat info;

	if (folder.size != looker->size ||
	    memcmp(folder.data, looker->folder.text, folder.size) != 0) {
		looker_fini(looker);
		looker->size = folder.size < sizeof(looker->folder.text) ? folder.size : 0;
		*(char *)mempcpy(looker->folder.text, folder.data, looker->size) = '\0';
		looker->repeats = 0;
	} else if (++looker->repeats == 2) {
		looker->fd = open(looker->folder.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
		looker->is_open = looker->fd >= 0;
	}
	if (!looker->is_open || !path[folder.size])
		return fact_of(path, with_digest);
	return complete(stat_afresh(looker->fd, path + folder.size, &info) == 0
				? from_stat(&info)
				: (struct fact){ 0 },
			path, with_digest);
}

size_t fact_missing_folder(const char *path)
{
	struct path prefix;
	size_t missing = 0;

	if (!path_format(&prefix, "%s", path))
		return 0;
	for (char *slash; (slash = strrchr(prefix.text, '/')) && slash > prefix.text;) {
		*slash = '\0';
		if (fact_look(prefix.text).kind == FACT_FOLDER)
			break;
		missing = (size_t)(slash - prefix.text);
	}
	return missing;
}

void fact_write(const struct fact *fact, struct text *out)
{
	const struct stamp *stamp = &fact->stamp;
	const uint64_t fields[] = { stamp->device, stamp->inode, stamp->size, stamp->mtime,
				    stamp->ctime };

	if (fact->kind != FACT_FILE) {
		text_add(out, fact->kind == FACT_FOLDER ? "\"folder\"" : "null");
		return;
	}
	for (size_t i = 0; i < COUNT(fields); i++) {
		text_add(out, i ? ":" : "\"");
		text_add_number(out, fields[i]);
	}
	if (fact->has_digest) {
		const struct digest_hex hex = digest_hex(&fact->digest);

		text_format(out, ":%s", hex.text);
	}
	text_add(out, "\"");
}

bool fact_parse(struct bytes json, struct fact *out)
{
	struct stamp *stamp = &out->stamp;
	uint64_t *const fields[] = { &stamp->device, &stamp->inode, &stamp->size, &stamp->mtime,
				     &stamp->ctime };
	struct bytes rest = span_unquote(json);

	*out = (struct fact){ .kind = bytes_are(rest, "folder") ? FACT_FOLDER : FACT_NOTHING };
	if (out->kind == FACT_FOLDER || bytes_are(json, "null"))
		return true;
	for (size_t i = 0; i < COUNT(fields); i++) {
		if (!span_take_number(&rest, fields[i]) || (rest.size && *rest.data != ':'))
			return false;
		rest = bytes_after(rest, rest.size > 0);
	}
	out->kind = FACT_FILE;
	out->has_digest = rest.size > 0;
	return !rest.size || digest_parse(rest, &out->digest);
}
