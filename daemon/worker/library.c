#include "daemon/worker/library.h"

#include <dlfcn.h>
#include <unistd.h>

#include "daemon/worker/host.h"
#include "protocol/facts.h"

bool toolkit_find(const char *root, const char *kind, const char *name, struct path *out)
{
	static const char *const patterns[][2] = { { "", "64" },
						   { "targets/x86_64-linux/", "" },
						   { "", "" } };

	for (size_t i = 0; i < COUNT(patterns); i++)
		if (path_format(out, "%s/%s%s%s/%s", root, patterns[i][0], kind, patterns[i][1],
				name) &&
		    access(out->text, R_OK) == 0)
			return true;
	return false;
}

/* Hashes a library, and notes its stamp, by which the daemon sees that it was replaced. */
static int add_library(const char *path, struct hasher *hasher, struct text *stamps,
		       struct error *err)
{
	struct fact fact = { .kind = FACT_FILE };
	const struct fact read = stamp_take(path, &fact.stamp) ? fact_of(path, true) : fact;

	if (!read.has_digest || !stamp_holds(path, &fact.stamp))
		return FAIL(err, JITD_UNAVAILABLE, "%s cannot be read, or is being changed", path);
	hasher_add(hasher, "library", digest_bytes(&read.digest));
	text_add_key(stamps, path);
	fact_write(&fact, stamps);
	return 0;
}

int library_open_files(const struct library *library, struct bytes folder, struct text *about,
		       struct error *err)
{
	struct hasher hasher;
	void *handle = nullptr;
	struct path path;

	hasher_init(&hasher);
	text_add(about, "\"libraries\":{");
	for (size_t i = 0; i < COUNT(library->files) && library->files[i]; i++) {
		path_format(&path, "%.*s%s", BYTES_ARGS(folder), library->files[i]);
		if (!(handle = dlopen(path.text, RTLD_NOW)))
			return FAIL(err, JITD_UNAVAILABLE, "%s", dlerror());
		if (add_library(path.text, &hasher, about, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < library->symbol_count; i++) {
		void *address = dlsym(handle, library->symbols[i].name);

		if (!address && !library->symbols[i].is_optional)
			return FAIL(err, JITD_UNAVAILABLE, "%s lacks %s", library->title,
				    library->symbols[i].name);
		memcpy(library->symbols[i].pointer, &address, sizeof(address));
	}

	const struct digest identity = hasher_finish(&hasher);

	text_add(about, "}");
	text_add_digest_member(about, "identity", &identity);
	return 0;
}

const char *library_open(const struct library *library, const char *root, struct text *about,
			 struct error *err)
{
	struct path first;

	if (!*root && toolkit_find(library->built_root, "lib", library->files[0], &first))
		root = library->built_root;
	if (!*root)
		root = "/usr/local/cuda";
	if (toolkit_find(root, "lib", library->files[0], &first))
		return library_open_files(library, path_folder(first.text), about, err) < 0
			       ? nullptr
			       : root;
	error_set(err, JITD_UNAVAILABLE, "%s has no %s; set cuda.root", root, library->files[0]);
	return nullptr;
}

int library_serve(const struct library *library, const char *root, job_handler *handler)
{
	struct text about = {};
	struct error err;
	const bool opened = library_open(library, root, &about, &err);

	host_shed_pages();

	int status = opened ? parent_serve(&about, handler) : parent_refuse(&err);

	text_fini(&about);
	return status;
}
