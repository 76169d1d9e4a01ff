/* jitctl show */
#include <time.h>

#include "client/jitctl/command.h"

static void print_line(const char *label, const json_t *value)
{
	struct text text = {};

	if (json_is_string(value))
		text_add_bytes(&text, json_bytes(value));
	else if (value)
		text_add_tree(&text, value);
	if (text.size) {
		printf("%-17s ", label);
		print_cell(text_string(&text), 0);
		putchar('\n');
	}
	text_fini(&text);
}

static void print(const json_t *entry)
{
	static const char *const members[] = { "stage",           "name",   "arch",
					       "compiler",        "source", "options",
					       "name_expressions" };
	const json_t *file;
	size_t i;

	print_line("key", json_object_get(entry, "key"));
	for (i = 0; i < COUNT(members); i++)
		print_line(members[i],
			   json_object_get(json_object_get(entry, "about"), members[i]));
	printf("%-17s %s, stored in %s\n", "output",
	       size_in_words(json_int(entry, "output_bytes")).text,
	       size_in_words(json_int(entry, "size")).text);
	printf("%-17s %s\n", "took", time_in_words(json_int(entry, "compile_ms")).text);
	printf("%-17s %s ago\n", "used",
	       time_in_words((time(nullptr) - json_int(entry, "used_at")) * 1000).text);
	json_array_foreach(json_object_get(entry, "files"), i, file)
		print_line(i ? "" : "files", file);
	if (json_int(entry, "absent_paths"))
		printf("%-17s %lld paths must stay absent\n", "", json_int(entry, "absent_paths"));
	if (*json_text(entry, "log"))
		putchar('\n');
	print_text(stdout, json_text(entry, "log"));
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct text members = {};

	text_add_string_member(&members, "key", arguments->operand);

	struct jitd_result *result = ask_method(session, "show", text_string(&members), err);
	const int status = !result             ? -1
			   : arguments->output ? write_output(arguments->output,
							      result_attachment(result, 0), err)
					       : 0;

	if (status == 0 && arguments->json)
		puts(jitd_result_json(result));
	else if (status == 0 && !arguments->output)
		print(result_tree(result));
	jitd_result_free(result);
	text_fini(&members);
	return status;
}

const struct command show_command = {
	"show",
	"KEY [-o OUT]",
	"Show one entry: what it was made from, its files and its log",
	"The start of a key is enough.\n\n  -o, --output OUT   write the entry's output instead\n",
	NEEDS_OPERAND,
	false,
	run,
	" output ",
};
