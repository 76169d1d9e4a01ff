/*
 * The driver's loading calls, with their JIT done by jitd. Change the name of the call, and link
 * libjitd. These are safe on any thread.
 *
 * PTX, and a fatbin whose PTX the driver would compile, go through the daemon, and the cubin is
 * then loaded into the caller's context. The output options are filled as on the driver's first
 * compile, also on a hit. Everything else is passed to the driver as it is: a cubin, a request that
 * the daemon cannot serve, and PTX with errors. So each failure has the driver's own code and log.
 */
#ifndef JITD_CUDA_H
#define JITD_CUDA_H

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Compiles for the current context's GPU, unless CU_JIT_TARGET names another. */
CUresult jitd_cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int option_count,
				 CUjit_option *options, void **option_values);

/* A library is for all GPUs, so it goes through the daemon only if they have one architecture. */
CUresult jitd_cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
				void **option_values, unsigned int option_count,
				CUlibraryOption *library_options, void **library_option_values,
				unsigned int library_option_count);

#ifdef __cplusplus
}
#endif

#endif
