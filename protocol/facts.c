#include "protocol/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/span.h"

/* No request may hold more, so nothing larger can be in a manifest. */
#define LARGEST_FILE ((size_t)2 << 30)

static struct fact look_in(int folder, const char *name, const char *path)
{
	struct stamp stamp = {};
	const mode_t mode = stamp_take_lasting(folder, name, path, &stamp);

	return (struct fact){ .kind = S_ISREG(mode)   ? FACT_FILE
				      : S_ISDIR(mode) ? FACT_FOLDER
						      : FACT_NOTHING,
			      .stamp = stamp };
}

struct fact fact_look(const char *path)
{
	return look_in(AT_FDCWD, path, path);
}

/* Negative, with errno set, unless the path is a file. */
static int open_file(const char *path, struct fact *out)
{
	/* Merely opening a device or a pipe can have effects. */
	*out = fact_look(path);
	errno = ENOENT;
	if (out->kind != FACT_FILE)
		return -1;

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	*out = fd >= 0 ? look_in(fd, "", path) : (struct fact){};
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
		return nullptr;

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
	return complete(look_in(looker->fd, path + folder.size, path), path, with_digest);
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
