/* The method explain: why a request would miss, or why the caller's recent ones did. */
#include "daemon/cache/catalog.h"
#include "daemon/server/difference.h"
#include "daemon/server/history.h"

constexpr int MOST_RECENT = 20;

struct explain {
	struct product product;
	json_t *misses;
	size_t done;
	struct store_op *op;
};

/* Goes the way of a compile, up to the first stage that would have to run. */
static enum progress try_request(struct call *call, struct explain *explain)
{
	struct context *context = &call->context;
	struct product *product = &explain->product;

	context->only_looks = true;
	AWAIT(product_plan(product, call->params, false, context));

	const enum progress progress = product_advance(product, context);

	if (progress == WAITING || (progress == FAILED && !context->would_miss))
		return progress;
	explain->misses = json_array();
	for (size_t i = 0; progress == FAILED && i < product->count; i++) {
		const struct build *build = &product->builds[i];

		if (build == context->missing || (!context->missing && !i))
			json_array_append_new(
				explain->misses,
				history_describe_miss(INT64_MAX,
						      build->translate.lookup.result.entry.blob
							      ? nullptr
							      : &build->translate.lookup.check,
						      describe_build, build));
	}
	return DONE;
}

static enum progress explain_next(struct call *call, struct explain *explain)
{
	json_t *miss = json_array_get(explain->misses, explain->done);

	if (!explain->op) {
		struct text request = {};

		text_add_tree(&request, json_object_get(miss, "request"));
		explain->op = store_post((struct store_op){
			STORE_CALL, catalog_find_alike, .blob = blob_copy(text_bytes(&request)),
			.size = (uint64_t)json_int(miss, "at_us"), .user = call->context.peer->user,
			.task = &call->context.task });
		text_fini(&request);
	}
	if (!explain->op->done)
		return WAITING;

	json_t *rows = span_parse(text_bytes(&explain->op->text), nullptr);

	difference_explain(miss, rows);
	json_decref(rows);
	store_release(explain->op);
	explain->op = nullptr;
	return DONE;
}

static enum progress advance(struct call *call)
{
	struct explain *explain = (struct explain *)call->state;

	if (!explain->misses && json_object_get(call->params, "source"))
		AWAIT(try_request(call, explain));
	else if (!explain->misses)
		explain->misses = history_recent(call->context.peer->user, MOST_RECENT);
	for (; explain->done < json_array_size(explain->misses); explain->done++)
		AWAIT(explain_next(call, explain));
	if (json_object_get(call->params, "source"))
		json_object_del(json_array_get(explain->misses, 0), "at_us");
	text_add(&call->reply, "{\"misses\":");
	text_add_tree(&call->reply, explain->misses);
	text_add(&call->reply, "}");
	return DONE;
}

static void release(struct call *call)
{
	struct explain *explain = (struct explain *)call->state;

	store_release(explain->op);
	json_decref(explain->misses);
	product_fini(&explain->product, true);
}

const struct method explain_method = { "explain", compile_params,
				       .state_size = sizeof(struct explain), .advance = advance,
				       .release = release };
