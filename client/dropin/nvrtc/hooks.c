/* NVRTC's calls on a program. Whatever the daemon did not serve goes to NVRTC's own function. */
#include <pthread.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "client/dropin/nvrtc/program.h"

struct record {
	nvrtcProgram handle;
	struct program program;
	UT_hash_handle hh;
};

/* The lock guards only the table: as in NVRTC, a program belongs to one thread at a time. */
static struct record *records;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
	pthread_mutex_lock(&table_lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&table_lock);
}

[[gnu::constructor]] static void prepare_for_fork(void)
{
	pthread_atfork(lock, unlock, unlock);
}

static struct program *find(nvrtcProgram handle)
{
	struct record *record;

	lock();
	HASH_FIND_PTR(records, &handle, record);
	unlock();
	return record ? &record->program : nullptr;
}

static struct program *find_served(nvrtcProgram handle)
{
	struct program *program = find(handle);

	return program && program->is_served ? program : nullptr;
}

static void forget_result(struct program *program)
{
	jitd_result_free(program->result);
	text_fini(&program->log);
	program->result = nullptr;
	program->is_served = false;
}

static void record_free(struct record *record)
{
	if (!record)
		return;
	forget_result(&record->program);
	text_fini(&record->program.source);
	text_fini(&record->program.name);
	text_fini(&record->program.headers);
	text_fini(&record->program.header_names);
	text_fini(&record->program.expressions);
	free(record);
}

static void forget(nvrtcProgram handle)
{
	struct record *record;

	lock();
	HASH_FIND_PTR(records, &handle, record);
	if (record)
		HASH_DEL(records, record);
	unlock();
	record_free(record);
}

static nvrtcResult create(nvrtcCreateProgram_type *real, nvrtcProgram *handle, const char *source,
			  const char *name, int count, const char *const *headers,
			  const char *const *names)
{
	const nvrtcResult status = real(handle, source, name, count, headers, names);
	struct record *record = status == NVRTC_SUCCESS ? calloc(1, sizeof(*record)) : nullptr;

	if (!record)
		return status;
	forget(*handle);
	record->handle = *handle;
	text_add(&record->program.source, source);
	text_add(&record->program.name, name ? name : "");
	for (int i = 0; i < count; i++, record->program.header_count++) {
		text_add_word(&record->program.headers, bytes_of(headers[i]));
		text_add_word(&record->program.header_names, bytes_of(names[i]));
	}
	lock();
	HASH_ADD_PTR(records, handle, record);
	unlock();
	if (!record->hh.tbl)
		record_free(record);
	return status;
}

static nvrtcResult destroy(nvrtcDestroyProgram_type *real, nvrtcProgram *handle)
{
	if (handle)
		forget(*handle);
	return real(handle);
}

static nvrtcResult add_expression(nvrtcAddNameExpression_type *real, nvrtcProgram handle,
				  const char *expression)
{
	struct program *program = find(handle);

	if (program && program->is_served && expression)
		return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;

	const nvrtcResult status = real(handle, expression);

	if (program && expression && status == NVRTC_SUCCESS)
		text_add_word(&program->expressions, bytes_of(expression));
	return status;
}

static nvrtcResult set_callback(nvrtcSetFlowCallback_type *real, nvrtcProgram handle,
				int (*callback)(void *, void *), void *payload)
{
	const nvrtcResult status = real(handle, callback, payload);
	struct program *program = find(handle);

	if (program && status == NVRTC_SUCCESS) {
		program->callback = callback;
		program->payload = payload;
	}
	return status;
}

/* A served --create-pch wrote no file, so NVRTC must not be told to use it. */
static nvrtcResult compile_really(nvrtcCompileProgram_type *real, nvrtcProgram handle, int count,
				  const char *const *flags)
{
	const char **kept = count > 0 && flags ? calloc((size_t)count, sizeof(*kept)) : nullptr;
	int kept_count = 0;

	for (int i = 0; kept && i < count; i++) {
		const char *flag = flags[i] ? flags[i] + strspn(flags[i], "-") : "";

		if (!bytes_start_with(bytes_of(flag), "use-pch=") ||
		    access(flag + strlen("use-pch="), F_OK) == 0)
			kept[kept_count++] = flags[i];
	}

	const nvrtcResult status =
		kept ? real(handle, kept_count, kept) : real(handle, count, flags);

	free(kept);
	return status;
}

