#include "client/jitctl/command.h"

#include <errno.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "protocol/io.h"

int exit_status_override;

struct jitd_result *ask_daemon(struct session *session, const struct call_spec *spec,
			       struct error *err)
{
	struct jitd_result *result = session_call(session, spec, 0);
	enum jitd_status status = jitd_result_status(result);

	if (status == JITD_OK || status == JITD_FAILED)
		return result;
	error_set(err, status, "%s", jitd_result_message(result));
	jitd_result_free(result);
	return nullptr;
}

int show_method(const struct arguments *arguments, struct session *session, const char *method,
		void (*print)(const json_t *result), struct error *err)
{
	struct jitd_result *result = ask_method(session, method, nullptr, err);

	if (!result)
		return -1;
	if (arguments->json)
		puts(jitd_result_json(result));
	else
		print(result_tree(result));
	jitd_result_free(result);
	return 0;
}

struct jitd_result *ask_method(struct session *session, const char *method, const char *members,
			       struct error *err)
{
	return ask_daemon(
		session,
		&(struct call_spec){ method, .members = members && *members ? members : nullptr },
		err);
}

const char *argument(const struct arguments *arguments, const char *name)
{
	const char *value = nullptr;

	for (const struct given *at = arguments->given; at->name; at++)
		if (strcmp(at->name, name) == 0)
			value = at->value;
	return value;
}

int argument_quantity(const struct arguments *arguments, const char *name,
		      const struct quantity *kind, const char *member, uint64_t scale,
		      struct text *out, struct error *err)
{
	const char *value = argument(arguments, name);
	uint64_t number;

	if (value && !quantity_parse(kind, bytes_of(value), &number))
		return FAIL(err, JITD_INVALID, "--%s takes %s, not '%s'", name, kind->example,
			    value);
	if (value)
		text_add_number_member(out, member, (number + scale - 1) / scale);
	return 0;
}

int write_output(const char *path, struct bytes bytes, struct error *err)
{
	int fd = strcmp(path, "-") == 0 ? dup(STDOUT_FILENO) : io_open_output(path);
	bool written = fd >= 0 && io_write_all(fd, bytes) == 0;
	struct stat info;

	if (fd >= 0 && close(fd) == 0 && written)
		return 0;
	exit_status_override = EX_CANTCREAT;
	error_set(err, JITD_INVALID, "cannot write %s: %s", path, strerror(errno));
	if (fd >= 0 && strcmp(path, "-") != 0 && lstat(path, &info) == 0 && S_ISREG(info.st_mode))
		unlink(path);
	return -1;
}

FILE *open_copy(int fd, const char *mode)
{
	const int copy = dup(fd);

	return copy < 0 ? nullptr : fdopen(copy, mode);
}

FILE *open_input(const char *path, struct error *err)
{
	static char buffer[128 * 1024];
	FILE *file = strcmp(path, "-") == 0 ? open_copy(STDIN_FILENO, "r") : fopen(path, "re");

	if (!file) {
		exit_status_override = EX_NOINPUT;
		error_set(err, JITD_INVALID, "cannot read %s: %s", path, strerror(errno));
		return nullptr;
	}
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	return file;
}
