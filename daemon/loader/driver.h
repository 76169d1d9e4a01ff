/* The CUDA driver, opened at run time so that jitd runs where there is none. */
#pragma once

#include <cuda.h>

#include "protocol/error.h"

/* cuda.h renames some of these to their current versions, and the lookup follows it. */
#define DRIVER_FUNCTIONS(X)                            \
	X(cuInit)                                      \
	X(cuDriverGetVersion)                          \
	X(cuGetErrorName)                              \
	X(cuGetErrorString)                            \
	X(cuDeviceGet)                                 \
	X(cuDeviceGetCount)                            \
	X(cuDeviceGetName)                             \
	X(cuDeviceGetAttribute)                        \
	X(cuDeviceGetPCIBusId)                         \
	X(cuDevicePrimaryCtxRetain)                    \
	X(cuCtxSetCurrent)                             \
	X(cuCtxSynchronize)                            \
	X(cuModuleLoadDataEx)                          \
	X(cuModuleUnload)                              \
	X(cuModuleGetFunction)                         \
	X(cuModuleGetFunctionCount)                    \
	X(cuModuleEnumerateFunctions)                  \
	X(cuFuncLoad)                                  \
	X(cuFuncGetName)                               \
	X(cuFuncGetAttribute)                          \
	X(cuOccupancyMaxPotentialBlockSize)            \
	X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
	X(cuLaunchKernel)                              \
	X(cuMemAlloc)                                  \
	X(cuMemFree)                                   \
	X(cuMemcpyHtoD)                                \
	X(cuMemcpyDtoH)

struct driver {
#define POINTER(name) typeof(name) *(name);
	DRIVER_FUNCTIONS(POINTER)
#undef POINTER
};

extern struct driver driver;

/* Opens and starts the driver, once. */
int driver_open(struct error *err);

/* 0 for CUDA_SUCCESS. Otherwise says in plain words what went wrong. */
int driver_check(CUresult result, struct error *err);

/* Makes the device's context current, creating it on first use. */
int driver_use(int ordinal, CUdevice *device, struct error *err);
