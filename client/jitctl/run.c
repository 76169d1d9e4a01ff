/* jitctl run and jitctl env, which set up the drop-ins in two ways. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "client/dropin/tool/tool.h"
#include "client/jitctl/command.h"
#include "client/lib/dial.h"
#include "client/lib/record.h"
#include "config.h"
#include "protocol/places.h"

constexpr int EXIT_CANNOT_RUN = 126;
constexpr int EXIT_NOT_FOUND = 127;

/* Appends NAME=VALUE and a NUL, with `item` added to the list that the variable has now. */
static void extend(struct text *out, const char *name, const char *item)
{
	const char *now = environment(name);

	text_format(out, "%s=%s", name, now ? now : "");
	if (!now || !strstr(now, item))
		text_format(out, "%s%s", now ? ":" : "", item);
	text_add_bytes(out, (struct bytes){ "", 1 });
}

static int list_variables(const struct arguments *arguments, struct text *out, struct error *err)
{
	struct path found;
	struct path library;

	if (!place_program("libjitd-preload.so", BIN_TO_LIB, &found) ||
	    !realpath(found.text, library.text))
		return FAIL(err, JITD_UNAVAILABLE,
			    "libjitd-preload.so is not installed beside jitctl");
	if (strpbrk(library.text, " :"))
		return FAIL(err, JITD_UNAVAILABLE,
			    "LD_PRELOAD cannot name %s: install jitd in a path without spaces and "
			    "colons",
			    library.text);
	extend(out, "LD_PRELOAD", library.text);
	/* A program under AddressSanitizer would refuse to start after any preloaded library. */
	extend(out, "ASAN_OPTIONS", "verify_asan_link_order=0");
	if (arguments->socket) {
		if (!path_absolute(arguments->socket, &found))
			return FAIL(err, JITD_INVALID, "%s: %s", arguments->socket,
				    strerror(errno));
		text_format(out, "JITD_SOCKET=%s%c", found.text, 0);
	}
	if (argument(arguments, "record")) {
		const int fd = open(argument(arguments, "record"),
				    O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

		if (fd < 0 || close(fd) < 0 ||
		    !path_absolute(argument(arguments, "record"), &found))
			return FAIL(err, JITD_INVALID, "cannot write %s: %s",
				    argument(arguments, "record"), strerror(errno));
		text_format(out, RECORD_VARIABLE "=%s%c", found.text, 0);
	}
	return out->failed ? FAIL_NO_MEMORY(err) : 0;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	const struct tool *const tools[] = { &nvcc_tool, &ptxas_tool };
	struct text variables = {};

	if (list_variables(arguments, &variables, err) < 0) {
		text_fini(&variables);
		return -1;
	}

	/* The user's own daemon warms up while the program starts. If none does, the drop-ins cope.
	 */
	const int fd = dial(session->socket, true, err);

	if (fd >= 0)
		close(fd);
	for (struct bytes rest = text_bytes(&variables), each; bytes_split(&rest, '\0', &each);)
		putenv((char *)each.data);
	/* This process has no preloaded library to redirect these. */
	for (size_t i = 0; i < COUNT(tools); i++)
		if (strcmp(path_base(arguments->words[0]), tools[i]->name) == 0)
			_exit(tool_main(tools[i], arguments->words, nullptr));
	execvp(arguments->words[0], arguments->words);
	exit_status_override = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	return FAIL(err, JITD_INVALID, "cannot run %s: %s", arguments->words[0], strerror(errno));
}

const struct command run_command = {
	"run",
	"[--record FILE] [--] COMMAND [ARGUMENT]...",
	"Run an unchanged program, with its NVRTC, ptxas and nvcc calls served by jitd",
	"If jitd cannot serve a call, the real tool runs; JITD_STRICT=1 makes that an error.\n\n"
	"  --record FILE      append the program's requests to FILE, for `jitctl batch`\n",
	COMMAND_LINE,
	false,
	run,
	" record ",
};

/* How each format starts a line, and the characters that it needs a backslash before. */
const char *const env_format_names[] = { "shell", "systemd", "docker", nullptr };
static const char *const formats[][2] = { { "export ", "\"\\$`" },
					  { "Environment=", "\"\\" },
					  { "ENV ", "\"\\$" } };

static void print_variable(int format, struct bytes name, struct bytes value)
{
	const bool is_unit = strcmp(env_format_names[format], "systemd") == 0;

	printf(is_unit ? "%s\"%.*s=" : "%s%.*s=\"", formats[format][0], BYTES_ARGS(name));
	for (const char *at = value.data; at < value.data + value.size; at++)
		printf("%s%c",
		       strchr(formats[format][1], *at) ? "\\"
		       : is_unit && *at == '%'         ? "%"
						       : "",
		       *at);
	puts("\"");
}

static int print_environment(const struct arguments *arguments, struct session *, struct error *err)
{
	const int format = name_parse(env_format_names,
				      bytes_of(arguments->operand ? arguments->operand : "shell"),
				      "the format", err);
	struct text variables = {};
	struct text json = {};
	const int result = format < 0 ? -1 : list_variables(arguments, &variables, err);

	for (struct bytes rest = text_bytes(&variables), value, name;
	     result == 0 && bytes_split(&rest, '\0', &value) && bytes_split(&value, '=', &name);) {
		text_add_comma(&json);
		text_format(&json, "\"%.*s\":", BYTES_ARGS(name));
		text_add_json(&json, value);
		if (!arguments->json)
			print_variable(format, name, value);
	}
	if (result == 0 && arguments->json)
		printf("{%s}\n", text_string(&json));
	text_fini(&variables);
	text_fini(&json);
	return result;
}

const struct command env_command = {
	"env",
	"[shell | systemd | docker]",
	"Print the environment of `jitctl run`, for a shell, a unit file or a Dockerfile",
	"In a shell: eval \"$(jitctl env)\"\n",
	OPTIONAL_OPERAND,
	false,
	print_environment,
};
