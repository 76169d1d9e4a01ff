/* Turns a call of nvrtcCompileProgram() into a request. */
#include <stdio.h>

#include <unistd.h>

#include "client/dropin/nvrtc/program.h"
#include "client/lib/client.h"
#include "protocol/io.h"
#include "protocol/places.h"

/* A daemon that hung is left alone for a while, or each compile would wait for it. */
constexpr int PAUSE_US = 60 * 1000000;

static _Atomic uint64_t paused_until;

static struct jitd_client *shared_client(void)
{
	static _Atomic(struct jitd_client *) shared;
	struct jitd_client *made = shared ? nullptr : jitd_client_new(nullptr);

	if (made &&
	    !atomic_compare_exchange_strong(&shared, &(struct jitd_client *){ nullptr }, made))
		jitd_client_free(made);
	return shared;
}

/* NVRTC reads these, and the daemon's workers do not have them. */
static int check_environment(struct obstacle *obstacle)
{
	static const char *const names[] = {
		"NVRTC_APPEND_FLAGS", "NVRTC_PREPEND_FLAGS", "NVRTCWIZ",
		"NV_NVVM_VERSION",    "NVVM_IR_VER_CHK",     "LLVM_OVERRIDE_PRODUCER",
		"EDG_BASE",           "EDG_MODULES_PATH",    "DUMP_KNOBS_TO_FILE",
		"CAN_FINALIZE_DEBUG", "FINALIZER_CUBIE",     "FINALIZER_USE_LEGACY_ELF_BUILDER",
	};

	for (size_t i = 0; i < COUNT(names); i++)
		if (environment(names[i]))
			return OBSTRUCT(obstacle, BYPASS_ENVIRONMENT, "%s is set", names[i]);
	return 0;
}

static int write_flags(int count, const char *const *flags, struct text *out,
		       struct obstacle *obstacle)
{
	if (count < 0 || (count && !flags))
		return OBSTRUCT(obstacle, BYPASS_FLAG, "the options are missing");
	text_add(out, ",\"flags\":[");
	for (int i = 0; i < count; i++) {
		if (!flags[i] || !is_utf8(bytes_of(flags[i])))
			return OBSTRUCT(obstacle, BYPASS_FLAG, "option %d is not UTF-8 text", i);
		text_add_comma(out);
		text_add_json(out, bytes_of(flags[i]));
	}
	text_add(out, "]");
	return 0;
}

struct call {
	struct jitd_request request;
	struct text libraries, members;
};

static int list_headers(const struct program *program, struct call *call, struct obstacle *obstacle)
{
	struct jitd_header *headers = calloc(program->header_count + 1, sizeof(*headers));
	struct bytes sources = text_bytes(&program->headers);
	struct bytes names = text_bytes(&program->header_names);
	json_t *seen = json_object();

	call->request.headers = headers;
	for (struct bytes name, source;
	     headers && bytes_split(&names, '\0', &name) && bytes_split(&sources, '\0', &source);) {
		headers[call->request.header_count++] =
			(struct jitd_header){ name.data, source.data, source.size };
		json_object_set_new(seen, name.data, json_null());
	}

	const bool are_distinct = json_object_size(seen) == program->header_count;

	json_decref(seen);
	return are_distinct ? 0
			    : OBSTRUCT(obstacle, BYPASS_FLAG,
				       "the headers' names repeat, or are not UTF-8");
}

static int list_expressions(const struct program *program, struct call *call,
			    struct obstacle *obstacle)
{
	struct bytes rest = text_bytes(&program->expressions);

	if (!is_utf8(rest))
		return OBSTRUCT(obstacle, BYPASS_FLAG, "a name expression is not UTF-8");
	text_add(&call->members, ",\"name_expressions\":[");
	for (struct bytes each; bytes_split(&rest, '\0', &each);) {
		text_add_comma(&call->members);
		text_add_json(&call->members, each);
	}
	text_add(&call->members, "]");
	return 0;
}

static int prepare(const struct program *program, const void *real, int count,
		   const char *const *flags, struct call *call, struct obstacle *obstacle)
{
	call->request = (struct jitd_request){ .size = sizeof(call->request),
					       .source = text_string(&program->source),
					       .name = text_string(&program->name),
					       .language = JITD_CUDA };
	if (clock_us() < paused_until)
		return OBSTRUCT(obstacle, BYPASS_FAULT, "the daemon has stopped answering");
	if (check_environment(obstacle) < 0 ||
	    library_describe(real, &call->libraries, obstacle) < 0)
		return -1;
	text_add_bytes(&call->members, text_bytes(&call->libraries));
	if (write_flags(count, flags, &call->members, obstacle) < 0 ||
	    list_headers(program, call, obstacle) < 0 ||
	    list_expressions(program, call, obstacle) < 0)
		return -1;
	if (call->members.failed || call->libraries.failed || program->source.failed ||
	    program->name.failed || program->expressions.failed)
		return OBSTRUCT(obstacle, BYPASS_FAULT, "out of memory");
	return 0;
}

static bool is_cancelled(void *context)
{
	const struct program *program = context;

	return program->callback && program->callback(program->payload, nullptr) == 1;
}

static struct jitd_result *ask(struct session *session, const struct program *program,
			       const struct call *call, struct obstacle *obstacle)
{
	const struct call_spec spec = { "nvrtc", &call->request, .members = call->members.data };
	const struct call_spec add = { "add_nvrtc", .members = call->libraries.data };
	struct jitd_result *result =
		dropin_call(session, &spec, is_cancelled, (void *)program, obstacle);

	if (!result && obstacle->reason == BYPASS_COMPILER &&
	    (result = dropin_call(session, &add, nullptr, nullptr, &(struct obstacle){}))) {
		jitd_result_free(result);
		result = dropin_call(session, &spec, is_cancelled, (void *)program, obstacle);
	}
	if (!result && obstacle->error.status == JITD_TIMEOUT)
		paused_until = clock_us() + PAUSE_US;
	return result;
}

static void report(struct session *session, const struct obstacle *obstacle)
{
	static atomic_bool warned;

	if (session && clock_us() >= paused_until)
		dropin_count(session, obstacle);
	if (!dropin_is_strict() && !atomic_exchange(&warned, true))
		dropin_warn("NVRTC", obstacle);
}

struct jitd_result *program_compile(const struct program *program, nvrtcCompileProgram_type *real,
				    int count, const char *const *flags, struct obstacle *obstacle)
{
	struct session *session = client_borrow(shared_client());
	struct jitd_result *result = nullptr;
	struct call call = {};

	if (!session)
		(void)OBSTRUCT(obstacle, BYPASS_FAULT, "out of memory");
	else if (is_cancelled((void *)program))
		error_set(&obstacle->error, JITD_CANCELLED, "the compile was cancelled");
	else if (prepare(program, (const void *)real, count, flags, &call, obstacle) == 0)
		result = ask(session, program, &call, obstacle);
	if (!result && obstacle->error.status != JITD_CANCELLED)
		report(session, obstacle);
	if (session)
		client_give_back(shared_client(), session);
	free((void *)call.request.headers);
	text_fini(&call.libraries);
	text_fini(&call.members);
	return result;
}
