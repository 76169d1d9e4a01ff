/* The tool that packs cubins and PTX into a fatbin. */
#include <nvFatbin.h>

#include "config.h"
#include "daemon/worker/library.h"
#include "daemon/worker/link.h"
#include "daemon/worker/source_text.h"

#define FUNCTIONS(X)        \
	X(nvFatbinCreate)   \
	X(nvFatbinDestroy)  \
	X(nvFatbinAddCubin) \
	X(nvFatbinAddPTX) X(nvFatbinSize) X(nvFatbinGet) X(nvFatbinGetErrorString)

static struct {
#define POINTER(name) typeof(name) *(name);
	FUNCTIONS(POINTER)
#undef POINTER
} api;

static nvFatbinResult add_ptx(nvFatbinHandle fatbin, struct bytes source, const char *arch,
			      const char *flags)
{
	struct text ptx = {};
	struct text log = {};
	nvFatbinResult status =
		ptx_clean(source, &ptx, &log) && !ptx.failed
			? api.nvFatbinAddPTX(fatbin, ptx.data, ptx.size + 1, arch, "", flags)
			: NVFATBIN_ERROR_INTERNAL;

	text_fini(&ptx);
	text_fini(&log);
	return status;
}

/* The attachments are a cubin for each of `targets`, and then perhaps PTX. */
static int pack(const struct job_request *job, struct outcome *outcome, struct error *err)
{
	const json_t *targets = json_object_get(job->params, "targets");
	struct text *out = &outcome->parts[PART_OUTPUT];
	nvFatbinHandle fatbin = nullptr;
	nvFatbinResult status = api.nvFatbinCreate(&fatbin, nullptr, 0);
	size_t size = 0;

	for (size_t i = 0; i < job->message->attachment_count && status == NVFATBIN_SUCCESS; i++) {
		const struct bytes input = blob_bytes(job->message->attachments[i]);

		if (i < json_array_size(targets))
			status = api.nvFatbinAddCubin(
				fatbin, input.data, input.size,
				json_bytes(json_array_get(targets, i)).data + strlen("sm_"), "");
		else
			status = add_ptx(fatbin, input,
					 json_text(job->params, "ptx_target") + strlen("sm_"),
					 json_text(job->params, "ptx_flags"));
	}
	if (status == NVFATBIN_SUCCESS)
		status = api.nvFatbinSize(fatbin, &size);
	if (status == NVFATBIN_SUCCESS && text_extend(out, size))
		status = api.nvFatbinGet(fatbin, out->data);
	api.nvFatbinDestroy(&fatbin);
	outcome->ok = true;
	outcome->keep = KEEP_ALWAYS;
	return status == NVFATBIN_SUCCESS ? 0
					  : FAIL(err, JITD_INVALID, "nvFatbin: %s",
						 api.nvFatbinGetErrorString(status));
}

int pack_main(const char *root)
{
	static const struct library_symbol symbols[] = {
#define SYMBOL(name) { #name, &api.name },
		FUNCTIONS(SYMBOL)
#undef SYMBOL
	};

	return library_serve(&(struct library){ "nvFatbin",
						NVFATBIN_ROOT,
						{ "libnvfatbin.so.13" },
						symbols,
						COUNT(symbols) },
			     root, pack);
}
