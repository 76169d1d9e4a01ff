/* jitctl stats */
#include "client/jitctl/command.h"

static void print(const json_t *stats)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)stats, name, value) {
		if (bytes_start_with(bytes_of(name), "bypassed_") && !json_integer_value(value))
			continue;
		printf("%-20s ", name);
		if (strstr(name, "_bytes"))
			print_size(json_integer_value(value));
		else
			printf("%lld", json_integer_value(value));
		if (strcmp(name, "hits") == 0 && json_int(stats, "requests"))
			printf(" (%.1f%%)", 100 * json_number_value(value) /
						    (double)json_int(stats, "requests"));
		putchar('\n');
	}
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	return show_method(arguments, session, "stats", print, err);
}

const struct command stats_command = {
	"stats",
	"",
	"Show the daemon's counters since it started, and the size of the cache",
	nullptr,
	NO_OPERAND,
	false,
	run,
};
