#include "daemon/worker/translate.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/worker/toolkit.h"

typedef nvrtcResult size_getter(nvrtcProgram, size_t *);
typedef nvrtcResult data_getter(nvrtcProgram, char *);

static nvrtcResult take(nvrtcProgram handle, size_getter *get_size, data_getter *get, bool is_text,
			struct text *out)
{
	size_t size = 0;
	nvrtcResult status = get_size(handle, &size);

	if (status == NVRTC_SUCCESS && size)
		status = text_extend(out, size) ? get(handle, out->data + out->size - size)
						: NVRTC_ERROR_OUT_OF_MEMORY;
	if (is_text)
		text_truncate(out, strlen(text_string(out)));
	return status;
}

static nvrtcResult take_output(nvrtcProgram handle, enum jitd_emit emit, struct text *out)
{
	if (emit == JITD_EMIT_LTOIR)
		return take(handle, toolkit.nvrtcGetLTOIRSize, toolkit.nvrtcGetLTOIR, false, out);
	if (emit == JITD_EMIT_OPTIXIR)
		return take(handle, toolkit.nvrtcGetOptiXIRSize, toolkit.nvrtcGetOptiXIR, false,
			    out);
	return take(handle, toolkit.nvrtcGetPTXSize, toolkit.nvrtcGetPTX, true, out);
}

/* The PTX comes first, and keeps its NUL. */
static nvrtcResult take_all_outputs(nvrtcProgram handle, struct translation *out)
{
	const struct {
		const char *name;
		size_getter *get_size;
		data_getter *get;
	} kinds[] = { { "ptx", toolkit.nvrtcGetPTXSize, toolkit.nvrtcGetPTX },
		      { "cubin", toolkit.nvrtcGetCUBINSize, toolkit.nvrtcGetCUBIN },
		      { "ltoir", toolkit.nvrtcGetLTOIRSize, toolkit.nvrtcGetLTOIR },
		      { "optixir", toolkit.nvrtcGetOptiXIRSize, toolkit.nvrtcGetOptiXIR } };
	nvrtcResult status = NVRTC_SUCCESS;

	for (size_t i = 0; i < COUNT(kinds) && status == NVRTC_SUCCESS; i++) {
		const size_t before = out->output.size;

		status = take(handle, kinds[i].get_size, kinds[i].get, false, &out->output);
		text_add_number_member(&out->index, kinds[i].name, out->output.size - before);
	}
	return status;
}

static nvrtcResult create(const struct program *program, nvrtcProgram *handle)
{
	const size_t count = json_object_size(program->headers) + program->hidden_count;
	const char *source =
		program->hidden_count ? program->hidden_source.data : program->source.data;
	struct bytes hidden = text_bytes(&program->hidden_headers);
	const char **strings = calloc(2 * count + 1, sizeof(char *));
	const char *name;
	json_t *value;
	size_t i = 0;

	if (!strings)
		return NVRTC_ERROR_OUT_OF_MEMORY;
	json_object_foreach((json_t *)program->headers, name, value) {
		const struct bytes text = program_attachment(program, value);

		strings[i] = (program->is_exact ? text : bytes_without_bom(text)).data;
		strings[count + i++] = name;
	}
	for (struct bytes own_name, text; i < count && bytes_split(&hidden, '\0', &own_name) &&
					  bytes_split(&hidden, '\0', &text);) {
		strings[i] = text.data;
		strings[count + i++] = own_name.data;
	}

	nvrtcResult status = toolkit.nvrtcCreateProgram(handle, source, program->name, (int)count,
							strings, strings + count);

	free(strings);
	json_array_foreach(program->expressions, i, value)
		if (status == NVRTC_SUCCESS)
			status = toolkit.nvrtcAddNameExpression(*handle, json_string_value(value));
	return status;
}

