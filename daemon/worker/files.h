/*
 * The files of the job in hand. NVRTC's look-ups are answered from the toolkit or by a question to
 * the client, once for each path, and all answers make up the manifest.
 */
#pragma once

#include <stdio.h>
#include <sys/stat.h>
#include <uthash.h>

#include "daemon/cache/manifest.h"
#include "protocol/error.h"
#include "protocol/facts.h"
#include "protocol/span.h"

struct file {
	struct manifest_item item;
	struct stamp stamp;
	struct blob *content; /* null if it is no file, or was read only for the warm headers */
	unsigned index;
	struct file *alike; /* the next with the same content */
	UT_hash_handle hh, content_hh;
	char path[];
};

struct files_setup {
	const struct folders *folders;
	const char *name;
	const char *working_folder;
	const json_t *inline_names;
	bool may_ask;
	bool adds_working_folder;   /* NVRTC puts it before each relative path */
	bool is_exact;              /* NVRTC gets each file as it is */
	const char *warm_path;      /* the one real file that NVRTC may open; may be null */
	const char *warm_name;      /* of the source that it was made from; may be empty */
	struct bytes warm_manifest; /* what that file was made from; may be empty */
	bool may_warm;              /* the daemon could make warm headers that cover more */
	size_t inline_size;         /* of the inline headers */
};

/* What went wrong behind NVRTC's back. Then its result must not be used. */
struct files_trouble {
	bool outdated; /* a header is no longer what the warm headers were made from */
	bool failed;
	struct error error;
};

void files_begin(const struct files_setup *setup);
void files_end(void);
const struct files_trouble *files_trouble(void);

/* In order; the next is `hh.next`. */
const struct file *files_first(void);
void files_write_manifest(pins pinned, struct text *out);

/* For host.c. Outside a job no file exists. */
int files_stat(const char *path, struct stat *info);
FILE *files_open(const char *path, const char *mode);
const char *files_working_folder(void);
