#include "daemon/worker/ptx.h"

#include <nvPTXCompiler.h>
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "daemon/worker/binary.h"
#include "daemon/worker/host.h"
#include "daemon/worker/ptx_log.h"
#include "daemon/worker/source_text.h"

typedef nvPTXCompileResult size_getter(nvPTXCompilerHandle, size_t *);
typedef nvPTXCompileResult log_getter(nvPTXCompilerHandle, char *);

static void take_log(nvPTXCompilerHandle compiler, size_getter *get_size, log_getter *get,
		     struct outcome *outcome)
{
	struct text log = {};
	size_t size = 0;

	if (get_size(compiler, &size) == NVPTXCOMPILE_SUCCESS && size && text_extend(&log, size) &&
	    get(compiler, log.data) == NVPTXCOMPILE_SUCCESS)
		ptx_log_take(bytes_of(log.data), outcome);
	outcome->parts[PART_LOG].failed |= log.failed;
	text_fini(&log);
}

static nvPTXCompileResult take_cubin(nvPTXCompilerHandle compiler, struct text *cubin)
{
	size_t size = 0;
	nvPTXCompileResult status = nvPTXCompilerGetCompiledProgramSize(compiler, &size);

	if (status != NVPTXCOMPILE_SUCCESS)
		return status;
	return text_extend(cubin, size) ? nvPTXCompilerGetCompiledProgram(compiler, cubin->data)
					: NVPTXCOMPILE_ERROR_OUT_OF_MEMORY;
}

/* The assembler's own words for this name neither target. */
static void explain_target(struct bytes ptx, struct arch target, struct text *note)
{
	const struct arch own = ptx_target(ptx);
	const struct arch_name own_name = arch_name(own);
	const struct arch_name name = arch_name(target);

	if (own.number > target.number ||
	    (own.suffix == 'a' && strcmp(own_name.text, name.text) != 0))
		text_format(note, "jitd note: PTX with .target %s cannot be compiled for %s\n",
			    own_name.text, name.text);
}

/* Sorts a failure into the input's fault, which is remembered, and the machine's, which is not. */
static int judge_failure(nvPTXCompileResult status, const struct outcome *outcome,
			 struct error *err)
{
	struct text said = {};

	add_last_words(STDERR_FILENO, &said);
	text_add_bytes(&said, text_bytes(&outcome->parts[PART_LOG]));

	int result = 0;

	if (status == NVPTXCOMPILE_ERROR_OUT_OF_MEMORY ||
	    bytes_find(text_bytes(&said), "Memory allocation failure"))
		result = FAIL(err, JITD_LIMIT, "the PTX compiler ran out of memory");
	else if (status == NVPTXCOMPILE_ERROR_INTERNAL || !outcome->parts[PART_LOG].size)
		result = FAIL(err, JITD_CRASHED,
			      "the PTX compiler failed internally (status %d): %s", status,
			      text_string(&said));
	text_fini(&said);
	return result;
}

static int compile(const struct job_request *job, struct bytes ptx, struct arch target,
		   struct outcome *outcome, struct error *err)
{
	nvPTXCompilerHandle compiler = nullptr;
	size_t count;
	const char **flags = job_strings(job, "flags", 0, &count);

	if (!flags || nvPTXCompilerCreate(&compiler, ptx.size, ptx.data) != NVPTXCOMPILE_SUCCESS) {
		free(flags);
		return FAIL_NO_MEMORY(err);
	}

	nvPTXCompileResult status = nvPTXCompilerCompile(compiler, (int)count, flags);

	take_log(compiler, nvPTXCompilerGetInfoLogSize, nvPTXCompilerGetInfoLog, outcome);
	take_log(compiler, nvPTXCompilerGetErrorLogSize, nvPTXCompilerGetErrorLog, outcome);
	if (status == NVPTXCOMPILE_SUCCESS)
		status = take_cubin(compiler, &outcome->parts[PART_OUTPUT]);
	nvPTXCompilerDestroy(&compiler);
	free(flags);
	if (status != NVPTXCOMPILE_SUCCESS)
		return judge_failure(status, outcome, err);
	outcome->ok = true;
	ptx_log_write_kernels(outcome, target);
	return 0;
}

/* Takes from a fatbin what the driver would. True if that is PTX; a cubin goes into the outcome. */
static bool unpack_fatbin(const struct job_request *job, struct bytes fatbin, struct arch target,
			  struct text *ptx, struct outcome *outcome, struct text *note)
{
	struct fatbin_entry entry;
	struct bytes entries;
	bool whole = fatbin_open(fatbin, &entries);

	if (whole &&
	    !fatbin_choose(entries, target, json_flag(job->params, "prefer_cubin"), &entry))
		text_format(note, "jitd error: the fatbin has no code for %s\n",
			    json_text(job->params, "target"));
	else if (!whole ||
		 !binary_unpack(&entry,
				entry.kind == FATBIN_PTX ? ptx : &outcome->parts[PART_OUTPUT]))
		text_add(note, "jitd error: the fatbin is truncated or damaged\n");
	else
		outcome->ok = entry.kind == FATBIN_CUBIN;
	return !note->size && !outcome->ok;
}

static int assemble(const struct job_request *job, struct outcome *outcome, struct error *err)
{
	const struct bytes source = blob_bytes(job->message->attachments[0]);
	struct text unpacked = {};
	struct text note = {};
	struct text ptx = {};
	struct arch target = {};
	int result = 0;

	arch_parse(bytes_of(json_text(job->params, "target")), &target);
	if ((!is_fatbin(source) || unpack_fatbin(job, source, target, &unpacked, outcome, &note)) &&
	    ptx_clean(is_fatbin(source) ? text_bytes(&unpacked) : source, &ptx, &note))
		result = ptx.failed ? FAIL_NO_MEMORY(err)
				    : compile(job, text_bytes(&ptx), target, outcome, err);
	if (!outcome->ok) {
		explain_target(text_bytes(&ptx), target, &note);
		ptx_log_take(text_bytes(&note), outcome);
	}
	outcome->keep = outcome->ok ? KEEP_ALWAYS : KEEP_MINUTE;
	text_fini(&unpacked);
	text_fini(&note);
	text_fini(&ptx);
	return result;
}

static void write_newest_ptx(struct text *about)
{
	int versions[256][2];
	int count = 0;

	if (nvPTXCompilerGetNumSupportedVersions(&count) == NVPTXCOMPILE_SUCCESS && count > 0 &&
	    count <= (int)COUNT(versions) &&
	    nvPTXCompilerGetSupportedVersions(versions) == NVPTXCOMPILE_SUCCESS)
		text_format(about, ",\"ptx_version\":\"%d.%d\"", versions[count - 1][0],
			    versions[count - 1][1]);
}

int ptx_main(void)
{
	struct text about = {};
	unsigned major = 0;
	unsigned minor = 0;

	nvPTXCompilerGetVersion(&major, &minor);
	text_format(&about, "\"version\":\"%u.%u\"", major, minor);
	write_newest_ptx(&about);
	/* The library is linked in, so these were read from the toolkit when jitd was built. */
	text_add(&about, ",\"identity\":\"" PTX_COMPILER_SHA256 "\",\"targets\":[\"");
	text_add_replacing(&about, bytes_of(PTX_COMPILER_TARGETS), " ", "\",\"");
	text_add(&about, "\"]");

	host_shed_pages();

	int status = parent_serve(&about, assemble);

	text_fini(&about);
	return status;
}
