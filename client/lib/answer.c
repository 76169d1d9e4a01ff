#include "client/lib/answer.h"

static void send_source(struct wire *wire, const struct message *question,
			const struct jitd_request *request, struct text *line)
{
	const struct slice source = { .bytes = request_source(request) };

	message_begin_result(line, question->id);
	text_add(line, "{\"attachment\":0}");
	message_end(line, &source, 1);
	wire_add(wire, line, &source, 1);
}

void answer_question(struct wire *wire, const struct message *question,
		     const struct jitd_request *request)
{
	struct text line = { 0 };
	struct error err;

	if (request && request->source && bytes_are(question->method, "source")) {
		send_source(wire, question, request, &line);
	} else if (request && request->source && bytes_are(question->method, "digest")) {
		message_begin_result(&line, question->id);
		text_add(&line, "{");
		request_write_digest(request, &line);
		text_add(&line, "}");
		message_end(&line, NULL, 0);
		wire_add(wire, &line, NULL, 0);
	} else {
		error_set(&err, JITD_INVALID, "the client has no answer to '%.*s'",
			  BYTES_ARGS(question->method));
		message_write_error(&line, question->id, RPC_NO_METHOD, &err);
		wire_add(wire, &line, NULL, 0);
	}
	text_fini(&line);
}
