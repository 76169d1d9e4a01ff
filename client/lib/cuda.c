/* jitd_cuda.h. The driver is opened at the first call, so libjitd does not depend on it. */
#include "jitd_cuda.h"

#include <dlfcn.h>
#include <pthread.h>

#include "client/lib/jit_options.h"
#include "protocol/fatbin.h"
#include "protocol/io.h"

/* Past the daemon's own default for a stage, it is stuck, and the driver takes over. */
constexpr int PATIENCE_MS = 660 * 1000;
constexpr int MAX_OPTIONS = 128;

#define FUNCTIONS(X)          \
	X(cuModuleLoadDataEx) \
	X(cuLibraryLoadData)  \
	X(cuCtxGetDevice) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetAttribute)

static struct {
#define POINTER(name) typeof(name) *(name);
	FUNCTIONS(POINTER)
#undef POINTER
	bool complete;
	struct jitd_client *client;
} shared;

static void open_driver(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);

	shared.complete = library != nullptr;
#define FIND(name) \
	shared.complete = shared.complete && (*(void **)&shared.name = dlsym(library, #name));
	FUNCTIONS(FIND)
#undef FIND
	shared.client = jitd_client_new(nullptr);
}

static bool has_driver(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_driver);
	return shared.complete;
}

static unsigned capability_of(CUdevice device)
{
	int major = 0;
	int minor = 0;

	shared.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
	shared.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
	return (unsigned)(10 * major + minor);
}

/* 0 if the GPUs differ. */
static unsigned common_capability(void)
{
	unsigned common = 0;
	CUdevice device;
	int count = 0;

	shared.cuDeviceGetCount(&count);
	for (int i = 0; i < count && shared.cuDeviceGet(&device, i) == CUDA_SUCCESS; i++) {
		if (i && capability_of(device) != common)
			return 0;
		common = capability_of(device);
	}
	return common;
}

/* The whole image, if the driver would have to compile it. It comes without a length. */
static struct bytes needing_jit(const char *image, unsigned capability, bool prefer_cubin)
{
	const struct bytes start = { image, strnlen(image, 4) };
	struct fatbin_entry chosen;
	struct bytes entries;

	if (!is_fatbin(start)) {
		const struct bytes text = bytes_of(image);

		return ptx_header_value(text, ".version").size ? text : bytes_of("");
	}

	const struct bytes fatbin = { image, fatbin_claimed_size(image) };

	if (fatbin_open(fatbin, &entries) &&
	    fatbin_choose(entries, (struct arch){ capability, 0 }, prefer_cubin, &chosen) &&
	    chosen.kind == FATBIN_PTX)
		return fatbin;
	return bytes_of("");
}

/* Gives the driver an image. `is_original` is false for one that will be freed afterwards. */
typedef CUresult loader(void *call, const void *image, const struct jit_options *options,
			bool is_original);

static CUresult load(loader *load_image, void *call, const void *image,
		     const struct jit_options *options, unsigned capability)
{
	const uint64_t start = clock_us();
	const bool plausible = image && capability && options->count <= MAX_OPTIONS &&
			       (!options->count || (options->names && options->values));
	const struct bytes source =
		plausible ? needing_jit(image, capability, jit_options_prefer_cubin(options))
			  : bytes_of("");
	struct jitd_result *result = nullptr;
	struct text spelled = {};
	bool loaded = false;

	if (source.size && jit_options_spell(options, capability, &spelled))
		result = jitd_compile(shared.client,
				      &(struct jitd_request){ .size = sizeof(struct jitd_request),
							      .source = source.data,
							      .source_size = source.size,
							      .options = spelled.data },
				      PATIENCE_MS);
	if (jitd_result_status(result) == JITD_OK) {
		const float milliseconds = (float)(clock_us() - start) / 1000;
		struct jit_options kept = { 0, (CUjit_option[MAX_OPTIONS]){},
					    (void *[MAX_OPTIONS]){} };

		jit_options_for_load(options, &kept);
		loaded = load_image(call, jitd_result_output(result, nullptr), &kept, false) ==
			 CUDA_SUCCESS;
		if (loaded && options->count)
			jit_options_fill(options, jitd_result_log(result), milliseconds);
	}
	jitd_result_free(result);
	text_fini(&spelled);
	return loaded ? CUDA_SUCCESS : load_image(call, image, options, true);
}

static CUresult load_module(void *module, const void *image, const struct jit_options *options,
			    bool)
{
	return shared.cuModuleLoadDataEx(module, image, options->count, options->names,
					 options->values);
}

/* NOLINTBEGIN(readability-non-const-parameter): these are the driver's signatures. */
CUresult jitd_cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int option_count,
				 CUjit_option *options, void **option_values)
{
	CUdevice device;

	if (!has_driver())
		return CUDA_ERROR_NOT_INITIALIZED;
	return load(load_module, module, image,
		    &(struct jit_options){ option_count, options, option_values },
		    shared.cuCtxGetDevice(&device) == CUDA_SUCCESS ? capability_of(device) : 0);
}

struct library_call {
	CUlibrary *library;
	CUlibraryOption *names;
	void **values;
	unsigned count;
};

static CUresult load_library(void *context, const void *image, const struct jit_options *options,
			     bool is_original)
{
	struct library_call call = *(struct library_call *)context;
	CUlibraryOption names[MAX_OPTIONS];
	void *values[MAX_OPTIONS];
	unsigned count = 0;

	/* The caller's promise to keep the image does not cover the cubin. */
	if (!is_original && call.count && call.count <= MAX_OPTIONS && call.names && call.values) {
		for (unsigned i = 0; i < call.count; i++) {
			names[count] = call.names[i];
			values[count] = call.values[i];
			count += call.names[i] != CU_LIBRARY_BINARY_IS_PRESERVED;
		}
		call = (struct library_call){ call.library, names, values, count };
	}
	return shared.cuLibraryLoadData(call.library, image, options->names, options->values,
					options->count, call.names, call.values, call.count);
}

CUresult jitd_cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
				void **option_values, unsigned int option_count,
				CUlibraryOption *library_options, void **library_option_values,
				unsigned int library_option_count)
{
	struct library_call call = { library, library_options, library_option_values,
				     library_option_count };

	if (!has_driver())
		return CUDA_ERROR_NOT_INITIALIZED;
	return load(load_library, &call, image,
		    &(struct jit_options){ option_count, options, option_values },
		    common_capability());
}
/* NOLINTEND(readability-non-const-parameter) */
