#include "daemon/context.h"

constexpr int STALLED_MS = 1000;

bool peer_is_stalled(const struct peer *peer)
{
	return peer->is_clogged ||
	       (peer->questions && loop_now() - peer->questions->asked_at >= STALLED_MS);
}

void question_ask(struct question *question, struct context *context, const char *method,
		  const struct text *members)
{
	struct peer *peer = context->peer;
	struct text line = { .failed = members->failed };

	*question = (struct question){ .id = ++peer->last_question,
				       .asked_at = loop_now(),
				       .task = &context->task };
	if (peer->channel.ended || !context->message->id.size)
		return;
	question->peer = peer;
	HASH_ADD(hh, peer->questions, id, sizeof(question->id), question);
	message_begin_request(&line, question->id, method);
	text_add(&line, "{\"request\":");
	text_add_bytes(&line, context->message->id);
	text_add(&line, ",");
	text_add_bytes(&line, text_bytes(members));
	text_add(&line, "}");
	message_end(&line, nullptr, 0);
	channel_send(&peer->channel, &line, nullptr, 0);
	text_fini(&line);
}

enum progress question_await(const struct question *question, struct error *err)
{
	if (question->peer)
		return WAITING;
	if (!question->answer)
		return FAIL(
			err, JITD_INVALID,
			"the daemon needs an input that only the client has, and cannot ask it");
	if (!question->answer->result.size)
		return message_error(question->answer, err);
	return DONE;
}

static void detach(struct question *question)
{
	if (question->peer && peer_is_stalled(question->peer))
		tasks_unpark();
	if (question->peer)
		HASH_DEL(question->peer->questions, question);
	question->peer = nullptr;
}

void question_fini(struct question *question)
{
	detach(question);
	message_free(question->answer);
	*question = (struct question){};
}

void peer_take_answer(struct peer *peer, struct message *answer)
{
	struct question *question = nullptr;
	uint64_t id;

	if (span_number(answer->id, &id))
		HASH_FIND(hh, peer->questions, &id, sizeof(id), question);
	if (!question) {
		message_free(answer);
		return;
	}
	detach(question);
	if (answer->attachment_count) {
		CONTAINER(question->task, struct context, task)->held += answer->size;
		peer->held += answer->size;
	}
	question->answered_at = loop_now();
	question->answer = answer;
	task_wake(question->task);
}

void peer_went_silent(struct peer *peer)
{
	struct question *question;
	struct question *next;

	HASH_ITER(hh, peer->questions, question, next) {
		detach(question);
		task_wake(question->task);
	}
}
