/* jitctl: reads the command line, and runs one command. */
#include <getopt.h>
#include <stdlib.h>
#include <sysexits.h>

#include "client/jitctl/command.h"
#include "config.h"
#include "protocol/io.h"
#include "protocol/options/set.h"
#include "protocol/places.h"

const struct command *const commands[] = {
	&compile_command,   &link_command,    &load_command,   &key_command,    &explain_command,
	&batch_command,     &sweep_command,   &run_command,    &env_command,    &nvcc_command,
	&build_tvm_command, &options_command, &status_command, &stats_command,  &top_command,
	&doctor_command,    &config_command,  &stop_command,   &list_command,   &show_command,
	&remove_command,    &gc_command,      &verify_command, &export_command, &import_command,
	&complete_command,  nullptr,
};

constexpr int OPERAND = 1;

enum {
	SOCKET = 256,
	JSON,
	VERSION,
	OWN,
	ARCH,
	EMIT,
	LOAD,
	OPTIONS,
	DEPFILE,
	EXPRESSION,
	C_ARRAY,
	LTO,
	FALLBACK_PTX
};

const struct option long_options[] = {
	{ "socket", required_argument, nullptr, SOCKET },
	{ "json", no_argument, nullptr, JSON },
	{ "help", no_argument, nullptr, 'h' },
	{ "version", no_argument, nullptr, VERSION },
	{ "arch", required_argument, nullptr, ARCH },
	{ "emit", required_argument, nullptr, EMIT },
	{ "load", required_argument, nullptr, LOAD },
	{ "options", required_argument, nullptr, OPTIONS },
	{ "depfile", required_argument, nullptr, DEPFILE },
	{ "name-expression", required_argument, nullptr, EXPRESSION },
	{ "language", required_argument, nullptr, 'x' },
	{ "c-array", required_argument, nullptr, C_ARRAY },
	{ "lto", no_argument, nullptr, LTO },
	{ "fallback-ptx", no_argument, nullptr, FALLBACK_PTX },
	{ "output", required_argument, nullptr, 'o' },
	{ "name", required_argument, nullptr, OWN },
	{ "stage", required_argument, nullptr, OWN },
	{ "user", required_argument, nullptr, OWN },
	{ "since", required_argument, nullptr, OWN },
	{ "all", no_argument, nullptr, OWN },
	{ "max-size", required_argument, nullptr, OWN },
	{ "unused-for", required_argument, nullptr, OWN },
	{ "require-hit", no_argument, nullptr, OWN },
	{ "record", required_argument, nullptr, OWN },
	{ "vary", required_argument, nullptr, OWN },
	{ "kernel", required_argument, nullptr, OWN },
	{ "csv", no_argument, nullptr, OWN },
	{ "interval", required_argument, nullptr, OWN },
	{ "build-type", required_argument, nullptr, OWN },
	{ "target", required_argument, nullptr, OWN },
	{ "print-cmake", no_argument, nullptr, OWN },
	{ "once", no_argument, nullptr, OWN },
	{},
};

struct parse {
	struct arguments arguments;
	const struct command *command;
	size_t flag_count, expression_count;
	size_t given_count;
	const char *kernel_option; /* a flag for the compiler that was given */
	bool help, version;
};

static void print_help(const struct command *command)
{
	if (command) {
		printf("Usage: jitctl %s %s\n%s.\n%s%s\n", command->name, command->synopsis,
		       command->summary, command->details ? "\n" : "",
		       command->details ? command->details : "");
	} else {
		puts("Usage: jitctl COMMAND [ARGUMENT]...\nCompiles CUDA kernels through jitd.\n");
		for (size_t i = 0; commands[i]; i++)
			printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
		putchar('\n');
	}
	puts("  --json             print one JSON object\n"
	     "  --socket PATH      the daemon to use (default: $JITD_SOCKET, the system's, or the\n"
	     "                     user's own, which is started if need be)\n"
	     "  --help, --version\n\n"
	     "Exit status: 0 done, 1 the kernel did not compile or load, 64 bad usage or a bad "
	     "option,\n"
	     "66 or 73 a file could not be read or written, 69 no daemon, 70 the compiler "
	     "crashed,\n"
	     "75 a limit was hit.");
}

