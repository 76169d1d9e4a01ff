/* The methods that are about the daemon, and not about a kernel. */
#include <unistd.h>

#include "config.h"
#include "daemon/cache/cache.h"
#include "daemon/cache/memo.h"
#include "daemon/counters.h"
#include "daemon/farm/farm.h"
#include "daemon/headers/warm_sets.h"
#include "daemon/jobs/nvrtcs.h"
#include "daemon/jobs/pool.h"
#include "daemon/jobs/worker.h"
#include "daemon/server/budget.h"
#include "daemon/server/connection.h"
#include "daemon/server/figures.h"
#include "daemon/server/history.h"
#include "daemon/server/server.h"
#include "daemon/settings.h"
#include "daemon/stages/gpus.h"

static const char *const no_params[] = { nullptr };

static void write_names(struct text *out, const char *member, const char *const *names)
{
	text_add_key(out, member);
	text_add(out, "[");
	for (; *names; names++) {
		text_add_comma(out);
		text_add_json(out, bytes_of(*names));
	}
	text_add(out, "]");
}

static void begin_with_versions(struct text *out)
{
	text_add(out, "{");
	text_add_string_member(out, "version", JITD_VERSION);
	text_add_number_member(out, "protocol", PROTOCOL_VERSION);
}

static enum progress hello(struct call *call)
{
	const json_t *wanted = json_object_get(call->params, "protocol");
	const struct digest secret = memo_secret(call->context.peer->user);

	if (wanted && json_integer_value(wanted) != PROTOCOL_VERSION)
		return FAIL(&call->context.error, JITD_INVALID,
			    "this daemon speaks protocol %d only", PROTOCOL_VERSION);
	begin_with_versions(&call->reply);
	write_names(&call->reply, "languages", language_names);
	write_names(&call->reply, "emit", emit_names);
	text_add_digest_member(&call->reply, "secret", &secret);
	text_add(&call->reply, "}");
	return DONE;
}

const struct method hello_method = { "hello",
				     (const char *const[]){ "protocol", "client", nullptr },
				     .advance = hello };

static enum progress cancel(struct call *call)
{
	struct call *other = connection_find_call(call->context.peer,
						  span_member(call->context.message->params, "id"));
	struct error err;

	error_set(&err, JITD_CANCELLED, "the request was cancelled");
	if (other && other != call)
		call_abort(other, &err);
	text_add(&call->reply, "{");
	text_add_bool_member(&call->reply, "cancelled", other && other != call);
	text_add(&call->reply, "}");
	return DONE;
}

const struct method cancel_method = { "cancel", (const char *const[]){ "id", nullptr },
				      .advance = cancel };

static void write_json(struct text *out, const char *member, const json_t *value)
{
	text_add_key(out, member);
	text_add_tree(out, value);
}

static enum progress status(struct call *call)
{
	const struct peer *peer = call->context.peer;
	struct gpus *gpus = (struct gpus *)call->state;
	struct text *out = &call->reply;

	AWAIT(tool_identify(&ptx_tool, &call->context.task, &call->context.error));
	if (tool_identify(&cuda_tool, &call->context.task, &call->context.error) == WAITING)
		return WAITING;
	AWAIT(gpus_find(gpus, &call->context));
	begin_with_versions(out);
	text_add_number_member(out, "pid", (uint64_t)getpid());
	text_add_number_member(out, "uptime_s", (loop_now() - server_info()->started_at) / 1000);
	text_add_string_member(out, "socket", server_info()->socket);
	text_add_string_member(out, "cache_dir", server_info()->cache_folder);
	write_json(out, "ptx_compiler", ptx_tool.about);
	write_json(out, "nvrtc", cuda_tool.about);
	if (!cuda_tool.about)
		text_add_string_member(out, "nvrtc_error", cuda_tool.error.message);
	text_add(out, ",\"added_nvrtc\":[");
	nvrtcs_write_status(out);
	text_add(out, "]");
	text_add(out, ",\"warm_headers\":{");
	warm_write_status(out);
	text_add(out, "}");
	text_add(out, ",\"farm\":{");
	farm_write_status(out);
	text_add(out, "}");
	write_json(out, "gpu", gpus->answer);
	text_add_number_member(out, "connections", budget_connections());
	text_add_number_member(out, "running", pool_running());
	text_add_number_member(out, "queued", pool_queued());
	text_add_string_member(out, "sandbox", json_text(ptx_tool.about, "sandbox"));
	text_add(out, ",\"workers\":[");
	workers_write_status(peer->user, peer_is_owner(peer), out);
	text_add(out, "],\"settings\":{");
	settings_write_json(out);
	text_add(out, "}}");
	return DONE;
}

static void release_status(struct call *call)
{
	gpus_fini((struct gpus *)call->state);
}

const struct method status_method = { "status", no_params, .state_size = sizeof(struct gpus),
				      .advance = status, .release = release_status };

static enum progress stats(struct call *call)
{
	struct store_op **op = (struct store_op **)call->state;
	struct text *out = &call->reply;

	if (!*op)
		*op = store_post(
			(struct store_op){ .kind = STORE_USAGE, .task = &call->context.task });
	if (!(*op)->done)
		return WAITING;
	text_add(out, "{");
	figures_write_json(out);
	text_add(out, "}");
	return DONE;
}

static void release_stats(struct call *call)
{
	store_release(*(struct store_op **)call->state);
}

const struct method stats_method = { "stats", no_params, .state_size = sizeof(struct store_op *),
				     .advance = stats, .release = release_stats };

static enum progress config(struct call *call)
{
	text_add(&call->reply, "{");
	settings_write_origins(&call->reply, peer_is_owner(call->context.peer));
	text_add(&call->reply, "}");
	return DONE;
}

const struct method config_method = { "config", no_params, .advance = config };

static enum progress bypass(struct call *call)
{
	const int reason = name_parse(bypass_names, bytes_of(json_text(call->params, "reason")),
				      "reason", &call->context.error);

	if (reason < 0)
		return FAILED;
	counters.bypassed[reason]++;
	if (reason != BYPASS_MODE)
		history_note_bypass(call, bypass_names[reason], json_text(call->params, "detail"));
	text_add(&call->reply, "{\"ok\":true}");
	return DONE;
}

const struct method bypass_method = { "bypass",
				      (const char *const[]){ "reason", "detail", nullptr },
				      .advance = bypass };

static enum progress stop(struct call *call)
{
	call->context.peer->waits_for_exit = true;
	server_stop();
	text_add(&call->reply, "{\"ok\":true}");
	return DONE;
}

const struct method stop_method = { "stop", no_params, .owner_only = true, .advance = stop };
