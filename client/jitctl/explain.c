/* jitctl explain */
#include "client/jitctl/command.h"
#include "protocol/io.h"

static void print_value(const json_t *value)
{
	struct text text = {};

	if (json_is_string(value))
		text_add(&text, json_string_length(value) ? json_string_value(value) : "given");
	else if (value && !json_is_null(value))
		text_add_tree(&text, value);
	print_cell(text.size ? text.data : "not given", 0);
	text_fini(&text);
}

static void print_difference(const json_t *difference)
{
	const char *what = json_text(difference, "what");
	const bool has_both = !json_is_null(json_object_get(difference, "was")) &&
			      !json_is_null(json_object_get(difference, "now"));

	printf("  %s%s%s", colour(YELLOW), what, *json_text(difference, "name") ? " " : "");
	print_cell(json_text(difference, "name"), 0);
	printf("%s: ", colour(PLAIN));
	if (strcmp(what, "folder") == 0) {
		fputs("the result holds the path of its source or headers, and they have moved",
		      stdout);
	} else if (strcmp(what, "file") == 0) {
		print_value(json_object_get(difference, "now"));
	} else if (strcmp(what, "source") == 0 || strcmp(what, "inline header") == 0) {
		fputs(has_both                                           ? "changed"
		      : json_is_null(json_object_get(difference, "was")) ? "added"
									 : "removed",
		      stdout);
	} else {
		fputs("was ", stdout);
		print_value(json_object_get(difference, "was"));
		fputs(", now ", stdout);
		print_value(json_object_get(difference, "now"));
	}
	putchar('\n');
}

static void print_miss(const json_t *miss)
{
	const json_t *request = json_object_get(miss, "request");
	const json_t *nearest = json_object_get(miss, "nearest");
	const json_t *differences = json_object_get(miss, "differences");
	const json_t *difference;
	size_t i;

	fputs(colour(BOLD), stdout);
	print_cell(!request                      ? "A call"
		   : *json_text(request, "name") ? json_text(request, "name")
						 : "A source with no name",
		   0);
	printf("%s %s", colour(PLAIN),
	       !request                  ? "ran uncached"
	       : json_int(miss, "at_us") ? "missed"
					 : "would miss");
	if (json_int(miss, "at_us"))
		printf(" %s ago",
		       time_in_words(((long long)wall_clock_us() - json_int(miss, "at_us")) / 1000)
			       .text);
	if (!request) {
		printf(" (%s): ", json_text(miss, "bypassed"));
		print_cell(json_text(miss, "detail"), 0);
		putchar('\n');
	} else if (json_array_size(differences)) {
		printf(". From the nearest entry%s%.12s, it differs in:\n", nearest ? " " : "",
		       json_text(nearest, "key"));
	} else if (nearest) {
		printf(". Entry %.12s has the same source and options, but is of another stage, "
		       "folder layout or environment.\n",
		       json_text(nearest, "key"));
	} else {
		puts(". None of your entries has its name or its source.");
	}
	json_array_foreach(differences, i, difference)
		print_difference(difference);
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct jitd_request request;
	struct blob *source;
	const json_t *miss;
	size_t i;

	if (kernel_request(arguments, &request, &source, err) < 0)
		return -1;
	request.load = JITD_LOAD_NEVER;

	struct jitd_result *result = ask_daemon(
		session, &(struct call_spec){ "explain", source ? &request : nullptr }, err);

	blob_unref(source);
	if (!result)
		return -1;
	if (arguments->json) {
		puts(jitd_result_json(result));
	} else {
		json_array_foreach(json_object_get(result_tree(result), "misses"), i, miss)
			print_miss(miss);
		if (!i)
			puts(arguments->operand ? "It would hit."
						: "You have had no miss since the daemon started.");
	}
	jitd_result_free(result);
	return 0;
}

const struct command explain_command = {
	"explain",
	"[FILE [OPTION]... [-- FLAGS...]]",
	"Say why a compile would miss or, with no file, why your recent ones did",
	kernel_options_help,
	OPTIONAL_OPERAND,
	true,
	run,
};