static int take_operand(struct parse *parse, const char *word, struct error *err)
{
	if (parse->command) {
		if ((parse->arguments.operand && parse->command->operand != MANY_OPERANDS) ||
		    parse->command->operand == NO_OPERAND)
			return FAIL(err, JITD_INVALID, "unexpected argument '%s'", word);
		parse->arguments.operands[parse->arguments.operand_count++] = word;
		parse->arguments.operand = parse->arguments.operands[0];
		return 0;
	}
	for (size_t i = 0; commands[i]; i++)
		if (strcmp(word, commands[i]->name) == 0)
			parse->command = commands[i];
	parse->help |= strcmp(word, "help") == 0;
	return parse->command || parse->help
		       ? 0
		       : FAIL(err, JITD_INVALID, "unknown command '%s'; `jitctl --help` lists all",
			      word);
}

static void add_flag(struct parse *parse, const char *flag, const char *value)
{
	parse->arguments.flags[parse->flag_count++] = flag;
	if (value)
		parse->arguments.flags[parse->flag_count++] = value;
}

/* Where the value of an option goes, if that is all there is to it. */
static const char **place_of(struct parse *parse, int option)
{
	struct arguments *arguments = &parse->arguments;

	switch (option) {
	case SOCKET:
		return &arguments->socket;
	case EMIT:
		return &arguments->emit;
	case LOAD:
		return &arguments->load;
	case OPTIONS:
		return &arguments->options;
	case DEPFILE:
		return &arguments->depfile;
	case C_ARRAY:
		return &arguments->c_array;
	case EXPRESSION:
		return &arguments->expressions[parse->expression_count++];
	case 'o':
		return &arguments->output;
	case 'x':
		return &arguments->language;
	default:
		return nullptr;
	}
}

bool command_takes(const struct command *command, const struct option *option)
{
	char word[32];

	snprintf(word, sizeof(word), " %s ", option->name);
	return option->val == 'h' || (option->val >= SOCKET && option->val < OWN) ||
	       (option->val != OWN && command->takes_kernel_options) ||
	       (command->own_options && strstr(command->own_options, word));
}

static const struct option *find_option(int value, int index)
{
	for (const struct option *option = long_options; index < 0 && option->name; option++)
		if (option->val == value)
			return option;
	return index < 0 ? nullptr : &long_options[index];
}

static int check_options(const struct parse *parse, struct error *err)
{
	for (const struct option *option = long_options; option->name; option++)
		if (argument(&parse->arguments, option->name) &&
		    !command_takes(parse->command, option))
			return FAIL(err, JITD_INVALID, "%s does not take --%s",
				    parse->command->name, option->name);
	if (parse->kernel_option && !parse->command->takes_kernel_options &&
	    !parse->command->takes_tvm_settings)
		return FAIL(err, JITD_INVALID, "%s does not take %s", parse->command->name,
			    parse->kernel_option);
	return 0;
}

static int take_option(struct parse *parse, int option, const char *word, const char *value,
		       struct error *err)
{
	const char **place = place_of(parse, option);

	if (option < SOCKET && strchr("IDU", option))
		parse->kernel_option = word;
	if (option == OPTIONS && parse->arguments.options)
		return FAIL(err, JITD_INVALID, "--options may be given only once");
	if (place)
		*place = value;
	else if (option == OPERAND)
		return take_operand(parse, value, err);
	else if (option == ARCH)
		add_flag(parse, strchr(value, ',') ? "--targets" : "-arch", value);
	else if (option == LTO || option == FALLBACK_PTX)
		add_flag(parse, option == LTO ? "--dlto" : "--fallback-ptx", nullptr);
	else if (option == 'I' || option == 'D' || option == 'U')
		add_flag(parse, option == 'I' ? "-I" : option == 'D' ? "-D" : "-U", value);
	else if (option == ':')
		return FAIL(err, JITD_INVALID, "%s needs a value", word);
	else if (option == '?')
		return FAIL(err, JITD_INVALID,
			    "unknown option '%s'; the compiler's own flags go after --", word);
	parse->arguments.json |= option == JSON;
	parse->help |= option == 'h';
	parse->version |= option == VERSION;
	return 0;
}

