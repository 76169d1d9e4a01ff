#include "daemon/worker/toolkit.h"

#include <dlfcn.h>
#include <nvPTXCompiler.h>

#include "config.h"
#include "daemon/worker/library.h"
#include "daemon/worker/sandbox.h"

struct toolkit toolkit;

static void find_headers(const char *root)
{
	struct path found;

	if (!toolkit_find(root, "include", "cuda_fp16.h", &found))
		path_format(&found, "%s/include/", root);
	path_format(&toolkit.headers, "%.*s./", BYTES_ARGS(path_folder(found.text)));
}

static const struct library_symbol symbols[] = {
#define SYMBOL(name) { #name, &toolkit.name },
#define OPTIONAL_SYMBOL(name) { #name, &toolkit.name, true },
	NVRTC_FUNCTIONS(SYMBOL) NVRTC_PCH_FUNCTIONS(OPTIONAL_SYMBOL)
};

int toolkit_open(const char *root, struct text *about, struct error *err)
{
	struct path builtins;
	unsigned major = 0;
	unsigned minor = 0;

	/* The builtins' name has the release in it, so finding them means that NVRTC fits the
	 * assembler. */
	nvPTXCompilerGetVersion(&major, &minor);
	path_format(&builtins, "libnvrtc-builtins.so.%u.%u", major, minor);
	root = library_open(&(struct library){ "NVRTC",
					       NVRTC_ROOT,
					       { builtins.text, "libnvrtc.so.13" },
					       symbols,
					       COUNT(symbols) },
			    root, about, err);
	if (!root)
		return -1;
	find_headers(root);
	sandbox_allow(toolkit.headers.text);
	text_format(about, ",\"version\":\"%u.%u\"", major, minor);
	text_add_string_member(about, "headers", toolkit.headers.text);
	return 0;
}

int toolkit_open_nvrtc(const char *library, const char *builtins, struct text *about,
		       struct error *err)
{
	void *handle = dlopen(library, RTLD_NOW);
	typeof(nvrtcVersion) *get_version = handle ? dlsym(handle, "nvrtcVersion") : nullptr;
	struct path beside;
	int major;
	int minor;

	if (!get_version || get_version(&major, &minor) != NVRTC_SUCCESS)
		return FAIL(err, JITD_UNAVAILABLE, "%s is not an NVRTC library that loads",
			    library);
	path_format(&beside, "%.*slibnvrtc-builtins.so.%d.%d", BYTES_ARGS(path_folder(library)),
		    major, minor);
	text_format(about, "\"version\":\"%d.%d\",", major, minor);
	return library_open_files(
		&(struct library){ "NVRTC",
				   nullptr,
				   { *builtins ? builtins : beside.text, library },
				   symbols,
				   COUNT(symbols) },
		bytes_of(""), about, err);
}

/* Compiles nothing with some flags, of which the last must fail. Says whether that was for `cause`.
 */
static bool fails_for(const char *first, const char *last, const char *cause)
{
	nvrtcProgram program;
	char log[1024] = "";
	size_t size = 0;

	if (toolkit.nvrtcCreateProgram(&program, "", nullptr, 0, nullptr, nullptr) != NVRTC_SUCCESS)
		return false;
	toolkit.nvrtcCompileProgram(program, 2, (const char *[]){ first, last });
	if (toolkit.nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS && size <= sizeof(log))
		toolkit.nvrtcGetProgramLog(program, log);
	toolkit.nvrtcDestroyProgram(&program);
	return strstr(log, cause);
}

static bool accepts(const char *flag)
{
	return fails_for(flag, "--no-such-flag", "--no-such-flag");
}

void toolkit_probe(struct text *about)
{
	/* Only address space. */
	const size_t heap_size = (size_t)2 << 30;
	const bool can_warm = toolkit.nvrtcSetPCHHeapSize &&
			      toolkit.nvrtcSetPCHHeapSize(heap_size) == NVRTC_SUCCESS;

	int major = 0;
	int minor = 0;

	toolkit.nvrtcVersion(&major, &minor);
	toolkit.adds_working_folder = major * 100 + minor > 1300;
	toolkit.has_cache = accepts("--no-cache");
	text_add_bool_member(about, "can_seed", accepts("--frandom-seed=1"));
	text_add_bool_member(about, "can_warm", can_warm);
	/*
	 * Warm headers hold addresses, so siblings must inherit the heap. NVRTC maps it when a
	 * compile first wants it, even one that then fails.
	 */
	if (can_warm)
		fails_for(toolkit.has_cache ? "--no-cache" : "--std=c++17", "--use-pch=/none", "");
}
