#include "client/lib/result.h"

#include <stdlib.h>

struct jitd_result {
	enum jitd_status status;
	enum jitd_cache cache;
	struct message *reply; /* one of these two */
	struct error *error;

	json_t *tree;
	struct jitd_kernel *kernels;
	struct text json;
};

struct jitd_result *result_from_error(const struct error *err)
{
	struct jitd_result *result = calloc(1, sizeof(*result));

	if (!result || !(result->error = malloc(sizeof(*err)))) {
		free(result);
		return nullptr;
	}
	*result->error = *err;
	result->status = err->status;
	return result;
}

struct jitd_result *result_from_reply(struct message *reply)
{
	struct jitd_result *result = nullptr;
	struct error err;

	if (!reply->result.size) {
		message_error(reply, &err);
		message_free(reply);
		return result_from_error(&err);
	}
	if (!(result = calloc(1, sizeof(*result)))) {
		message_free(reply);
		return nullptr;
	}

	int cache = name_index(cache_names, span_unquote(span_member(reply->result, "cache")));

	result->reply = reply;
	result->status =
		bytes_are(span_member(reply->result, "ok"), "false") ? JITD_FAILED : JITD_OK;
	result->cache = cache < 0 ? JITD_CACHE_NONE : (enum jitd_cache)cache;
	return result;
}

json_t *result_tree(struct jitd_result *result)
{
	if (!result || !result->reply)
		return nullptr;
	if (!result->tree)
		result->tree = span_parse(result->reply->result, nullptr);
	return result->tree;
}

enum jitd_status jitd_result_status(const struct jitd_result *result)
{
	return result ? result->status : JITD_NO_MEMORY;
}

enum jitd_cache jitd_result_cache(const struct jitd_result *result)
{
	return result ? result->cache : JITD_CACHE_NONE;
}

const void *jitd_result_output(const struct jitd_result *result, size_t *size)
{
	const struct blob *output = result && result->reply && result->reply->attachment_count
					    ? result->reply->attachments[0]
					    : nullptr;

	if (size)
		*size = output ? output->size : 0;
	return output ? output->data : nullptr;
}

struct bytes result_span(const struct jitd_result *result)
{
	return result && result->reply ? result->reply->result : bytes_of("");
}

struct bytes result_attachment(const struct jitd_result *result, size_t index)
{
	return result && result->reply && index < result->reply->attachment_count
		       ? blob_bytes(result->reply->attachments[index])
		       : bytes_of("");
}

struct bytes result_named_output(const struct jitd_result *result, const char *name)
{
	struct bytes rest = result_attachment(result, 0);
	struct span_walk walk = span_walk(span_member(result_span(result), "outputs"), '{');
	uint64_t size;

	for (struct bytes each = {}, value;
	     span_next(&walk, &each, &value) && span_number(value, &size) && size <= rest.size;
	     rest = bytes_after(rest, size))
		if (bytes_are(each, name))
			return (struct bytes){ rest.data, size };
	return (struct bytes){};
}

const char *jitd_result_log(struct jitd_result *result)
{
	return json_text(result_tree(result), "log");
}

const char *jitd_result_lowered_name(struct jitd_result *result, const char *expression)
{
	return json_string_value(
		json_object_get(json_object_get(result_tree(result), "lowered_names"), expression));
}

const char *jitd_result_message(struct jitd_result *result)
{
	if (!result)
		return "out of memory";
	if (result->error)
		return result->error->message;
	if (result->status == JITD_OK)
		return "";

	const json_t *tree = result_tree(result);
	bool compiled = json_object_get(tree, "size") || !json_object_get(tree, "log");

	return compiled ? json_text(json_object_get(tree, "load"), "reason")
			: json_text(tree, "log");
}

const struct jitd_kernel *jitd_result_kernels(struct jitd_result *result, size_t *count)
{
	const json_t *kernels = json_object_get(result_tree(result), "kernels");
	const json_t *kernel;
	size_t i;

	*count = json_array_size(kernels);
	if (!result || !*count || result->kernels)
		return result ? result->kernels : nullptr;
	if (!(result->kernels = calloc(*count, sizeof(*result->kernels)))) {
		*count = 0;
		return nullptr;
	}
	json_array_foreach(kernels, i, kernel)
		result->kernels[i] = (struct jitd_kernel){
			.name = json_text(kernel, "name"),
			.registers = (unsigned)json_int(kernel, "registers"),
			.shared_bytes = (size_t)json_int(kernel, "shared_bytes"),
			.spill_bytes = (size_t)json_int(kernel, "spill_bytes"),
			.stack_bytes = (size_t)json_int(kernel, "stack_bytes"),
		};
	return result->kernels;
}

static void write_json(struct jitd_result *result)
{
	struct text *out = &result->json;

	text_add(out, "{");
	if (result->error) {
		text_add(out, "\"ok\":false,\"error\":");
		message_add_error(out, status_info(result->status)->rpc_code, result->error);
	} else {
		struct span_walk walk = span_walk(result->reply->result, '{');

		/* `output` only points into the message. */
		for (struct bytes name = {}, value; span_next(&walk, &name, &value);) {
			if (bytes_are(name, "output"))
				continue;
			text_add_comma(out);
			text_add_bytes(out, bytes_between(name.data - 1, value.data + value.size));
		}
	}
	text_add(out, "}");
}

const char *jitd_result_json(struct jitd_result *result)
{
	if (result && !result->json.size)
		write_json(result);
	if (!result || result->json.failed)
		return "{\"ok\":false,\"error\":{\"message\":\"out of memory\"}}";
	return result->json.data;
}

void jitd_result_free(struct jitd_result *result)
{
	if (!result)
		return;
	message_free(result->reply);
	free(result->error);
	json_decref(result->tree);
	free(result->kernels);
	text_fini(&result->json);
	free(result);
}