static nvrtcResult compile(nvrtcCompileProgram_type *real, nvrtcProgram handle, int count,
			   const char *const *flags)
{
	struct program *program = find(handle);
	struct obstacle obstacle;

	if (!program)
		return real(handle, count, flags);
	forget_result(program);
	program->result = program_compile(program, real, count, flags, &obstacle);
	/* A callback that has said to stop must keep saying so, and NVRTC then has the words for
	 * it. */
	if (!program->result && (obstacle.error.status == JITD_CANCELLED || !dropin_is_strict()))
		return compile_really(real, handle, count, flags);
	program->is_served = true;
	if (!program->result) {
		text_format(&program->log, "jitd error: %s (JITD_STRICT is set)\n",
			    obstacle.error.message);
		return obstacle.reason == BYPASS_FLAG ? NVRTC_ERROR_INVALID_OPTION
						      : NVRTC_ERROR_INTERNAL_ERROR;
	}
	text_add_bytes(&program->log, result_attachment(program->result, 1));
	return jitd_result_status(program->result) == JITD_OK ? NVRTC_SUCCESS
							      : NVRTC_ERROR_COMPILATION;
}

static nvrtcResult get_lowered(nvrtcGetLoweredName_type *real, nvrtcProgram handle,
			       const char *expression, const char **lowered)
{
	const struct program *program = find_served(handle);

	/* After a failure, it is as before any compile. */
	if (!program || jitd_result_status(program->result) != JITD_OK || !expression || !lowered)
		return real(handle, expression, lowered);

	const char *found = jitd_result_lowered_name(program->result, expression);

	if (!found)
		return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
	*lowered = found;
	return NVRTC_SUCCESS;
}

/* `data` is null if NVRTC's own function has to answer. */
static struct bytes output_of(nvrtcProgram handle, const char *name)
{
	const struct program *program = find_served(handle);

	if (!program)
		return (struct bytes){};
	return strcmp(name, "log") == 0
		       ? (struct bytes){ text_string(&program->log), program->log.size + 1 }
		       : result_named_output(program->result, name);
}

#define GETTERS(kind)                                                                         \
	static nvrtcResult get_##kind##_size(nvrtcGetPTXSize_type *real, nvrtcProgram handle, \
					     size_t *size)                                    \
	{                                                                                     \
		const struct bytes output = output_of(handle, #kind);                         \
                                                                                              \
		if (!output.data || !size)                                                    \
			return real(handle, size);                                            \
		*size = output.size;                                                          \
		return NVRTC_SUCCESS;                                                         \
	}                                                                                     \
	static nvrtcResult get_##kind(nvrtcGetPTX_type *real, nvrtcProgram handle, char *out) \
	{                                                                                     \
		const struct bytes output = output_of(handle, #kind);                         \
                                                                                              \
		if (!output.data || !out)                                                     \
			return real(handle, out);                                             \
		memcpy(out, output.data, output.size);                                        \
		return NVRTC_SUCCESS;                                                         \
	}
GETTERS(log)
GETTERS(ptx)
GETTERS(cubin)
GETTERS(ltoir)
GETTERS(optixir)

const struct nvrtc_hooks jitd_nvrtc_hooks = {
	.nvrtcCreateProgram = create,
	.nvrtcDestroyProgram = destroy,
	.nvrtcAddNameExpression = add_expression,
	.nvrtcSetFlowCallback = set_callback,
	.nvrtcCompileProgram = compile,
	.nvrtcGetLoweredName = get_lowered,
	.nvrtcGetProgramLogSize = get_log_size,
	.nvrtcGetProgramLog = get_log,
	.nvrtcGetPTXSize = get_ptx_size,
	.nvrtcGetPTX = get_ptx,
	.nvrtcGetCUBINSize = get_cubin_size,
	.nvrtcGetCUBIN = get_cubin,
	.nvrtcGetLTOIRSize = get_ltoir_size,
	.nvrtcGetLTOIR = get_ltoir,
	.nvrtcGetNVVMSize = get_ltoir_size,
	.nvrtcGetNVVM = get_ltoir,
	.nvrtcGetOptiXIRSize = get_optixir_size,
	.nvrtcGetOptiXIR = get_optixir,
};
