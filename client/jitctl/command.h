/* What the commands of jitctl share. Each has a file of its own. */
#pragma once

#include <getopt.h>

#include "client/jitctl/screen.h"
#include "client/lib/result.h"
#include "client/lib/session.h"
#include "protocol/quantity.h"

/* One use of an option, by its long name. */
struct given {
	const char *name, *value;
};

/* The command line, parsed. What was not given is null. */
struct arguments {
	const char *socket;
	bool json;
	const char *operand; /* the first */
	const char **operands;
	size_t operand_count;
	char **words; /* of a command line, ending with null */
	const char *output, *emit, *load, *options, *language, *depfile, *c_array;
	const char **expressions; /* ending with null */
	const char **flags;       /* for the compiler, ending with null */
	struct given *given;      /* ending with a null name */
};

struct command {
	const char *name;
	const char *synopsis;
	const char *summary;
	const char *details; /* for --help; may be null */
	enum {
		NO_OPERAND,
		OPTIONAL_OPERAND,
		NEEDS_OPERAND,
		MANY_OPERANDS,
		COMMAND_LINE,  /* all from the first operand on is another program's */
		TOOL_ARGUMENTS /* and so is all after the command's name */
	} operand;
	bool takes_kernel_options;
	/* Returns an exit status, or -1 with an error to print. */
	int (*run)(const struct arguments *arguments, struct session *session, struct error *err);
	const char *own_options; /* long names, with a space before and after each; may be null */
	bool takes_tvm_settings; /* as flags, and with -D */
};

extern const struct command compile_command, link_command, load_command, key_command,
	options_command;
extern const struct command status_command, stats_command, stop_command, run_command, env_command,
	nvcc_command, config_command;
extern const struct command explain_command, batch_command, sweep_command, top_command,
	doctor_command, complete_command, build_tvm_command;
extern const struct command list_command, show_command, remove_command, gc_command, verify_command,
	export_command, import_command;

/* main.c */
extern const struct command *const commands[]; /* ending with null */
extern const struct option long_options[];
bool command_takes(const struct command *command, const struct option *option);

/* The last value of an option, "" for one that has none, or null. */
const char *argument(const struct arguments *arguments, const char *name);
/* Appends a member for a size or a duration, in units of `scale`, if the option was given. */
int argument_quantity(const struct arguments *arguments, const char *name,
		      const struct quantity *kind, const char *member, uint64_t scale,
		      struct text *out, struct error *err);

extern const char kernel_options_help[];
extern const char *const env_format_names[];

/* As the name ends, or else by what the source holds. The name may be null. */
enum jitd_language language_of(const char *name, struct bytes source);

/* Reads the operand, if there is one, and makes the request. The caller frees `*source`. */
int kernel_request(const struct arguments *arguments, struct jitd_request *request,
		   struct blob **source, struct error *err);

/* Compiles or links, and writes and prints all that the arguments ask for. Returns as a command
 * does. */
int build_and_report(const struct arguments *arguments, const struct jitd_request *request,
		     struct session *session, struct error *err);

/* Calls the daemon. Null for an error, but not for a kernel that failed. */
struct jitd_result *ask_daemon(struct session *session, const struct call_spec *spec,
			       struct error *err);

/* Likewise, with the members of the params. */
struct jitd_result *ask_method(struct session *session, const char *method, const char *members,
			       struct error *err);

/* Runs a method that has no params, and prints its result with `print`, or as JSON. */
int show_method(const struct arguments *arguments, struct session *session, const char *method,
		void (*print)(const json_t *result), struct error *err);

/* Prints the member `load` of a result. */
void print_load(const json_t *load);

/* Writes a file, or standard output for "-". A regular file that fails half-way is removed. */
int write_output(const char *path, struct bytes bytes, struct error *err);
/* A stream of its own on a standard descriptor. */
FILE *open_copy(int fd, const char *mode);
/* Opens the command's one input file, or standard input for "-". */
FILE *open_input(const char *path, struct error *err);

int write_c_array(const struct arguments *arguments, struct bytes output, struct error *err);
int write_depfile(const struct arguments *arguments, const json_t *dependencies, struct error *err);

/* For errors that the protocol has no status for. */
extern int exit_status_override;
