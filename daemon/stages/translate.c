#include "daemon/stages/translate.h"

#include "daemon/counters.h"
#include "daemon/headers/warming.h"
#include "daemon/jobs/nvrtcs.h"
#include "protocol/io.h"

/* Starts on all inline headers, and is done when all are. */
static enum progress for_all_sources(struct translate *translate, struct source *source,
				     struct context *context,
				     enum progress (*step)(struct source *, struct context *))
{
	enum progress all = step(source, context);

	for (size_t i = 0; i < translate->input.header_count && all != FAILED; i++) {
		enum progress one = step(&translate->input.headers[i].source, context);

		all = one == DONE ? all : one;
	}
	return all;
}

static enum progress begin(struct translate *translate, struct source *source,
			   struct context *context)
{
	AWAIT(for_all_sources(translate, source, context, source_identify));
	if (!translate->input.is_exact)
		AWAIT(tool_identify(&cuda_tool, &context->task, &context->error));
	AWAIT(cuda_input_settle(&translate->input, &context->error));
	translate->context = context;
	translate->warm.user = context->peer->user;
	translate->began_us = clock_us();
	translate->source_digest = source->digest;
	translate->lookup.check.folders = &translate->input.folders;
	translate->lookup.results.key = cuda_key(&translate->input, &source->digest);
	translate->lookup.remote.key = translate->lookup.results.key;
	translate->lookup.shares = true;
	translate->lookup.may_differ = translate->input.may_ask;
	translate->relay.size = context->message->size;
	return DONE;
}

static bool client_is_stalled(const struct ticket *ticket)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the ticket is a member. */
	const struct peer *peer = CONTAINER(ticket, struct translate, lookup.job)->context->peer;

	return !peer || peer_is_stalled(peer);
}

static void join(struct translate *translate, struct context *context)
{
	const struct digest folders = folders_digest(&translate->input.folders, ALL_PINS);
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, "folders", digest_bytes(&folders));
	hasher_add(&hasher, "cwd", bytes_of(translate->input.working_folder));
	hasher_add(&hasher, "user",
		   (struct bytes){ (const char *)&context->peer->user, sizeof(uid_t) });

	const struct digest self = hasher_finish(&hasher);

	lookup_join(&translate->lookup, context, &self, client_is_stalled);
}

static int find_prefix(struct translate *translate, const struct source *source,
		       struct context *context)
{
	struct warm_choice *warm = &translate->warm;

	/* Line information would say that a declaration stood in a header. */
	if (json_flag(translate->input.tool->about, "can_warm"))
		prefix_extract(blob_bytes(source->bytes), !cuda_has_line_info(&translate->input),
			       &warm->prefix);
	warm->key = cuda_warm_key(&translate->input, warm->user);
	translate->has_prefix = true;
	return warm->prefix.text.failed ? FAIL_NO_MEMORY(&context->error) : 0;
}

static enum progress prepare(struct translate *translate, struct source *source,
			     struct context *context)
{
	if (!translate->input.is_exact)
		translate->input.tool = &cuda_tool;
	else if (!translate->input.tool)
		AWAIT(nvrtcs_find(&translate->input.identity, &context->task,
				  &translate->input.tool, &context->error));
	AWAIT(for_all_sources(translate, source, context, source_fetch));
	if (!translate->has_prefix)
		AWAIT(find_prefix(translate, source, context));
	return warm_choose(&translate->warm, &translate->lookup.check, context);
}

static enum progress supply(struct translate *translate, struct source *source,
			    struct context *context)
{
	translate->preparing = true;
	AWAIT(prepare(translate, source, context));
	translate->preparing = false;
	if (translate->lookup.job.state != TICKET_ASKED)
		return DONE;
	/* A worker would only wait for this client, as another does already. */
	if (client_is_stalled(&translate->lookup.job)) {
		task_park(&context->task);
		return WAITING;
	}

	struct work work = cuda_work(&translate->input, source->bytes,
				     &translate->lookup.results.key, context->peer->user);

	/* Another host compiles it as if the client had no headers, so that must be likely. */
	work.is_portable = translate->lookup.joins == 1 && !translate->warm.chosen &&
			   (!translate->input.may_ask ||
			    (translate->input.folders.count == 1 &&
			     !bytes_find(blob_bytes(source->bytes), "include \"")));
	warm_add_to_work(&translate->warm, &work);
	ticket_submit(&translate->lookup.job, &work);
	return DONE;
}

/* Acts on what the worker said about warm headers. */
static void take_remark(struct translate *translate)
{
	const char *remark = translate->lookup.job.remark;

	counters.warm_uses += strcmp(remark, "warm") == 0;
	if (strcmp(remark, "spoiled") == 0)
		warm_discard(&translate->warm);
}

/* A worker that has read many headers asks whether a set will be made of them. */
static void consider_warming(struct translate *translate)
{
	struct blob *prefix = warming_due(&translate->warm);

	if (prefix) {
		struct work work =
			cuda_work(&translate->input, prefix, nullptr, translate->warm.user);

		warming_begin(&translate->warm, prefix, &work, &translate->relay);
	}
	ticket_answer(&translate->lookup.job,
		      &(struct message){ .result = bytes_of(prefix ? "true" : "false") });
	blob_unref(prefix);
}

static int answer_worker(struct translate *translate, struct context *context)
{
	const struct message *question = ticket_question(&translate->lookup.job);

	if (question && bytes_are(question->method, "warming"))
		consider_warming(translate);
	warming_follow(&translate->warm);
	return relay_advance(&translate->relay, &translate->lookup.job, context);
}

static enum progress conclude(struct translate *translate, struct context *context)
{
	if (translate->lookup.job.supplied && translate->lookup.job.error)
		warm_discard(&translate->warm);
	else if (translate->lookup.job.supplied)
		take_remark(translate);
	return lookup_conclude(&translate->lookup, context);
}

static enum progress turn(struct translate *translate, struct source *source,
			  struct context *context)
{
	struct ticket *job = &translate->lookup.job;

	if (job->state == TICKET_NEW) {
		AWAIT(lookup_find(&translate->lookup, context));
		if (translate->lookup.result.entry.blob)
			return DONE;
		AWAIT(context_may_run(context));
		join(translate, context);
	}
	AWAIT(answer_worker(translate, context));
	/* A check that has begun must end before the next, even if another caller took the job. */
	if (job->state == TICKET_ASKED || translate->preparing)
		AWAIT(supply(translate, source, context));
	return job->state == TICKET_DONE ? conclude(translate, context) : WAITING;
}

enum progress translate_advance(struct translate *translate, struct source *source,
				struct context *context)
{
	if (!translate->context)
		AWAIT(begin(translate, source, context));
	while (!translate->lookup.result.entry.blob) {
		AWAIT(turn(translate, source, context));
		translate->lookup.result.spent_us = clock_us() - translate->began_us;
	}
	return DONE;
}

void translate_fini(struct translate *translate, bool cancel)
{
	const struct ticket *result = &translate->lookup.result;

	/* A set that had to wait starts only now, and so takes no core from the later stages. */
	warming_let_go(&translate->warm, result->entry.ok, result->spent_us / 1000);
	warm_choice_fini(&translate->warm);
	lookup_fini(&translate->lookup, cancel);
	relay_fini(&translate->relay);
	cuda_input_fini(&translate->input);
}
