/*
 * Where libjitd-preload, which is in every process, meets libjitd-nvrtc, which is opened on the
 * first call. Programs keep NVRTC's own handles, so a function that is not listed here needs no
 * hook.
 */
#pragma once

#include <nvrtc.h>

/* clang-format off */
#define OUTPUT_HOOKS(X, extra, name) \
	X(extra, name##Size, (nvrtcProgram handle, size_t *size), (handle, size)) \
	X(extra, name, (nvrtcProgram handle, char *out), (handle, out))

#define NVRTC_HOOKS(X, extra) \
	X(extra, nvrtcCreateProgram, (nvrtcProgram *handle, const char *source, const char *name, \
		int count, const char *const *headers, const char *const *include_names), \
		(handle, source, name, count, headers, include_names)) \
	X(extra, nvrtcDestroyProgram, (nvrtcProgram *handle), (handle)) \
	X(extra, nvrtcAddNameExpression, (nvrtcProgram handle, const char *expression), \
		(handle, expression)) \
	X(extra, nvrtcSetFlowCallback, (nvrtcProgram handle, int (*callback)(void *, void *), \
		void *payload), (handle, callback, payload)) \
	X(extra, nvrtcCompileProgram, (nvrtcProgram handle, int count, const char *const *flags), \
		(handle, count, flags)) \
	X(extra, nvrtcGetLoweredName, (nvrtcProgram handle, const char *expression, \
		const char **lowered), (handle, expression, lowered)) \
	OUTPUT_HOOKS(X, extra, nvrtcGetProgramLog) \
	OUTPUT_HOOKS(X, extra, nvrtcGetPTX) \
	OUTPUT_HOOKS(X, extra, nvrtcGetCUBIN) \
	OUTPUT_HOOKS(X, extra, nvrtcGetLTOIR) \
	OUTPUT_HOOKS(X, extra, nvrtcGetNVVM) \
	OUTPUT_HOOKS(X, extra, nvrtcGetOptiXIR)
/* clang-format on */

#define UNWRAP(...) __VA_ARGS__

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FUNCTION_TYPE(unused, name, parameters, arguments) \
	typedef nvrtcResult name##_type parameters;
NVRTC_HOOKS(FUNCTION_TYPE, )

/* Each hook gets NVRTC's own function first. */
struct nvrtc_hooks {
#define HOOK(unused, name, parameters, arguments) \
	nvrtcResult (*name)(name##_type * real, UNWRAP parameters);
	NVRTC_HOOKS(HOOK, )
#undef HOOK
};
/* NOLINTEND(bugprone-macro-parentheses) */

extern const struct nvrtc_hooks jitd_nvrtc_hooks;
