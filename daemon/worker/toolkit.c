#include "daemon/worker/toolkit.h"

#include <nvPTXCompiler.h>

#include "config.h"
#include "daemon/worker/library.h"

struct toolkit toolkit;

static void find_headers(const char *root)
{
	struct path found;

	if (!toolkit_find(root, "include", "cuda_fp16.h", &found))
		path_format(&found, "%s/include/", root);
	path_format(&toolkit.headers, "%.*s./", BYTES_ARGS(path_folder(found.text)));
}

int toolkit_open(const char *root, struct text *about, struct error *err)
{
	static const struct library_symbol symbols[] = {
#define SYMBOL(name) { #name, &toolkit.name },
		NVRTC_FUNCTIONS(SYMBOL)
#undef SYMBOL
	};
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
	text_format(about, ",\"version\":\"%u.%u\"", major, minor);
	text_add_string_member(about, "headers", toolkit.headers.text);
	return 0;
}

/* NVRTC maps its heap when a compile first wants it, even one that then fails. */
bool toolkit_reserve_warm_heap(void)
{
	/* Only address space. */
	const size_t size = (size_t)2 << 30;
	nvrtcProgram program;

	if (toolkit.nvrtcSetPCHHeapSize(size) != NVRTC_SUCCESS ||
	    toolkit.nvrtcCreateProgram(&program, "", NULL, 0, NULL, NULL) != NVRTC_SUCCESS)
		return false;
	toolkit.nvrtcCompileProgram(program, 2,
				    (const char *[]){ "--no-cache", "--use-pch=/none" });
	toolkit.nvrtcDestroyProgram(&program);
	return true;
}
