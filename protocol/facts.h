/*
 * What is true of a path. A client gathers this for its own files, with its own rights, and the
 * daemon for the toolkit's.
 */
#pragma once

#include "protocol/digest.h"
#include "protocol/places.h"
#include "protocol/stamp.h"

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

/* Like fact_of(), and quicker for a run of paths in one folder. Starts as {}, for one question.
 */
struct looker {
	struct path folder;
	size_t size, repeats;
	int fd;
	bool is_open;
};

struct fact looker_fact_of(struct looker *looker, const char *path, bool with_digest);
void looker_fini(struct looker *looker);

/* Reads a regular file. Null if it is none; then errno is EFBIG for one past `max_size`. */
struct blob *fact_read(const char *path, size_t max_size, struct fact *out);

/* The length of the shortest start of `path` that should be a folder and is not; 0 if none. */
size_t fact_missing_folder(const char *path);

/* As JSON: null, "folder", or "DEVICE:INODE:SIZE:MTIME:CTIME" and perhaps ":SHA256". */
void fact_write(const struct fact *fact, struct text *out);
bool fact_parse(struct bytes json, struct fact *out);
