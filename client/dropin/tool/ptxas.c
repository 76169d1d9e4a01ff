/* Reads ptxas's arguments, and hands the plain calls of the daemon's own ptxas to its workers. */
#include <unistd.h>

#include "client/dropin/tool/tool.h"
#include "protocol/io.h"
#include "protocol/options/set.h"
#include "protocol/places.h"

static bool is_flag(struct bytes word, const char *short_flag, const char *flag)
{
	word.size = strcspn(word.data, "=");
	return bytes_are(word, short_flag) || bytes_are(word, flag);
}

/* The flags end up in `fixed`, and the files' names in no key. */
static int read_call(struct tool_call *call, struct obstacle *obstacle)
{
	unsigned sources = 0;

	obstacle->reason = BYPASS_FLAG;
	if (request_flags(&(struct jitd_request){ .flags = (const char *const *)call->argv + 1 },
			  &call->words, &obstacle->error) < 0)
		return -1;
	for (struct bytes rest = text_bytes(&call->words), word, next;
	     bytes_split(&rest, '\0', &word);) {
		if (bytes_are(word, "-") || is_flag(word, "-ias", "--input-as-string") ||
		    is_flag(word, "-h", "--help") || is_flag(word, "-V", "--version") ||
		    (is_flag(word, "-o", "--output-file") && call->output)) {
			sources = 2;
		} else if (is_flag(word, "-o", "--output-file")) {
			call->output = bytes_find(word, "=")             ? bytes_find(word, "=") + 1
				       : bytes_split(&rest, '\0', &next) ? next.data
									 : nullptr;
		} else if (*word.data != '-' && is_regular_file(word.data)) {
			call->source = word.data;
			sources++;
		} else {
			text_add_word(&call->fixed, word);
		}
	}
	if (sources != 1 || !call->output)
		return OBSTRUCT(obstacle, BYPASS_MODE, "it does not compile one file into another");
	/* A short name would be found in the log where it does not mean the file. */
	if (*call->source == '/')
		call->words.failed |= !folders_add_file(&call->folders, bytes_of(call->source));
	else
		text_format(&call->fixed, "%c%s%c", 1, call->source, 0);
	return 0;
}

/* jitd takes more spellings than ptxas does. `words` are one flag and its value. */
static bool is_canonical(const struct option_set *set, const struct option_info *option,
			 struct bytes words)
{
	const char *value = options_get(set, &ptx_family, option->name);
	const char *flag = bytes_start_with(words, "--") ? option->flag : option->short_flag;
	struct bytes rest = bytes_after(words, bytes_start_with(words, "--") ? 2 : 1);

	if (!flag || !value || !bytes_start_with(rest, flag))
		return false;
	rest = bytes_after(rest, strlen(flag));
	if (option->type == OPTION_SWITCH)
		return rest.size == 1;
	if (*rest.data == '=' || !*rest.data)
		rest = bytes_after(rest, 1);
	return rest.size == strlen(value) + 1 && strcmp(rest.data, value) == 0;
}

/* Whether the workers' library is sure to take these flags as the program does. Appends them as
 * JSON. */
static bool write_plain_flags(struct bytes rest, struct text *out)
{
	struct option_set set;
	struct error err;
	bool is_plain = true;

	options_init(&set, JITD_PTX);
	set.only = &ptx_family;
	text_add(out, "\"flags\":[");
	for (struct bytes word; is_plain && bytes_split(&rest, '\0', &word);) {
		const size_t count = set.count;
		const struct option_info *option;

		if (*word.data == 1 || bytes_are(word, "-m64"))
			continue;
		is_plain = word.size && options_add_flag(&set, word, &rest, &option, &err) == 0 &&
			   set.count == count + 1 &&
			   is_canonical(&set, option, bytes_between(word.data, rest.data)) &&
			   (option->use == USE_COMPILER || strcmp(option->name, "verbose") == 0) &&
			   strcmp(option->name, "device_debug") != 0;
		for (struct bytes words = bytes_between(word.data, rest.data);
		     bytes_split(&words, '\0', &word);) {
			text_add_comma(out);
			text_add_json(out, word);
		}
	}
	text_add(out, "]");
	is_plain =
		is_plain && !out->failed &&
		bytes_start_with(bytes_of(options_get(&set, &ptx_family, "gpu_name") ?: ""), "sm_");
	options_fini(&set);
	return is_plain;
}

static bool is_daemons_own(struct tool_call *call)
{
	struct text members = {};
	struct obstacle obstacle;

	text_add_string_member(&members, "path", call->argv[0]);

	struct jitd_result *result =
		dropin_call(call->session,
			    &(struct call_spec){ "has_ptxas", .job = &(struct client_job){},
						 .members = text_string(&members) },
			    nullptr, nullptr, &obstacle);
	const bool same = result && json_flag(result_tree(result), "same");

	jitd_result_free(result);
	text_fini(&members);
	return same;
}

/*
 * After any failure the caller's own ptxas runs, so the message and the status are its own. It also
 * gets a source that is not plain ASCII, which the workers would repair.
 */
static bool ask_workers(struct tool_call *call)
{
	struct jitd_result *result = nullptr;
	struct blob *source = nullptr;
	struct text flags = {};
	struct obstacle obstacle;

	if (write_plain_flags(text_bytes(&call->fixed), &flags) &&
	    is_utf8(bytes_of(call->source)) && is_daemons_own(call) &&
	    (source = io_read_file(call->source, INT_MAX)) && source->size &&
	    bytes_are_ascii(blob_bytes(source), 1)) {
		const struct jitd_request request = { sizeof(request), source->data, source->size,
						      call->source };

		result = dropin_call(
			call->session,
			&(struct call_spec){ "compile", &request, .members = flags.data }, nullptr,
			nullptr, &obstacle);
	}

	const bool served = jitd_result_status(result) == JITD_OK &&
			    io_write_file(call->output, result_attachment(result, 0));

	if (served)
		io_write_all(STDERR_FILENO, bytes_of(jitd_result_log(result)));
	jitd_result_free(result);
	blob_unref(source);
	text_fini(&flags);
	return served;
}

const struct tool ptxas_tool = { "ptxas", "JITD_PTXAS", 255, read_call, ask_workers };
