#include "tests/support/plain.h"

#include <nvrtc.h>

static void take(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
		 nvrtcResult (*get)(nvrtcProgram, char *), struct text *out)
{
	size_t size = 0;

	if (!out->size && get_size(program, &size) == NVRTC_SUCCESS && size > 1 &&
	    text_extend(out, size))
		get(program, out->data);
}

bool plain_nvrtc(const char *name, const char *source, const char *const *flags,
		 struct text *output, struct text *log)
{
	const char *all[64] = { "--no-cache" };
	nvrtcProgram program;
	const char *symbol;
	int count = 1;

	nvrtcCreateProgram(&program, source, name, 0, nullptr, nullptr);
	for (const char *const *flag = flags; *flag && count < 60; flag++)
		if (**flag == '+')
			nvrtcAddNameExpression(program, *flag + 1);
		else
			all[count++] = *flag;
	all[count++] = "-I" NVRTC_HEADERS;
	all[count++] = "-I" NVRTC_HEADERS "/cccl";

	bool ok = nvrtcCompileProgram(program, count, all) == NVRTC_SUCCESS;

	take(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog, log);
	text_truncate(log, strlen(text_string(log)));
	take(program, nvrtcGetCUBINSize, nvrtcGetCUBIN, output);
	take(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR, output);
	take(program, nvrtcGetOptiXIRSize, nvrtcGetOptiXIR, output);
	if (!output->size) {
		take(program, nvrtcGetPTXSize, nvrtcGetPTX, output);
		text_truncate(output, strlen(text_string(output)));
	}
	for (const char *const *flag = flags; ok && *flag; flag++)
		if (**flag == '+' &&
		    nvrtcGetLoweredName(program, *flag + 1, &symbol) == NVRTC_SUCCESS)
			text_format(log, "%s\n", symbol);
	nvrtcDestroyProgram(&program);
	return ok;
}
