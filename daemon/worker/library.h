/* Finds and opens one of the toolkit's shared libraries, and gives the tool its identity. */
#pragma once

#include "daemon/worker/serve.h"
#include "protocol/places.h"

struct library_symbol {
	const char *name;
	void *pointer; /* to the function pointer that is to be set */
	bool is_optional;
};

struct library {
	const char *title;
	const char *built_root; /* where the build found it */
	const char *files[2];   /* in one folder; the last that is set has the symbols */
	const struct library_symbol *symbols;
	size_t symbol_count;
};

/*
 * `root` is the setting cuda.root, which may be empty. Appends the greeting's members `libraries`
 * and `identity`, and returns the root that had it, or null.
 */
const char *library_open(const struct library *library, const char *root, struct text *about,
			 struct error *err);

/* The same for files whose names follow `folder`. */
int library_open_files(const struct library *library, struct bytes folder, struct text *about,
		       struct error *err);
/* Opens it, and becomes the tool's parent. Returns an exit status. */
int library_serve(const struct library *library, const char *root, job_handler *handler);

/* Finds a file of a `kind`, "lib" or "include", in a toolkit of any origin. */
bool toolkit_find(const char *root, const char *kind, const char *name, struct path *out);
