#include "client/dropin/dropin.h"

#include <unistd.h>

#include "client/lib/claim.h"
#include "protocol/io.h"
#include "protocol/options/option.h"
#include "protocol/places.h"

/* Silence is counted in ticks, so that time in which this process was stopped does not count. */
constexpr int TICK_US = 50000;
constexpr int PING_TICKS = 20;
constexpr int SILENT_TICKS = 100;
constexpr int COUNT_US = 100000;

struct awaited {
	uint64_t id; /* 0 once it has ended */
	struct jitd_result *result;
};

bool dropin_is_strict(void)
{
	return environment("JITD_STRICT") &&
	       parse_boolean(bytes_of(environment("JITD_STRICT"))) != 0;
}

static void on_result(struct jitd_result *result, void *context)
{
	struct awaited *awaited = context;

	jitd_result_free(awaited->result);
	*awaited = (struct awaited){ 0, result };
}

static enum bypass reason_of(const struct error *err)
{
	if (bytes_start_with(bytes_of(err->message), OTHER_COMPILER))
		return BYPASS_COMPILER;
	if (err->status == JITD_INVALID)
		return BYPASS_FLAG;
	return err->status == JITD_LIMIT ? BYPASS_LIMIT : BYPASS_FAULT;
}

struct jitd_result *dropin_call(struct session *session, const struct call_spec *spec,
				bool (*gives_up)(void *context), void *context,
				struct obstacle *obstacle)
{
	struct awaited call = {};
	struct awaited ping = {};
	uint64_t tick_at = clock_us() + TICK_US;
	struct error why;

	error_set(&why, JITD_TIMEOUT, "the daemon has stopped answering");
	call.id = session_submit(session, spec, on_result, &call);
	if (spec->job && spec->job->has_many_files) {
		session_advance(session, false);
		survey_start_helpers();
	}
	for (unsigned ticks = 0; call.id && ticks < SILENT_TICKS;) {
		session_wait(session, tick_at);
		if (!call.id || clock_us() < tick_at)
			continue;
		tick_at = clock_us() + TICK_US;
		if (gives_up && gives_up(context)) {
			error_set(&why, JITD_CANCELLED, "the compile was cancelled");
			break;
		}
		if (++ticks > PING_TICKS && !ping.id) {
			ping.id = session_submit(session, &(struct call_spec){ .method = "hello" },
						 on_result, &ping);
			ticks = 0;
		}
	}
	if (session->count) {
		session_cancel_all(session, &why);
		session_wait(session, 0);
	}
	jitd_result_free(ping.result);

	const enum jitd_status status = jitd_result_status(call.result);

	if (status == JITD_OK || (status == JITD_FAILED && jitd_result_cache(call.result)))
		return call.result;
	error_set(&obstacle->error, status, "%s", jitd_result_message(call.result));
	obstacle->reason = reason_of(&obstacle->error);
	jitd_result_free(call.result);
	return nullptr;
}

void dropin_warn(const char *subject, const struct obstacle *obstacle)
{
	struct text line = {};

	text_format(&line, "jitd: %s runs uncached: ", subject);
	text_add_printable(&line, bytes_of(obstacle->error.message), "");
	text_add(&line, "\n");
	io_write_all(STDERR_FILENO, text_bytes(&line));
	text_fini(&line);
}

void dropin_count(struct session *session, const struct obstacle *obstacle)
{
	const bool may_start = session->may_start;
	struct text members = {};

	if (environment("JITD_DEBUG"))
		dropin_warn("a call", obstacle);
	text_add_string_member(&members, "reason", bypass_names[obstacle->reason]);
	text_add_string_member(&members, "detail", obstacle->error.message);
	session->may_start = false;
	jitd_result_free(session_call(
		session,
		&(struct call_spec){ .method = "bypass", .members = text_string(&members) },
		clock_us() + COUNT_US));
	session->may_start = may_start;
	text_fini(&members);
}
