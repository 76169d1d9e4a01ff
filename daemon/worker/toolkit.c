#include "daemon/worker/toolkit.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <nvPTXCompiler.h>
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "protocol/facts.h"

struct toolkit toolkit;

/* Finds a file in one of the folders that toolkits of any origin have. */
static bool find_in(const char *root, const char *kind, const char *name, struct path *out)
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
	int fd = stamp_take(path, &fact.stamp) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char buffer[64 * 1024];
	struct hasher content;
	ssize_t count = -1;

	hasher_init(&content);
	while (fd >= 0 && (count = read(fd, buffer, sizeof(buffer))) > 0)
		sha256_update(&content.sha, (size_t)count, (const uint8_t *)buffer);
	if (fd >= 0)
		close(fd);
	if (count < 0 || !stamp_holds(path, &fact.stamp))
		return FAIL(err, JITD_UNAVAILABLE, "%s cannot be read, or is being changed", path);

	const struct digest digest = hasher_finish(&content);

	hasher_add(hasher, "library", digest_bytes(&digest));
	text_add_key(stamps, path);
	fact_write(&fact, stamps);
	return 0;
}

static int find_functions(void *library, struct error *err)
{
	static const struct {
		const char *name;
		void *pointer;
	} symbols[] = {
#define SYMBOL(name) { #name, &toolkit.name },
		NVRTC_FUNCTIONS(SYMBOL)
#undef SYMBOL
	};

	for (size_t i = 0; i < COUNT(symbols); i++) {
		void *address = dlsym(library, symbols[i].name);

		if (!address)
			return FAIL(err, JITD_UNAVAILABLE, "NVRTC lacks %s", symbols[i].name);
		memcpy(symbols[i].pointer, &address, sizeof(address));
	}
	return 0;
}

/* The builtins' name has the release in it, so finding them means that NVRTC fits the assembler. */
static bool find_libraries(const char *root, struct path *builtins, struct path *nvrtc)
{
	unsigned major = 0;
	unsigned minor = 0;
	struct path name;

	nvPTXCompilerGetVersion(&major, &minor);
	path_format(&name, "libnvrtc-builtins.so.%u.%u", major, minor);
	return find_in(root, "lib", name.text, builtins) &&
	       path_format(nvrtc, "%.*slibnvrtc.so.%u", BYTES_ARGS(path_folder(builtins->text)),
			   major);
}

static void find_headers(const char *root)
{
	struct path found;
	struct path real;

	if (!find_in(root, "include", "cuda_fp16.h", &found))
		path_format(&found, "%s/include/", root);
	path_format(&real, "%.*s./", BYTES_ARGS(path_folder(found.text)));
	toolkit.headers = real;
}

int toolkit_open(const char *root, struct text *about, struct error *err)
{
	struct path builtins;
	struct path nvrtc;
	struct hasher hasher;
	int major;
	int minor;

	if (!*root && find_libraries(NVRTC_ROOT, &builtins, &nvrtc))
		root = NVRTC_ROOT;
	if (!*root)
		root = "/usr/local/cuda";
	if (!find_libraries(root, &builtins, &nvrtc))
		return FAIL(
			err, JITD_UNAVAILABLE,
			"%s has no NVRTC of the release that jitd was built with; set cuda.root",
			root);
	find_headers(root);

	/* NVRTC opens its builtins by name, and so gets these. */
	void *library = dlopen(builtins.text, RTLD_NOW) ? dlopen(nvrtc.text, RTLD_NOW) : NULL;

	if (!library)
		return FAIL(err, JITD_UNAVAILABLE, "%s", dlerror());
	hasher_init(&hasher);
	text_add(about, "\"libraries\":{");
	if (find_functions(library, err) < 0 || add_library(nvrtc.text, &hasher, about, err) < 0 ||
	    add_library(builtins.text, &hasher, about, err) < 0)
		return -1;

	const struct digest identity = hasher_finish(&hasher);

	toolkit.nvrtcVersion(&major, &minor);
	text_format(about, "},\"version\":\"%d.%d\"", major, minor);
	text_add_string_member(about, "headers", toolkit.headers.text);
	text_add_digest_member(about, "identity", &identity);
	return 0;
}
