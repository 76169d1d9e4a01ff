/* A call of a tool in words, for people and for a later replay. */
#include <unistd.h>

#include "client/dropin/tool/tool.h"
#include "client/lib/record.h"
#include "protocol/io.h"
#include "protocol/places.h"

static void add_target(const struct tool_call *call, struct text *out)
{
	for (char **word = call->argv + 1; *word; word++) {
		const char *target = strstr(*word, "sm_");

		if (target && *word != call->source && *word != call->output &&
		    !strchr(*word, '/')) {
			text_add_key(out, "arch");
			text_add_json(out,
				      (struct bytes){ target, strspn(target, "sm_0123456789af") });
			return;
		}
	}
}

/* A flag has the words after it as its value. Paths that may move are not in the key, nor here. */
static void add_options(const struct tool_call *call, struct text *out)
{
	json_t *options = json_object();
	struct bytes flag = bytes_of("");
	struct text value = {};
	bool passes_on = false; /* the next word is a flag for another program */

	for (struct bytes rest = text_bytes(&call->fixed), word; bytes_split(&rest, '\0', &word);) {
		const bool is_flag = *word.data == '-' && !passes_on;

		if (is_flag) {
			bytes_split(&word, '=', &flag);
			text_truncate(&value, 0);
			text_add_bytes(&value,
				       json_bytes(json_object_getn(options, flag.data, flag.size)));
		} else if (*word.data == '\1' || !flag.size ||
			   bytes_are(word, path_base(call->source))) {
			continue;
		}
		passes_on = is_flag && !word.size &&
			    (bytes_start_with(flag, "-X") || bytes_find(flag, "-options"));
		text_format(&value, "%s%.*s", value.size && word.size ? " " : "", BYTES_ARGS(word));
		json_object_setn_new(options, flag.data, flag.size,
				     json_string(text_string(&value)));
	}
	text_add_key(out, "options");
	text_add_tree(out, options);
	json_decref(options);
	text_fini(&value);
}

void tool_describe(const struct tool_call *call, struct text *out)
{
	text_add(out, "\"about\":{");
	text_add_string_member(out, "name", call->source);
	text_add_digest_member(out, "source", &call->source_digest);
	text_add_string_member(out, "compiler", call->program);
	add_target(call, out);
	add_options(call, out);
	names_describe(&call->folders, out);
	text_add(out, "}");
}

void tool_record(const struct tool_call *call, const char *path)
{
	struct blob *source = io_read_file(call->source, (size_t)1 << 30);
	struct text line = {};
	struct path here;
	bool names_output = false;
	bool moves_depfile = !call->names_depfile;

	text_add(&line, "{");
	text_add_string_member(&line, "tool", call->tool->name);
	text_add(&line, ",\"argv\":[");
	for (char **word = call->argv; *word; word++) {
		names_output |= strcmp(*word, call->output) == 0 &&
				!tool_takes_target(word[-(word > call->argv)]);
		moves_depfile |= call->names_depfile && strcmp(*word, call->depfile) == 0;
		text_add_comma(&line);
		text_add_json(&line, bytes_of(*word));
	}
	/* The replay's output has another name. */
	if (call->depfile && !call->names_target) {
		text_add(&line, ",\"-MT\",");
		text_add_json(&line, bytes_of(call->output));
	}
	text_add(&line, "]");
	if (call->names_depfile)
		text_add_string_member(&line, "depfile", call->depfile);
	if (source && names_output && moves_depfile && getcwd(here.text, sizeof(here.text))) {
		text_add_string_member(&line, "cwd", here.text);
		text_add_string_member(&line, "output", call->output);
		text_add_string_member(&line, "name", call->source);
		record_add_source(blob_bytes(source), &line);
		record_line(path, &line);
	}
	text_fini(&line);
	blob_unref(source);
}
