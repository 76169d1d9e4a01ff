/*
 * What is true of a path. A client gathers this for its own files, with its own rights, and the
 * daemon for the toolkit's.
 */
#pragma once

#include "protocol/digest.h"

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

/* Reads the file if `with_digest`, or if it is too new for its stamp. */
struct fact fact_of(const char *path, bool with_digest);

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
