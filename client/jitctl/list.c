/* jitctl list */
#include <time.h>

#include "client/jitctl/entries.h"

static int print_json(struct walk *walk, struct bytes row, struct bytes packed, struct error *err)
{
	(void)packed, (void)err;
	printf("%s%.*s", walk->count ? "," : "{\"entries\":[", BYTES_ARGS(row));
	return 0;
}

static int print_row(struct walk *walk, struct bytes row, struct bytes packed, struct error *err)
{
	json_t *entry = span_parse(row, nullptr);
	const json_t *about = json_object_get(entry, "about");

	(void)packed, (void)err;
	if (!walk->count)
		printf("%s%-12s  %-9s %-8s %10s %8s  %s%s\n", colour(BOLD), "KEY", "STAGE", "ARCH",
		       "SIZE", "IDLE", "NAME", colour(PLAIN));
	printf("%.12s  ", json_text(entry, "key"));
	print_cell(json_text(about, "stage"), 10);
	print_cell(json_text(about, "arch"), 8);
	printf(" %10s %8s  ", size_in_words(json_int(entry, "size")).text,
	       time_in_words((time(nullptr) - json_int(entry, "used_at")) * 1000).text);
	print_cell(json_text(about, "name"), 0);
	putchar('\n');
	json_decref(entry);
	return 0;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct walk walk = { .visit = arguments->json ? print_json : print_row };
	const int status = walk_entries(arguments, session, &walk, err);

	if (arguments->json && (status == 0 || walk.count))
		puts(walk.count ? "]}" : "{\"entries\":[]}");
	return status;
}

const struct command list_command = {
	"list",
	"[FILTER]...",
	"List the cache's entries that you have used; the daemon's owner sees all",
	FILTER_HELP,
	NO_OPERAND,
	false,
	run,
	FILTER_OPTIONS,
};
