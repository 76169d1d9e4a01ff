/* jitctl config */
#include "client/jitctl/command.h"

static void print(const json_t *settings)
{
	const char *name;
	json_t *setting;

	json_object_foreach((json_t *)settings, name, setting) {
		const int width = 18 - (int)strlen(json_text(setting, "value"));

		printf("%-19s = ", name);
		print_text(stdout, json_text(setting, "value"));
		printf("%*s # ", width > 0 ? width : 0, "");
		print_text(stdout, json_text(setting, "origin"));
		putchar('\n');
	}
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	return show_method(arguments, session, "config", print, err);
}

const struct command config_command = {
	"config", "",         "Show each of the daemon's settings, and where it came from",
	nullptr,  NO_OPERAND, false,
	run,
};
