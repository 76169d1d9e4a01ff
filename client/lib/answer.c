#include "client/lib/answer.h"

#include <errno.h>

#include "client/lib/survey.h"
#include "protocol/places.h"

struct answer {
	const struct message *question;
	const struct jitd_request *request;
	const char *working_folder;
	const struct client_job *job;
	struct wire *wire;
	struct text outputs;
	struct text line;
	struct slice attachment; /* is sent if it has data */
};

static int find_input(const struct answer *answer, struct bytes *out, struct error *err)
{
	uint64_t input = 0;

	span_number(span_member(answer->question->params, "input"), &input);
	return request_find_input(answer->request, input, out, err);
}

static int give_source(struct answer *answer, struct error *err)
{
	text_add(&answer->line, "{\"attachment\":0}");
	return find_input(answer, &answer->attachment.bytes, err);
}

static int give_digest(struct answer *answer, struct error *err)
{
	struct bytes input;

	if (find_input(answer, &input, err) < 0)
		return -1;
	text_add(&answer->line, "{");
	request_write_digest(input, &answer->line);
	text_add(&answer->line, "}");
	return 0;
}

static int give_facts(struct answer *answer, struct error *err)
{
	const struct bytes params = answer->question->params;
	const struct survey survey = { span_member(params, "paths"), answer->working_folder,
				       bytes_are(span_member(params, "digests"), "true"),
				       answer->job ? answer->job->look : nullptr,
				       answer->job ? answer->job->look_context : nullptr };

	text_add(&answer->line, "[");
	survey_write(&survey, &answer->line);
	text_add(&answer->line, "]");
	return answer->line.failed ? FAIL_NO_MEMORY(err) : 0;
}

static int give_file(struct answer *answer, struct error *err)
{
	struct text path = {};
	uint64_t max_size = 0;
	struct fact fact;
	int result = 0;
	const size_t added = survey_locate(answer->working_folder,
					   span_member(answer->question->params, "path"), &path);

	span_number(span_member(answer->question->params, "max_size"), &max_size);

	struct blob *content = fact_read(text_string(&path), max_size, &fact);

	if (content) {
		answer->attachment = blob_slice(content);
		text_add(&answer->line, "{\"stamp\":");
		fact_write(&fact, &answer->line);
		text_add(&answer->line, "}");
	} else if (errno == EFBIG) {
		result = FAIL(err, JITD_LIMIT, "with %s the request is larger than limits.request",
			      text_string(&path));
	} else if (path.failed || (errno != ENOENT && errno != EACCES)) {
		/* A passing fault must not be compiled as "no such file". */
		result = FAIL(err, JITD_UNAVAILABLE, "cannot read %s: %s", text_string(&path),
			      strerror(errno));
	} else {
		const size_t missing = fact_missing_folder(text_string(&path));

		text_format(&answer->line, "{\"missing_folder\":%zu}",
			    missing > added ? missing - added : 0);
	}
	text_fini(&path);
	return result;
}

static int give_outputs(struct answer *answer, struct error *err)
{
	if (claim_answer(answer->job, answer->wire, answer->question, &answer->line,
			 &answer->outputs, err) < 0)
		return -1;
	answer->attachment.bytes = text_bytes(&answer->outputs);
	return 0;
}

static int give(struct answer *answer, struct error *err)
{
	static const struct {
		const char *method;
		int (*give)(struct answer *answer, struct error *err);
		bool reads_files;
	} methods[] = { { "source", give_source },
			{ "digest", give_digest },
			{ "files", give_facts, true },
			{ "file", give_file, true } };

	if (answer->job && bytes_are(answer->question->method, "files"))
		return give_facts(answer, err);
	if (answer->job && answer->job->run && bytes_are(answer->question->method, "run"))
		return give_outputs(answer, err);
	for (size_t i = 0; answer->request && answer->request->source && i < COUNT(methods); i++)
		if (bytes_are(answer->question->method, methods[i].method) &&
		    (!methods[i].reads_files || request_has_files(answer->request)))
			return methods[i].give(answer, err);
	return FAIL(err, JITD_INVALID, "the client has no answer to '%.*s'",
		    BYTES_ARGS(answer->question->method));
}

void answer_question(struct wire *wire, const struct message *question,
		     const struct jitd_request *request, const struct client_job *job,
		     const char *working_folder)
{
	struct answer answer = { question, request, working_folder, job, wire };
	struct error err;

	message_begin_result(&answer.line, question->id);
	if (give(&answer, &err) < 0) {
		text_truncate(&answer.line, 0);
		message_write_error(&answer.line, question->id, status_info(err.status)->rpc_code,
				    &err);
	} else {
		message_end(&answer.line, &answer.attachment,
			    answer.attachment.bytes.data != nullptr);
	}
	wire_add(wire, &answer.line, &answer.attachment, answer.attachment.bytes.data != nullptr);
	blob_unref(answer.attachment.owner);
	text_fini(&answer.outputs);
	text_fini(&answer.line);
}
