#include "daemon/worker/link.h"

#include <nvJitLink.h>
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "daemon/worker/binary.h"
#include "daemon/worker/host.h"
#include "daemon/worker/library.h"
#include "daemon/worker/ptx_log.h"

#define FUNCTIONS(X)                   \
	X(nvJitLinkCreate)             \
	X(nvJitLinkDestroy)            \
	X(nvJitLinkAddData)            \
	X(nvJitLinkComplete)           \
	X(nvJitLinkGetLinkedCubinSize) \
	X(nvJitLinkGetLinkedCubin)     \
	X(nvJitLinkGetLinkedPtxSize)   \
	X(nvJitLinkGetLinkedPtx)       \
	X(nvJitLinkGetErrorLogSize)    \
	X(nvJitLinkGetErrorLog) X(nvJitLinkGetInfoLogSize) X(nvJitLinkGetInfoLog)

static struct {
#define POINTER(name) typeof(name) *(name);
	FUNCTIONS(POINTER)
#undef POINTER
} api;

static void take_text(nvJitLinkHandle link, nvJitLinkResult (*get_size)(nvJitLinkHandle, size_t *),
		      nvJitLinkResult (*get)(nvJitLinkHandle, char *), struct text *out)
{
	const size_t start = out->size;
	size_t size = 0;

	if (get_size(link, &size) == NVJITLINK_SUCCESS && size && text_extend(out, size))
		text_truncate(out, start + (get(link, out->data + start) == NVJITLINK_SUCCESS
						    ? strlen(out->data + start)
						    : 0));
}

static bool take_output(nvJitLinkHandle link, bool as_ptx, struct text *out)
{
	size_t size = 0;

	if (as_ptx) {
		take_text(link, api.nvJitLinkGetLinkedPtxSize, api.nvJitLinkGetLinkedPtx, out);
		return out->size > 0;
	}
	return api.nvJitLinkGetLinkedCubinSize(link, &size) == NVJITLINK_SUCCESS &&
	       text_extend(out, size) &&
	       api.nvJitLinkGetLinkedCubin(link, out->data) == NVJITLINK_SUCCESS;
}

static bool add_inputs(nvJitLinkHandle link, const struct job_request *job, struct arch target,
		       struct text *note)
{
	const json_t *name;
	size_t i;

	json_array_foreach(json_object_get(job->params, "names"), i, name) {
		const struct bytes input = blob_bytes(job->message->attachments[i]);
		const char *fault = binary_link_fault(input, target);
		nvJitLinkResult status =
			fault ? NVJITLINK_SUCCESS
			      : api.nvJitLinkAddData(link, NVJITLINK_INPUT_ANY, input.data,
						     input.size, json_string_value(name));

		if (status == NVJITLINK_ERROR_LTO_NOT_ENABLED)
			fault = "is LTO-IR, which needs option lto";
		else if (status == NVJITLINK_ERROR_UNRECOGNIZED_INPUT)
			fault = "is not a cubin, LTO-IR, a fatbin, an object or a library";
		else if (status != NVJITLINK_SUCCESS)
			fault = "is damaged, or has no code for this target";
		if (fault) {
			text_format(note, "jitd error: linking for %s: %s %s\n",
				    json_text(job->params, "target"), json_string_value(name),
				    fault);
			return false;
		}
	}
	return true;
}

static int link_inputs(const struct job_request *job, struct outcome *outcome, struct error *err)
{
	const bool as_ptx = json_flag(job->params, "ptx");
	nvJitLinkHandle link = nullptr;
	struct arch target = {};
	struct text note = {};
	struct text log = {};
	size_t count;
	const char **flags = job_strings(job, "flags", 3, &count);

	if (!flags)
		return FAIL_NO_MEMORY(err);

	arch_parse(bytes_of(json_text(job->params, "target")), &target);
	flags[count++] = "-no-cache"; /* or it would start the driver */
	flags[count++] = "-verbose";

	nvJitLinkResult status = api.nvJitLinkCreate(&link, (uint32_t)count, flags);

	if (status == NVJITLINK_SUCCESS && add_inputs(link, job, target, &note))
		outcome->ok = (status = api.nvJitLinkComplete(link)) == NVJITLINK_SUCCESS &&
			      take_output(link, as_ptx, &outcome->parts[PART_OUTPUT]);
	take_text(link, api.nvJitLinkGetInfoLogSize, api.nvJitLinkGetInfoLog, &log);
	/* Some errors, such as a symbol that is defined twice, go only to standard error. */
	add_last_words(STDERR_FILENO, &log);
	text_add(&log, log.size && log.data[log.size - 1] != '\n' ? "\n" : "");
	take_text(link, api.nvJitLinkGetErrorLogSize, api.nvJitLinkGetErrorLog, &log);
	ptx_log_take(text_bytes(&log), outcome);
	ptx_log_take(text_bytes(&note), outcome);
	if (outcome->ok && !as_ptx)
		ptx_log_write_kernels(outcome, target);
	/* It reports a lack of memory like any other failure, so none is remembered. */
	outcome->keep = outcome->ok ? KEEP_ALWAYS : KEEP_NEVER;
	outcome->retire = !outcome->ok;
	api.nvJitLinkDestroy(&link);
	free(flags);
	text_fini(&note);
	text_fini(&log);
	return outcome->ok || outcome->parts[PART_LOG].size
		       ? 0
		       : FAIL(err, JITD_CRASHED, "nvJitLink failed with status %d, and no log",
			      status);
}

int link_main(const char *root)
{
	static const struct library_symbol symbols[] = {
#define SYMBOL(name) { #name, &api.name },
		FUNCTIONS(SYMBOL)
#undef SYMBOL
	};

	return library_serve(&(struct library){ "nvJitLink",
						NVJITLINK_ROOT,
						{ "libnvJitLink.so.13" },
						symbols,
						COUNT(symbols) },
			     root, link_inputs);
}
