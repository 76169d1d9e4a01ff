#include "client/jitctl/command.h"

#include <errno.h>
#include <fcntl.h>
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
	return NULL;
}

int show_method(const struct arguments *arguments, struct session *session, const char *method,
		void (*print)(const json_t *result), struct error *err)
{
	struct jitd_result *result =
		ask_daemon(session, &(struct call_spec){ .method = method }, err);

	if (!result)
		return -1;
	if (arguments->json)
		puts(jitd_result_json(result));
	else
		print(result_tree(result));
	jitd_result_free(result);
	return 0;
}

void print_text(FILE *to, const char *text)
{
	struct text safe = { 0 };

	text_add_printable(&safe, bytes_of(text), "\n\t");
	fputs(text_string(&safe), to);
	text_fini(&safe);
}

void print_size(long long bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	double scaled = (double)bytes / 1024;
	size_t unit = 0;

	for (; scaled >= 1024 && unit + 1 < COUNT(units); unit++)
		scaled /= 1024;
	if (bytes < 1024)
		printf("%lld B", bytes);
	else
		printf("%.1f %s", scaled, units[unit]);
}

int write_output(const char *path, struct bytes bytes, struct error *err)
{
	int fd = strcmp(path, "-") == 0
			 ? dup(STDOUT_FILENO)
			 : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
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
