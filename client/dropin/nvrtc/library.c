/* Finds the files of an NVRTC that this process has loaded. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "client/dropin/nvrtc/program.h"
#include "protocol/facts.h"
#include "protocol/places.h"

/* Reading the mappings of a large process takes a millisecond, so each thread keeps its last. */
static thread_local struct {
	const void *address;
	struct path paths[2]; /* the builtins, and NVRTC */
	struct stamp stamps[2];
} last;

/* The kernel's name for the file is absolute, and tells if another has taken its place. */
static bool find_mapped(const void *address, struct path *out)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128];
	bool found = false;

	while (maps && !found && fgets(line, sizeof(line), maps)) {
		char *end;
		const uintptr_t start = strtoull(line, &end, 16);
		const char *path = strchr(line, '/');

		found = path && (uintptr_t)address >= start &&
			(uintptr_t)address < strtoull(end + 1, nullptr, 16) &&
			path_format(out, "%.*s", (int)strcspn(path, "\n"), path);
	}
	if (maps)
		fclose(maps);
	return found;
}

static bool search_as(void *library, const char *name, struct path *out)
{
	Dl_serinfo size;
	Dl_serinfo *places =
		dlinfo(library, RTLD_DI_SERINFOSIZE, &size) == 0 ? malloc(size.dls_size) : nullptr;
	struct path candidate;
	bool found = false;

	if (places) {
		*places = size;
		if (dlinfo(library, RTLD_DI_SERINFO, places) < 0)
			places->dls_cnt = 0;
	}
	for (unsigned i = 0; places && !found && i < places->dls_cnt; i++)
		found = path_format(&candidate, "%s/%s", (places->dls_serpath + i)->dls_name,
				    name) &&
			realpath(candidate.text, out->text);
	free(places);
	return found;
}

/* NVRTC opens its builtins by name: those that are loaded, or on its search path, or beside it. */
static bool find_builtins(void *library, const char *library_path, struct path *out)
{
	typeof(nvrtcVersion) *get_version = dlsym(library, "nvrtcVersion");
	struct link_map *object;
	struct path name;
	int major;
	int minor;

	if (!get_version || get_version(&major, &minor) != NVRTC_SUCCESS)
		return false;
	path_format(&name, "libnvrtc-builtins.%sso.%d.%d",
		    strstr(path_base(library_path), ".alt.") ? "alt." : "", major, minor);

	void *loaded = dlopen(name.text, RTLD_LAZY | RTLD_NOLOAD);

	if (loaded) {
		const bool found = dlinfo(loaded, RTLD_DI_LINKMAP, &object) == 0 &&
				   find_mapped(object->l_ld, out);

		dlclose(loaded);
		return found;
	}
	return search_as(library, name.text, out) ||
	       path_format(out, "%.*s%s", BYTES_ARGS(path_folder(library_path)), name.text);
}

static bool find_files(const void *address)
{
	Dl_info info;
	void *library =
		dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
	bool found = library && find_mapped(address, &last.paths[1]) &&
		     find_builtins(library, last.paths[1].text, &last.paths[0]);

	for (size_t i = 0; i < COUNT(last.paths); i++)
		found = found && is_utf8(bytes_of(last.paths[i].text)) &&
			stamp_take(last.paths[i].text, &last.stamps[i]);
	if (library)
		dlclose(library);
	dlerror();
	last.address = found ? address : nullptr;
	return found;
}

int library_describe(const void *address, struct text *out, struct obstacle *obstacle)
{
	static thread_local struct path loaded_as;
	Dl_info info = { .dli_fname = "" };

	/* Another library may have been loaded at the same address. */
	dladdr(address, &info);
	if ((last.address != address || strcmp(loaded_as.text, info.dli_fname) != 0 ||
	     !stamp_holds(last.paths[0].text, &last.stamps[0]) ||
	     !stamp_holds(last.paths[1].text, &last.stamps[1])) &&
	    !find_files(address))
		return OBSTRUCT(obstacle, BYPASS_COMPILER,
				"the files of this NVRTC are missing, or were replaced after it "
				"was loaded");
	path_format(&loaded_as, "%s", info.dli_fname);
	text_add(out, "\"libraries\":[");
	for (size_t i = 0; i < COUNT(last.paths); i++) {
		text_add_comma(out);
		text_add_json(out, bytes_of(last.paths[i].text));
	}
	text_add(out, "]");
	return 0;
}
