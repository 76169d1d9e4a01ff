#include "protocol/message.h"

#include <stdlib.h>

const char *const language_names[] = { "ptx", "cuda", "binary", nullptr };
const char *const emit_names[] = { "cubin", "ptx", "ltoir", "optixir", "fatbin", nullptr };
const char *const load_names[] = { "never", "auto", "always", nullptr };
const char *const cache_names[] = { "none", "hit", "joined", "miss", nullptr };
#define NAME(constant, name, help) #name,
const char *const bypass_names[] = { BYPASS_REASONS(NAME) nullptr };

int name_index(const char *const *names, struct bytes word)
{
	for (int i = 0; names[i]; i++)
		if (bytes_are(word, names[i]))
			return i;
	return -1;
}

int name_parse(const char *const *names, struct bytes word, const char *subject, struct error *err)
{
	int index = name_index(names, word);
	struct text allowed = {};

	if (index >= 0)
		return index;
	for (int i = 0; names[i]; i++)
		text_format(&allowed, "%s%s", i ? ", " : "", names[i]);
	error_set(err, JITD_INVALID, "%s must be one of %s, not '%.*s'", subject,
		  text_string(&allowed), BYTES_ARGS(word));
	text_fini(&allowed);
	return -1;
}

int param_word(const json_t *params, const char *member, const char *const *names, int if_absent,
	       struct error *err)
{
	const json_t *value = json_object_get(params, member);

	return !value || json_is_null(value) ? if_absent
					     : name_parse(names, json_bytes(value), member, err);
}

int params_check(json_t *params, const char *const *names, const char *subject, struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach(params, name, value)
		if (name_parse(names, bytes_of(name), subject, err) < 0)
			return -1;
	return 0;
}

/* Fills in the members, and returns the one that declares attachments. */
static struct bytes split_members(struct message *message)
{
	struct span_walk walk = span_walk(bytes_without_bom(blob_bytes(message->line)), '{');
	struct bytes sizes = {};

	for (struct bytes name = {}, value; span_next(&walk, &name, &value);) {
		if (bytes_are(name, "id"))
			message->id = value;
		else if (bytes_are(name, "method"))
			message->method = span_unquote(value);
		else if (bytes_are(name, "params"))
			message->params = value;
		else if (bytes_are(name, "result"))
			message->result = value;
		else if (bytes_are(name, "error"))
			message->error = value;
		else if (bytes_are(name, "attachments"))
			sizes = value;
	}
	message->broken = walk.broken;
	return sizes;
}

static int allocate_attachments(struct message *message, struct bytes sizes, size_t max_size,
				struct error *err)
{
	struct span_walk walk = span_walk(sizes, '[');

	for (struct bytes item; span_next(&walk, nullptr, &item);) {
		uint64_t size;

		if (!span_number(item, &size))
			return FAIL(err, JITD_INVALID,
				    "an attachment's size must be a whole number");
		if (size > max_size || message->size + size > max_size)
			return FAIL(err, JITD_LIMIT,
				    "the request is larger than limits.request (%zu bytes)",
				    max_size);
		if (message->attachment_count == MESSAGE_MAX_ATTACHMENTS)
			return FAIL(err, JITD_LIMIT, "a message may have %d attachments at most",
				    MESSAGE_MAX_ATTACHMENTS);

		struct blob **grown = array_grow(message->attachments, message->attachment_count,
						 sizeof(struct blob *));

		if (!grown)
			return FAIL_NO_MEMORY(err);
		message->attachments = grown;
		if (!(grown[message->attachment_count] = blob_new(size)))
			return FAIL_NO_MEMORY(err);
		message->attachment_count++;
		message->size += size;
	}
	return walk.broken ? FAIL(err, JITD_INVALID, "attachments must be an array of sizes") : 0;
}

int message_new(struct bytes line, size_t max_size, struct message **out, struct error *err)
{
	struct message *message = calloc(1, sizeof(*message));

	if (!message || !(message->line = blob_copy(line))) {
		free(message);
		return FAIL_NO_MEMORY(err);
	}
	*out = message;
	message->size = line.size;

	struct bytes sizes = split_members(message);

	return sizes.size ? allocate_attachments(message, sizes, max_size, err) : 0;
}

void message_free(struct message *message)
{
	if (!message)
		return;
	for (size_t i = 0; i < message->attachment_count; i++)
		blob_unref(message->attachments[i]);
	free(message->attachments);
	blob_unref(message->line);
	free(message);
}

struct blob *message_attachment(const struct message *message, const json_t *index)
{
	size_t at = (size_t)json_integer_value(index);

	return json_is_integer(index) && at < message->attachment_count ? message->attachments[at]
									: nullptr;
}

int message_error(const struct message *message, struct error *err)
{
	json_t *error = span_parse(message->error, nullptr);
	const char *text = json_text(error, "message");

	error_set(err, status_from_rpc(json_int(error, "code")), "%s",
		  *text ? text : "the reply has neither a result nor a readable error");
	json_decref(error);
	return -1;
}

void message_begin_request(struct text *line, uint64_t id, const char *method)
{
	text_add(line, "{\"jsonrpc\":\"2.0\"");
	if (id)
		text_add_number_member(line, "id", id);
	text_add_string_member(line, "method", method);
	text_add(line, ",\"params\":");
}

static void begin_reply(struct text *line, struct bytes id)
{
	text_add(line, "{\"jsonrpc\":\"2.0\",\"id\":");
	text_add_bytes(line, id.size ? id : bytes_of("null"));
}

void message_begin_result(struct text *line, struct bytes id)
{
	begin_reply(line, id);
	text_add(line, ",\"result\":");
}

void message_end(struct text *line, const struct slice *attachments, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		text_add(line, i ? "," : ",\"attachments\":[");
		text_add_number(line, attachments[i].bytes.size);
	}
	text_add(line, count ? "]}\n" : "}\n");
}

void message_add_error(struct text *line, int code, const struct error *err)
{
	text_format(line, "{\"code\":%d", code);
	text_add_string_member(line, "message", err->message);
	text_format(line, ",\"data\":{\"kind\":\"%s\"}}", status_info(err->status)->name);
}

void message_write_error(struct text *line, struct bytes id, int code, const struct error *err)
{
	begin_reply(line, id);
	text_add(line, ",\"error\":");
	message_add_error(line, code, err);
	message_end(line, nullptr, 0);
}
