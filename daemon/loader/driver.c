#include "daemon/loader/driver.h"

#include <dlfcn.h>

#include "protocol/bytes.h"

#define QUOTE(name) #name

struct driver driver;

static const struct {
	CUresult result;
	const char *meaning;
} meanings[] = {
	{ CUDA_ERROR_NO_DEVICE, "the driver sees no GPU" },
	{ CUDA_ERROR_STUB_LIBRARY, "libcuda.so.1 is the toolkit's stub, and not a driver" },
	{ CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the driver's library and kernel module differ" },
	{ CUDA_ERROR_NO_BINARY_FOR_GPU, "the binary has no code that this GPU can run" },
	{ CUDA_ERROR_INVALID_IMAGE, "the binary is damaged, or is too new for this driver" },
	{ CUDA_ERROR_INVALID_SOURCE, "the binary is damaged, or is too new for this driver" },
	{ CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is too new for this driver" },
	{ CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND, "the binary needs linking with other code" },
	{ CUDA_ERROR_NOT_FOUND, "the binary uses a symbol that it does not define" },
	{ CUDA_ERROR_OUT_OF_MEMORY, "the GPU has too little free memory" },
	{ CUDA_ERROR_DEVICE_UNAVAILABLE, "another process has the GPU to itself" },
};

int driver_check(CUresult result, struct error *err)
{
	const char *name = nullptr;
	const char *meaning = nullptr;

	if (result == CUDA_SUCCESS)
		return 0;
	driver.cuGetErrorName(result, &name);
	driver.cuGetErrorString(result, &meaning);
	for (size_t i = 0; i < COUNT(meanings); i++)
		if (meanings[i].result == result)
			meaning = meanings[i].meaning;
	return FAIL(err, JITD_FAILED, "%s (%s, %d)", meaning ? meaning : "the driver failed",
		    name ? name : "unknown error", result);
}

int driver_open(struct error *err)
{
	static const struct {
		const char *name;
		void *pointer;
	} symbols[] = {
#define SYMBOL(name) { QUOTE(name), &driver.name },
		DRIVER_FUNCTIONS(SYMBOL)
#undef SYMBOL
	};
	void *library = dlopen("libcuda.so.1", RTLD_NOW);

	if (!library)
		return FAIL(err, JITD_UNAVAILABLE,
			    "NVIDIA's driver (libcuda.so.1) is not installed");
	for (size_t i = 0; i < COUNT(symbols); i++) {
		void *address = dlsym(library, symbols[i].name);

		if (!address)
			return FAIL(err, JITD_UNAVAILABLE, "the driver is too old: it lacks %s",
				    symbols[i].name);
		memcpy(symbols[i].pointer, &address, sizeof(address));
	}
	return driver_check(driver.cuInit(0), err);
}

int driver_use(int ordinal, CUdevice *device, struct error *err)
{
	CUcontext context;

	if (driver_check(driver.cuDeviceGet(device, ordinal), err) < 0 ||
	    driver_check(driver.cuDevicePrimaryCtxRetain(&context, *device), err) < 0)
		return -1;
	return driver_check(driver.cuCtxSetCurrent(context), err);
}
