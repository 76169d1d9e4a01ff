#include "protocol/io.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "protocol/places.h"

struct blob *io_read_all(int fd, size_t max_size)
{
	struct stat info;
	size_t size = 0;

	if (fstat(fd, &info) < 0)
		return nullptr;
	if ((size_t)info.st_size > max_size) {
		errno = EFBIG;
		return nullptr;
	}

	/* The size is only a guess: a pipe has none, and a file may be growing. */
	struct blob *blob = blob_new((size_t)info.st_size + 1);

	while (blob) {
		ssize_t count = read(fd, blob->data + size, blob->size - size);

		if (count == 0) {
			blob->size = size;
			blob->data[size] = '\0';
			return blob;
		}
		if (count < 0 && errno != EINTR)
			break;
		size += count > 0 ? (size_t)count : 0;
		if (size > max_size) {
			errno = EFBIG;
			break;
		}
		if (size == blob->size) {
			struct blob *grown = realloc(blob, sizeof(*blob) + 2 * size + 4096 + 1);

			if (!grown)
				break;
			blob = grown;
			blob->size = 2 * size + 4096;
		}
	}
	free(blob);
	return nullptr;
}

struct blob *io_read_file(const char *path, size_t max_size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return nullptr;

	struct blob *blob = io_read_all(fd, max_size);
	int cause = errno;

	close(fd);
	errno = cause;
	return blob;
}

int io_write_all(int fd, struct bytes bytes)
{
	while (bytes.size) {
		ssize_t count = write(fd, bytes.data, bytes.size);

		if (count > 0)
			bytes = bytes_after(bytes, (size_t)count);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int io_open_output(const char *path)
{
	struct stat info;

	/* Emptying a file makes some file systems write it out at once, so a new one takes its
	 * place. */
	const bool is_replaced = lstat(path, &info) == 0 && S_ISREG(info.st_mode) &&
				 info.st_nlink == 1 && info.st_uid == geteuid() &&
				 info.st_mode & S_IWUSR && unlink(path) == 0;
	const mode_t mode = is_replaced ? info.st_mode & 0777 : 0666;
	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

	if (is_replaced && fd >= 0)
		fchmod(fd, mode);
	return fd;
}

bool io_write_file(const char *path, struct bytes bytes)
{
	const int fd = io_open_output(path);
	const bool written = fd >= 0 && io_write_all(fd, bytes) == 0;

	return fd >= 0 && close(fd) == 0 && written;
}

void io_hold_streams(void)
{
	struct pollfd streams[] = { { STDIN_FILENO }, { STDOUT_FILENO }, { STDERR_FILENO } };

	poll(streams, COUNT(streams), 0);
	for (size_t i = 0; i < COUNT(streams); i++)
		if (streams[i].revents & POLLNVAL)
			open("/dev/null", (i ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
}

int io_make_folder(const char *path, mode_t mode)
{
	char prefix[PATH_MAX];
	size_t size = strlen(path);

	if (size >= sizeof(prefix)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	for (size_t end = 1; end <= size; end++) {
		if (end < size && path[end] != '/')
			continue;
		memcpy(prefix, path, end);
		prefix[end] = '\0';
		if (mkdir(prefix, mode) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

bool io_make_scratch(char out[PATH_MAX])
{
	struct path path;

	return path_format(&path, "%s/jitd-XXXXXX", temporary_folder()) && mkdtemp(path.text) &&
	       realpath(path.text, out);
}

static int remove_one(const char *path, const struct stat *, int, struct FTW *place)
{
	struct path folder;

	if (remove(path) == 0 || errno == ENOENT)
		return 0;
	/* A folder of the tree may be read-only. The one above it is not ours to change. */
	if (errno != EACCES || !place->level || !path_format(&folder, "%.*s", place->base, path))
		return -1;
	return chmod(folder.text, 0700) == 0 ? remove(path) : -1;
}

void io_remove_tree(const char *path)
{
	/* The children of an interrupted tool may still be making and removing files in it. */
	for (int tries = 0; tries < 20 && nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS) < 0 &&
			    (errno == ENOTEMPTY || errno == ENOENT) && access(path, F_OK) == 0;
	     tries++)
		usleep(5000);
}

static uint64_t microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t clock_us(void)
{
	return microseconds(CLOCK_MONOTONIC);
}

uint64_t wall_clock_us(void)
{
	return microseconds(CLOCK_REALTIME);
}
