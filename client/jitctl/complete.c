/* jitctl complete, which the scripts of all three shells call. */
#include "client/jitctl/command.h"
#include "config.h"
#include "protocol/options/option.h"

static void offer(const char *typed, const char *prefix, const char *word, const char *suffix)
{
	char whole[256];

	snprintf(whole, sizeof(whole), "%s%s%s", prefix, word, suffix);
	if (bytes_start_with(bytes_of(whole), typed))
		puts(whole);
}

static void offer_all(const char *typed, const char *const *words)
{
	for (; *words; words++)
		offer(typed, "", *words, "");
}

/* `suffix` null: as the compiler's flags. */
static void offer_options(const char *typed, const char *suffix)
{
	for (const struct option_family *const *family = option_families; *family; family++)
		for (const struct option_info *option = (*family)->options;
		     option < (*family)->options + (*family)->count; option++)
			if (option->use != USE_REFUSED && (suffix || option->flag))
				offer(typed, suffix ? "" : "--",
				      suffix ? option->name : option->flag, suffix ? suffix : "");
}

static bool offer_values(const char *typed, const char *option)
{
	char targets[] = PTX_COMPILER_TARGETS;

	if (strcmp(option, "--options") == 0 || strcmp(option, "--vary") == 0)
		offer_options(typed, "=");
	else if (strcmp(option, "--emit") == 0)
		offer_all(typed, emit_names);
	else if (strcmp(option, "--load") == 0)
		offer_all(typed, load_names);
	else if (strcmp(option, "--language") == 0 || strcmp(option, "-x") == 0)
		offer_all(typed, language_names);
	else if (strcmp(option, "--arch") == 0)
		for (char *rest = targets; rest;)
			offer(typed, "", strsep(&rest, " "), "");
	else
		return false;
	return true;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	const struct command *command = nullptr;
	bool is_past_dashes = false;
	char **last = arguments->words;

	(void)session, (void)err;
	for (; last[1]; last++) {
		is_past_dashes |= strcmp(*last, "--") == 0;
		for (size_t i = 0; !command && commands[i]; i++)
			command = strcmp(*last, commands[i]->name) == 0 ? commands[i] : nullptr;
	}
	if (last > arguments->words && offer_values(*last, last[-1]))
		return 0;
	for (size_t i = 0; !command && commands[i]; i++)
		offer(*last, "", commands[i]->name, "");
	for (size_t i = 0; command == &build_tvm_command && **last == '-' && i < tvm_family.count;
	     i++) {
		struct text flag = {};

		text_add_replacing(&flag, bytes_of(tvm_family.options[i].name), "_", "-");
		offer(*last, "--", text_string(&flag), "");
		text_fini(&flag);
	}
	if (command == &options_command && **last != '-')
		offer_options(*last, "");
	else if (command == &env_command && **last != '-')
		offer_all(*last, env_format_names);
	else if (command && is_past_dashes && command->takes_kernel_options)
		offer_options(*last, nullptr);
	else if (**last == '-' && !is_past_dashes)
		for (const struct option *option = long_options; option->name; option++)
			if (command_takes(command ? command : &status_command, option))
				offer(*last, "--", option->name, "");
	return 0;
}

const struct command complete_command = {
	"complete",
	"WORD...",
	"List how the last of these arguments may go on, for a shell's completion",
	nullptr,
	TOOL_ARGUMENTS,
	false,
	run,
};
