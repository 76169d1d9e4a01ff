#include "daemon/stages/source.h"

#include "daemon/cache/memo.h"
#include "daemon/settings.h"

static const char forms[] = "a source must be text, {\"attachment\": INDEX}, {\"base64\": TEXT} "
			    "or {\"sha256\": HEX}";

static int read_digest(struct bytes hex, struct digest *out, struct error *err)
{
	return digest_parse(hex, out) ? 0 : FAIL(err, JITD_INVALID, "sha256 must be 64 hex digits");
}

static int check_fingerprint(struct bytes fingerprint, struct error *err)
{
	return fingerprint.size == 32 ? 0 : FAIL(err, JITD_INVALID, "umac must be 32 hex digits");
}

int source_learn_fingerprint(struct bytes fingerprint, struct bytes hex, struct digest *digest,
			     struct context *context)
{
	if (check_fingerprint(fingerprint, &context->error) < 0 ||
	    read_digest(hex, digest, &context->error) < 0)
		return -1;
	memo_put(context->peer->user, fingerprint, digest, false);
	return 0;
}

int source_init(struct source *source, json_t *json, struct context *context)
{
	const json_t *digest = json_object_get(json, "sha256");
	const json_t *fingerprint = json_object_get(json, "umac");

	source->input = (uint64_t)json_int(json, "input");
	arch_parse(json_bytes(json_object_get(json, "target")), &source->target);
	source->size = (uint64_t)json_int(json, "size");
	if (source->size > settings.limits_request)
		return FAIL(&context->error, JITD_LIMIT,
			    "the source is larger than limits.request (%lu bytes)",
			    settings.limits_request);
	if (fingerprint) {
		source->fingerprint = json_bytes(fingerprint);
		if (check_fingerprint(source->fingerprint, &context->error) < 0)
			return -1;
		source->form = memo_get(context->peer->user, source->fingerprint, &source->digest)
				       ? SOURCE_NAMED
				       : SOURCE_FINGERPRINT;
		return 0;
	}
	if (digest) {
		source->form = SOURCE_NAMED;
		return read_digest(json_bytes(digest), &source->digest, &context->error);
	}
	source->json = json_incref(json);
	source->carrier = context->message;
	return json ? 0 : FAIL(&context->error, JITD_INVALID, "the request has no source");
}

void source_fini(struct source *source)
{
	question_fini(&source->question);
	json_decref(source->json);
	blob_unref(source->taken);
}

static void take_bytes(struct chore *chore)
{
	struct source *source = CONTAINER(chore, struct source, chore);

	if (!source->json)
		source->json = span_parse_sources(source->carrier->result, nullptr);

	const json_t *base64 = json_object_get(source->json, "base64");

	if (json_is_string(source->json))
		source->taken = blob_copy(json_bytes(source->json));
	else if (json_is_string(base64))
		source->taken = base64_decode(json_bytes(base64));
	else
		source->taken = blob_ref(message_attachment(
			source->carrier, json_object_get(source->json, "attachment")));
	if (source->taken)
		source->taken_digest = digest_of(blob_bytes(source->taken));
}

static enum progress ask_client(struct source *source, struct context *context)
{
	if (!source->question.id) {
		struct text members = {};

		text_add_digest_member(&members, "sha256", &source->digest);
		if (source->input)
			text_add_number_member(&members, "input", source->input);
		question_ask(&source->question, context, "source", &members);
		text_fini(&members);
	}
	AWAIT(question_await(&source->question, &context->error));
	source->carrier = source->question.answer;
	return DONE;
}

/* Learns the digest behind a fingerprint that is new to the daemon. */
static enum progress ask_digest(struct source *source, struct context *context)
{
	if (source->form != SOURCE_FINGERPRINT)
		return DONE;
	if (!source->question.id) {
		struct text members = {};

		if (source->input)
			text_add_number_member(&members, "input", source->input);
		text_add_key(&members, "umac");
		text_add_json(&members, source->fingerprint);
		question_ask(&source->question, context, "digest", &members);
		text_fini(&members);
	}
	AWAIT(question_await(&source->question, &context->error));
	AWAIT(source_learn_fingerprint(
		source->fingerprint,
		span_unquote(span_member(source->question.answer->result, "sha256")),
		&source->digest, context));
	question_fini(&source->question);
	source->form = SOURCE_NAMED;
	return DONE;
}

enum progress source_fetch(struct source *source, struct context *context)
{
	if (source->bytes)
		return DONE;
	AWAIT(ask_digest(source, context));
	if (!source->carrier)
		AWAIT(ask_client(source, context));
	AWAIT(chore_run(&source->chore, &context->task, source->carrier->size, take_bytes));
	if (!source->taken)
		return FAIL(&context->error, JITD_INVALID, "%s", forms);
	if (source->form == SOURCE_NAMED && !digest_equal(&source->digest, &source->taken_digest))
		return FAIL(&context->error, JITD_INVALID,
			    "the source that was sent does not have the digest that was named");
	source->digest = source->taken_digest;
	source->bytes = source->taken;
	if (!source->target.number)
		source->target = ptx_target(blob_bytes(source->bytes));
	return DONE;
}

enum progress source_identify(struct source *source, struct context *context)
{
	return source->form == SOURCE_GIVEN ? source_fetch(source, context)
					    : ask_digest(source, context);
}
