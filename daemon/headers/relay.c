#include "daemon/headers/relay.h"

#include "daemon/log.h"
#include "daemon/settings.h"

constexpr int READ_US = 300; /* about how long a client takes to send a header */

struct answers {
	struct blob *question;
	struct message *answer;
	UT_hash_handle hh;
};

const struct message *answers_find(struct answers *answers, const struct message *question)
{
	struct answers *found;

	HASH_FIND(hh, answers, question->params.data, question->params.size, found);
	return found ? found->answer : nullptr;
}

void answers_free(struct answers *answers)
{
	struct answers *each = answers;

	HASH_CLEAR(hh, answers);
	for (struct answers *next; each; each = next) {
		next = each->hh.next;
		blob_unref(each->question);
		message_free(each->answer);
		free(each);
	}
}

static int keep_answer(struct relay *relay, struct error *err)
{
	struct answers *kept = allocate(sizeof(*kept));

	*kept = (struct answers){ .question = relay->asked, .answer = relay->question.answer };
	HASH_ADD_KEYPTR(hh, relay->answers, kept->question->data, kept->question->size, kept);
	relay->asked = nullptr;
	relay->question.answer = nullptr;
	question_fini(&relay->question);
	relay->size += kept->answer->size;
	if (relay->size > settings.limits_request)
		return FAIL(
			err, JITD_LIMIT,
			"with its headers the request is larger than limits.request (%lu bytes)",
			settings.limits_request);
	return 0;
}

static int ask(struct relay *relay, const struct message *question, struct context *context)
{
	struct text members = {};

	if (!(relay->asked = blob_copy(question->params)))
		return FAIL_NO_MEMORY(&context->error);
	text_add(&members, "\"path\":");
	text_add_bytes(&members, span_member(question->params, "path"));
	text_add_number_member(&members, "max_size", settings.limits_request - relay->size);
	question_ask(&relay->question, context, "file", &members);
	loop_stay_awake(READ_US);
	text_fini(&members);
	return 0;
}

int relay_advance(struct relay *relay, struct ticket *ticket, struct context *context)
{
	for (const struct message *question;;) {
		if (relay->asked) {
			enum progress progress = question_await(&relay->question, &context->error);

			if (progress == WAITING)
				return 0;
			if (progress == FAILED || keep_answer(relay, &context->error) < 0)
				return -1;
		}
		if (!(question = ticket_question(ticket)) || !bytes_are(question->method, "file"))
			return 0;

		const struct message *answer = answers_find(relay->answers, question);

		if (answer)
			ticket_answer(ticket, answer);
		else if (ask(relay, question, context) < 0)
			return -1;
	}
}

void relay_fini(struct relay *relay)
{
	answers_free(relay->answers);
	blob_unref(relay->asked);
	question_fini(&relay->question);
}
