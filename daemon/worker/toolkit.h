/* Finds NVRTC and its headers, and opens it. */
#pragma once

#include <nvrtc.h>

#include "protocol/places.h"
#include "protocol/text.h"

#define NVRTC_FUNCTIONS(X)        \
	X(nvrtcVersion)           \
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
	X(nvrtcGetCUBINSize)      \
	X(nvrtcGetCUBIN)

/* Releases before 12.8 lack these. */
#define NVRTC_PCH_FUNCTIONS(X) X(nvrtcSetPCHHeapSize) X(nvrtcGetPCHCreateStatus)

struct toolkit {
#define POINTER(name) typeof(name) *(name);
	NVRTC_FUNCTIONS(POINTER)
	NVRTC_PCH_FUNCTIONS(POINTER)
#undef POINTER
	/* Ends in "/./": a true path, and yet not one that a client's own -I would have. */
	struct path headers;
	bool has_cache;           /* of its own, which needs the driver */
	bool adds_working_folder; /* to relative paths, as releases after 13.0 do */
};

extern struct toolkit toolkit;

/* `root` may be empty. Appends the members of the tool's greeting. */
int toolkit_open(const char *root, struct text *about, struct error *err);

int toolkit_open_nvrtc(const char *library, const char *builtins, struct text *about,
		       struct error *err);
/* Finds out what this release can do, and adds that to the greeting. Must come before any fork. */
void toolkit_probe(struct text *about);
