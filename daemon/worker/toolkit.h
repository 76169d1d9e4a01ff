/* Finds NVRTC and its headers, and opens it. */
#pragma once

#include <nvrtc.h>

#include "protocol/places.h"
#include "protocol/text.h"

#define NVRTC_FUNCTIONS(X)        \
	X(nvrtcGetErrorString)    \
	X(nvrtcCreateProgram)     \
	X(nvrtcDestroyProgram)    \
	X(nvrtcAddNameExpression) \
	X(nvrtcCompileProgram)    \
	X(nvrtcGetLoweredName)    \
	X(nvrtcGetProgramLogSize) \
	X(nvrtcGetProgramLog)     \
	X(nvrtcGetPTXSize)        \
	X(nvrtcGetPTX)            \
	X(nvrtcGetLTOIRSize)      \
	X(nvrtcGetLTOIR)          \
	X(nvrtcGetOptiXIRSize)    \
	X(nvrtcGetOptiXIR)        \
	X(nvrtcSetPCHHeapSize)    \
	X(nvrtcGetPCHCreateStatus)

struct toolkit {
#define POINTER(name) __typeof__(name) *(name);
	NVRTC_FUNCTIONS(POINTER)
#undef POINTER
	/* Ends in "/./": a true path, and yet not one that a client's own -I would have. */
	struct path headers;
};

extern struct toolkit toolkit;

/* `root` may be empty. Appends the members of the tool's greeting. */
int toolkit_open(const char *root, struct text *about, struct error *err);

/* Warm headers hold addresses, so siblings can share them only if this came before any fork. */
bool toolkit_reserve_warm_heap(void);
