/*
 * What is true of a path. A client gathers this for its own files, with its own rights, and the
 * daemon for the toolkit's.
 */
#pragma once

#include <sys/stat.h>

#include "protocol/digest.h"
#include "protocol/places.h"

/* Changes whenever the file does. `ctime` is 0 while the file is too new for that to be sure. */
struct stamp {
	uint64_t device, inode, size, mtime, ctime;
};

struct fact {
	enum {
		FACT_NOTHING,
		FACT_FOLDER,
		FACT_FILE
	} kind; /* a file is regular, and readable */
	bool has_digest;
	struct stamp stamp;
	struct digest digest;
};

/* Never reads the file. */
struct fact fact_look(const char *path);
/* Reads the file if `with_digest`, or if it is too new for its stamp. */
struct fact fact_of(const char *path, bool with_digest);

/* Like fact_of(), and quicker for a run of paths in one folder. Starts as { 0 }, for one question.
 */
struct looker {
	struct path folder;
	size_t size, repeats;
	int fd;
	bool is_open;
};

struct fact looker_fact_of(struct looker *looker, const char *path, bool with_digest);
void looker_fini(struct looker *looker);

/* Reads a regular file. NULL if it is none; then errno is EFBIG for one past `max_size`. */
struct blob *fact_read(const char *path, size_t max_size, struct fact *out);

/* The length of the shortest start of `path` that should be a folder and is not; 0 if none. */
size_t fact_missing_folder(const char *path);

/* As JSON: null, "folder", or "DEVICE:INODE:SIZE:MTIME:CTIME" and perhaps ":SHA256". */
void fact_write(const struct fact *fact, struct text *out);
bool fact_parse(struct bytes json, struct fact *out);

/* Whether a path still has the file that it had when `stamp` was taken. */
bool stamp_take(const char *path, struct stamp *out);
bool stamp_holds(const char *path, const struct stamp *stamp);
struct stamp stamp_of(const struct stat *info);

static inline bool stamps_equal(const struct stamp *a, const struct stamp *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
