#include "daemon/headers/errands.h"

#include "daemon/cache/manifest.h"
#include "daemon/cache/memo.h"

constexpr int LEAST_SHARE = 100; /* paths */
constexpr int LOOK_US = 1500;    /* about how long a client takes to look at its files */

static void glance_at_toolkit(struct chore *chore)
{
	const struct errand *part = &CONTAINER(chore, struct glance, chore)->part;
	struct looker looker = {};

	for (size_t i = 0; i < part->count; i++)
		part->paths[i]->fact =
			looker_fact_of(&looker, part->paths[i]->path, part->for_digests);
	looker_fini(&looker);
}

/* Several threads share a long errand. */
static enum progress look_at_toolkit(struct errands *errands, struct task *task, bool may_spread)
{
	const struct errand *errand = &errands->for_toolkit;
	const size_t even = errand->count / COUNT(errands->glances) + 1;
	const size_t share = !may_spread ? errand->count : even > LEAST_SHARE ? even : LEAST_SHARE;
	enum progress all = DONE;

	if (!errands->glances[0].part.count)
		for (size_t i = 0, at = 0; at < errand->count; i++, at += share)
			errands->glances[i].part =
				(struct errand){ errand->paths + at,
						 errand->count - at < share ? errand->count - at
									    : share,
						 errand->for_digests };
	for (struct glance *at = errands->glances;
	     at < errands->glances + COUNT(errands->glances) && at->part.count; at++)
		if (chore_run(&at->chore, task,
			      errand->for_digests ? SIZE_MAX : at->part.count * 2048,
			      glance_at_toolkit) == WAITING)
			all = WAITING;
	return all;
}

static void begin_question(const struct errands *errands, struct text *members)
{
	text_add_bool_member(members, "digests", errands->for_client.for_digests);
	text_add(members, ",\"paths\":[");
}

static void send_question(struct errands *errands, struct context *context, struct text *members)
{
	text_add(members, "]");
	question_ask(&errands->question, context, "files", members);
	loop_stay_awake(LOOK_US);
}

static void ask_for_errand(struct errands *errands, struct context *context)
{
	struct text members = {};

	begin_question(errands, &members);
	for (size_t i = 0; i < errands->for_client.count; i++) {
		text_add_comma(&members);
		text_add_json(&members, bytes_of(errands->for_client.paths[i]->path));
	}
	send_question(errands, context, &members);
	text_fini(&members);
}

void errands_ask_ahead(struct errands *errands, struct context *context,
		       const struct folders *folders, struct bytes items)
{
	struct text members = {};
	struct text path = {};
	bool has_paths = false;

	begin_question(errands, &members);
	for (struct manifest_item item; manifest_next(&items, &item);) {
		if (item.base == BASE_TOOLKIT)
			continue;
		if (item.base != BASE_NONE) {
			text_truncate(&path, 0);
			text_add_bytes(&path, folders_prefix(folders, item.base));
			text_add_bytes(&path, item.path);
			item.path = text_bytes(&path);
		}
		text_add_comma(&members);
		text_add_json(&members, item.path);
		has_paths = true;
	}
	members.failed |= path.failed;
	if (has_paths)
		send_question(errands, context, &members);
	text_fini(&path);
	text_fini(&members);
}

/* The client and the daemon look at their files at the same time. */
enum progress errands_run(struct errands *errands, struct context *context, bool may_spread)
{
	if (errands->for_client.count && !errands->question.id)
		ask_for_errand(errands, context);
	AWAIT(look_at_toolkit(errands, &context->task, may_spread));
	return errands->for_client.count ? question_await(&errands->question, &context->error)
					 : DONE;
}

static void absorb(const struct errand *errand, uid_t user)
{
	memo_hold();
	for (size_t i = 0; i < errand->count; i++)
		known_absorb(errand->paths[i], user);
	memo_let_go();
}

const char *errands_take_findings(struct errands *errands, uid_t user)
{
	struct errand *errand = &errands->for_client;
	struct span_walk walk =
		span_walk(errand->count ? errands->question.answer->result : bytes_of(""), '[');

	/* First, or a client's word on the same path would be remembered for all users. */
	absorb(&errands->for_toolkit, TOOLKIT_USER);
	for (size_t i = 0; i < errand->count; i++) {
		struct fact *fact = &errand->paths[i]->fact;
		struct bytes item;

		if (!span_next(&walk, nullptr, &item) || !fact_parse(item, fact))
			return "must have an item for each path";
		if (errand->for_digests && fact->kind == FACT_FILE && !fact->has_digest)
			return "lacks a digest";
	}
	absorb(errand, user);
	errands->was_answered = errand->count;
	errand->count = errands->for_toolkit.count = 0;
	return nullptr;
}

int errands_end_round(struct errands *errands, const char *fault, struct error *err)
{
	if (fault)
		return FAIL(err, JITD_INVALID, "the answer to 'files' %s", fault);
	if (errands->was_answered)
		question_fini(&errands->question);
	memset(errands->glances, 0, sizeof(errands->glances));
	return 0;
}

/* Stamps come first: one that differs may make all digests needless. */
bool errand_add(struct errand *errand, struct known *known)
{
	const bool for_digest = known->state == STAMPED;

	if (errand->count && errand->for_digests != for_digest) {
		if (for_digest)
			return true;
		errand->count = 0;
	}

	struct known **grown = array_grow(errand->paths, errand->count, sizeof(struct known *));

	if (!grown)
		return false;
	errand->paths = grown;
	errand->paths[errand->count++] = known;
	errand->for_digests = for_digest;
	return true;
}

bool errands_are_planned(const struct errands *errands)
{
	return errands->for_client.count || errands->for_toolkit.count;
}

void errands_fini(struct errands *errands)
{
	question_fini(&errands->question);
	free(errands->for_client.paths);
	free(errands->for_toolkit.paths);
}
