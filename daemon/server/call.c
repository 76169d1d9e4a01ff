#include "daemon/server/call.h"

#include <unistd.h>

#include "daemon/counters.h"
#include "daemon/log.h"
#include "daemon/server/connection.h"

static const struct method *const methods[] = {
	&compile_method,   &link_method,   &load_method,        &target_method,    &cancel_method,
	&hello_method,     &status_method, &stats_method,       &stop_method,      &config_method,
	&explain_method,   &list_method,   &show_method,        &remove_method,    &gc_method,
	&verify_method,    &import_method, &nvrtc_method,       &add_nvrtc_method, &claim_method,
	&has_ptxas_method, &bypass_method, &fingerprint_method,
};

bool peer_is_owner(const struct peer *peer)
{
	return peer->user == 0 || peer->user == geteuid();
}

void call_attach(struct call *call, struct slice slice)
{
	blob_ref(slice.owner);
	call->attachments[call->attachment_count++] = slice;
}

void call_attach_copy(struct call *call, struct bytes bytes)
{
	struct blob *copy = blob_copy(bytes);

	if (copy)
		call_attach(call, blob_slice(copy));
	call->reply.failed |= !copy;
	blob_unref(copy);
}

static void call_free(struct call *call)
{
	if (call->method->release)
		call->method->release(call);
	task_forget(&call->context.task);
	message_free(call->context.message);
	for (size_t i = 0; i < call->attachment_count; i++)
		blob_unref(call->attachments[i].owner);
	json_decref(call->params);
	free(call->parse_error);
	text_fini(&call->reply);
	free(call);
}

static void leave_connection(struct call *call)
{
	connection_remove_call(call->context.peer, call);
	call->context.peer = nullptr;
}

static void send_error(struct call *call, const struct error *err)
{
	counters.errors += call->method->counted;
	if (call->context.message->id.size)
		connection_refuse(call->context.peer, call->context.message->id,
				  call->parse_error ? RPC_PARSE_ERROR
						    : status_info(err->status)->rpc_code,
				  err);
}

void call_abort(struct call *call, const struct error *err)
{
	if (err)
		send_error(call, err);
	call->context.cancelled = err != nullptr;
	leave_connection(call);
	task_wake(&call->context.task);
}

static void parse_params(struct chore *chore)
{
	struct call *call = CONTAINER(chore, struct call, parsing);
	const struct bytes params = call->context.message->params;
	json_error_t error;

	if (!params.size || (call->params = span_parse_sources(params, &error)))
		return;
	call->parse_error = allocate(sizeof(error));
	*call->parse_error = error;
}

static int check_params(struct call *call)
{
	struct error *err = &call->context.error;

	if (call->parse_error)
		return FAIL(err, JITD_INVALID,
			    "the params are not valid JSON: %s, at column %d of them",
			    call->parse_error->text, call->parse_error->column);
	if (call->params && !json_is_object(call->params) && !json_is_null(call->params))
		return FAIL(err, JITD_INVALID, "params must be an object");
	if (call->method->owner_only && !peer_is_owner(call->context.peer))
		return FAIL(err, JITD_DENIED, "only root and the daemon's owner may use %s",
			    call->method->name);
	if (params_check(call->params, call->method->params, "a member of params", err) < 0)
		return -1;
	message_begin_result(&call->reply, call->context.message->id);
	call->context.task.is_patient = json_flag(call->params, "background");
	call->checked = true;
	return 0;
}

static enum progress advance(struct call *call)
{
	struct context *context = &call->context;

	if (!call->checked) {
		AWAIT(chore_run(&call->parsing, &context->task, context->message->params.size,
				parse_params));
		AWAIT(check_params(call));
	}
	AWAIT(call->method->advance(call));
	message_end(&call->reply, call->attachments, call->attachment_count);
	return call->reply.failed ? FAIL_NO_MEMORY(&context->error) : DONE;
}

static void run(struct task *task)
{
	struct call *call = CONTAINER(task, struct call, context.task);

	if (call->context.peer) {
		if (call->context.peer->is_clogged) {
			task_park(task);
			return;
		}

		enum progress progress = advance(call);

		if (progress == WAITING)
			return;
		if (progress == FAILED)
			send_error(call, &call->context.error);
		else if (call->context.message->id.size)
			channel_send(&call->context.peer->channel, &call->reply, call->attachments,
				     call->attachment_count);
		if (progress == DONE && call->method->after_reply)
			call->method->after_reply(call);
		leave_connection(call);
	}
	if (!task->chores)
		call_free(call);
}

static void refuse_method(struct peer *peer, const struct message *message)
{
	const char *names[COUNT(methods) + 1] = {};
	struct error err;

	for (size_t i = 0; i < COUNT(methods); i++)
		names[i] = methods[i]->name;
	name_parse(names, message->method, "method", &err);
	if (message->id.size)
		connection_refuse(peer, message->id, RPC_NO_METHOD, &err);
}

void call_start(struct peer *peer, struct message *message)
{
	for (size_t i = 0; i < COUNT(methods); i++) {
		if (!bytes_are(message->method, methods[i]->name))
			continue;

		struct call *call = allocate(sizeof(*call) + methods[i]->state_size);

		call->context.task.run = run;
		call->context.peer = peer;
		call->context.message = message;
		call->method = methods[i];
		/* Parsed JSON takes several times its text. */
		call->context.held = sizeof(*call) + methods[i]->state_size + message->size +
				     3 * message->line->size;
		counters.requests += call->method->counted;
		connection_add_call(peer, call);
		task_wake(&call->context.task);
		return;
	}
	refuse_method(peer, message);
	message_free(message);
}