static nvrtcResult compile(const struct program *program, nvrtcProgram handle)
{
	struct path own[3];
	size_t count;
	const char **flags = job_strings(program->job, "flags", 5, &count);

	if (!flags)
		return NVRTC_ERROR_OUT_OF_MEMORY;
	path_format(&own[0], "--include-path=%s", toolkit.headers.text);
	path_format(&own[1], "--include-path=%scccl", toolkit.headers.text);
	if (!program->is_exact) {
		flags[count++] = own[0].text;
		flags[count++] = own[1].text;
	}
	/* Without this NVRTC starts the driver. */
	if (toolkit.has_cache)
		flags[count++] = "--no-cache";
	if (program->warm_path) {
		path_format(&own[2], "--%s-pch=%s", program->makes_warm_headers ? "create" : "use",
			    program->warm_path);
		flags[count++] = own[2].text;
		flags[count++] = "--pch-messages=false";
	}

	nvrtcResult status = toolkit.nvrtcCompileProgram(handle, (int)count, flags);

	free(flags);
	return status;
}

static nvrtcResult take_names(const struct program *program, nvrtcProgram handle, struct text *out)
{
	const json_t *expression;
	size_t i;

	json_array_foreach(program->expressions, i, expression) {
		const char *lowered;
		nvrtcResult status = toolkit.nvrtcGetLoweredName(
			handle, json_string_value(expression), &lowered);

		if (status != NVRTC_SUCCESS)
			return status;
		text_add_string_member(out, json_string_value(expression), lowered);
	}
	return NVRTC_SUCCESS;
}

/* NVRTC reports a lack of memory as an ordinary error, sometimes with no log at all. */
static int judge_failure(nvrtcResult status, const struct text *log, struct error *err)
{
	if (status == NVRTC_ERROR_OUT_OF_MEMORY ||
	    (status == NVRTC_ERROR_COMPILATION && !log->size) ||
	    bytes_find(text_bytes(log), "error: out of memory") ||
	    bytes_find(text_bytes(log), "ERROR: out of memory"))
		return FAIL(err, JITD_LIMIT, "NVRTC ran out of memory%s%s", log->size ? ": " : "",
			    text_string(log));
	if (status == NVRTC_ERROR_COMPILATION)
		return 0;
	return FAIL(err, status == NVRTC_ERROR_INTERNAL_ERROR ? JITD_CRASHED : JITD_INVALID,
		    "%s: %s", toolkit.nvrtcGetErrorString(status), text_string(log));
}

int nvrtc_translate(const struct program *program, struct translation *out, struct error *err)
{
	nvrtcProgram handle = nullptr;
	nvrtcResult status = create(program, &handle);
	nvrtcResult taken = NVRTC_SUCCESS;

	if (status == NVRTC_SUCCESS) {
		status = compile(program, handle);
		take(handle, toolkit.nvrtcGetProgramLogSize, toolkit.nvrtcGetProgramLog,
		     !program->is_exact, &out->log);
		/* The assembler's part of a log ends with a NUL of its own. */
		if (program->is_exact && out->log.size)
			text_truncate(&out->log, out->log.size - 1);
	}
	if (program->is_exact && (status == NVRTC_SUCCESS || status == NVRTC_ERROR_COMPILATION))
		taken = take_all_outputs(handle, out);
	else if (status == NVRTC_SUCCESS)
		taken = take_output(handle, program->emit, &out->output);
	status = taken == NVRTC_SUCCESS ? status : taken;
	if (status == NVRTC_SUCCESS)
		status = take_names(program, handle, &out->lowered_names);
	out->ok = status == NVRTC_SUCCESS &&
		  (!program->makes_warm_headers ||
		   toolkit.nvrtcGetPCHCreateStatus(handle) == NVRTC_SUCCESS);
	if (handle)
		toolkit.nvrtcDestroyProgram(&handle);
	if (out->log.failed || out->lowered_names.failed || out->index.failed)
		return FAIL_NO_MEMORY(err);
	return status == NVRTC_SUCCESS ? 0 : judge_failure(status, &out->log, err);
}

void translation_fini(struct translation *translation)
{
	text_fini(&translation->output);
	text_fini(&translation->log);
	text_fini(&translation->lowered_names);
	text_fini(&translation->index);
	translation->ok = false;
}