/* Takes a flag that getopt does not know, with its value, if it may be one of TVM's settings. */
static bool take_setting(struct parse *parse, const char *word, const char *next)
{
	struct option_set set = { .only = &tvm_family };
	struct option_ref ref;

	if (!parse->command || !parse->command->takes_tvm_settings ||
	    !bytes_start_with(bytes_of(word), "--"))
		return false;

	const bool is_known = options_find_flag(&set, (struct bytes){ word, strcspn(word, "=") },
						&ref, nullptr) == 0;
	const bool has_next = next && !strchr(word, '=') && *next != '-';

	if (!is_known && parse->command->takes_kernel_options)
		return false;
	add_flag(parse, word, has_next ? next : nullptr);
	optind += has_next;
	return true;
}

static bool takes_command_line(const struct parse *parse)
{
	return parse->command && parse->command->operand >= COMMAND_LINE;
}

static int parse_arguments(int argc, char **argv, struct parse *parse, struct error *err)
{
	struct error later;
	int result = 0;

	/* After a mistake the rest is still read, for a --json that says how to report it. */
	for (int at = optind, option, index = -1;
	     (option = getopt_long(argc, argv, "-:ho:x:I:D:U:", long_options, &index)) != -1;
	     at = optind, index = -1) {
		const struct option *known = find_option(option, index);
		const char *value = optarg ? optarg : "";

		if (known)
			parse->arguments.given[parse->given_count++] =
				(struct given){ known->name, value };
		if (option == OPERAND && takes_command_line(parse)) {
			optind = at;
			break;
		}
		if (option == '?' && take_setting(parse, argv[at], argv[optind]))
			continue;
		result |= take_option(parse, option, argv[at], value, result ? &later : err);
		if (parse->command && parse->command->operand == TOOL_ARGUMENTS)
			break;
	}
	if (takes_command_line(parse)) {
		parse->arguments.words = argv + optind;
		parse->arguments.operand = argv[optind];
	}
	for (; optind < argc && !takes_command_line(parse); optind++) {
		parse->kernel_option = argv[optind];
		add_flag(parse, argv[optind], nullptr);
	}
	if (result < 0 || parse->help || parse->version)
		return result;
	if (!parse->command)
		return FAIL(err, JITD_INVALID, "no command; `jitctl --help` lists them");
	if (check_options(parse, err) < 0)
		return -1;
	if (parse->command->operand >= NEEDS_OPERAND && !parse->arguments.operand)
		return FAIL(err, JITD_INVALID, "usage: jitctl %s %s", parse->command->name,
			    parse->command->synopsis);
	return 0;
}

static int run(const struct parse *parse, struct error *err)
{
	const char *socket = parse->arguments.socket;

	if (parse->help) {
		print_help(parse->command);
		return 0;
	}
	if (parse->version) {
		puts("jitctl " JITD_VERSION);
		return 0;
	}

	struct session *session = session_new(socket ? socket : environment("JITD_SOCKET"));
	int status = session ? parse->command->run(&parse->arguments, session, err)
			     : FAIL_NO_MEMORY(err);

	progress_end();
	session_free(session);
	return status;
}

static int report_error(const struct error *err, bool json)
{
	if (json) {
		struct jitd_result *result = result_from_error(err);

		puts(jitd_result_json(result));
		jitd_result_free(result);
	}
	fputs("jitctl: ", stderr);
	print_text(stderr, err->message);
	fputc('\n', stderr);
	return exit_status_override ? exit_status_override : status_info(err->status)->exit_code;
}

int main(int argc, char **argv)
{
	/* Each word gives at most two flags, one name expression or one operand. */
	const char **words = calloc(4 * (size_t)argc + 2, sizeof(char *));
	struct given *given = calloc((size_t)argc + 1, sizeof(*given));
	struct parse parse = { .arguments = { .flags = words,
					      .expressions = words ? words + 2 * argc + 1 : nullptr,
					      .operands = words ? words + 3 * argc + 2 : nullptr,
					      .given = given } };
	struct error err;

	io_hold_streams();

	int status =
		words && given ? parse_arguments(argc, argv, &parse, &err) : FAIL_NO_MEMORY(&err);

	if (status == 0)
		status = run(&parse, &err);
	if (status < 0)
		status = report_error(&err, parse.arguments.json);
	free(words);
	free(given);
	return fflush(stdout) == 0 || status ? status : EX_IOERR;
}
