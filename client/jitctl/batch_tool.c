/* Repeats a recorded call of nvcc or ptxas, with its output sent to a folder that is then removed.
 */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/dropin/tool/tool.h"
#include "client/jitctl/batch.h"
#include "protocol/io.h"
#include "protocol/places.h"

static bool is_unchanged(const struct jitd_request *request)
{
	const struct digest recorded = digest_of(request_source(request));
	const struct fact now = fact_of(request->name, true);

	return now.has_digest && digest_equal(&recorded, &now.digest);
}

static int call_tool(const struct batch_line *line, const char *scratch, const char *socket)
{
	const char *name = line->request.name;
	struct path source;
	struct path output;
	struct path depfile;

	if (chdir(line->folder) < 0 && chdir(scratch) < 0)
		return 1;

	/* Most callers' sources lay in a temporary folder. */
	const bool restores = !is_unchanged(&line->request);

	path_format(&source, "%s/%s", scratch, path_base(name));
	path_format(&output, "%s/%s", scratch, path_base(line->output));
	path_format(&depfile, "%s/.depfile", scratch);
	if (restores && !io_write_file(source.text, request_source(&line->request)))
		return 1;
	for (const char **word = line->argv + 1; *word; word++) {
		if (tool_takes_target(word[-1]))
			continue;
		if (strcmp(*word, line->output) == 0)
			*word = output.text;
		else if (line->depfile && strcmp(*word, line->depfile) == 0)
			*word = depfile.text;
		else if (restores && strcmp(*word, name) == 0)
			*word = source.text;
	}
	dup2(STDERR_FILENO, STDOUT_FILENO);
	tool_replay.is_background = true;
	if (tool_main(strcmp(line->tool, "nvcc") == 0 ? &nvcc_tool : &ptxas_tool,
		      (char **)line->argv, socket) != 0)
		return 1;
	return tool_replay.was_served ? TOOL_WAS_SERVED : TOOL_COMPILED;
}

pid_t batch_tool_start(const struct batch_line *line, const char *socket)
{
	struct path scratch;
	int status = 0;
	pid_t pid;

	fflush(nullptr);
	if ((pid = fork()) != 0)
		return pid;
	closefrom(STDERR_FILENO + 1);
	if (!io_make_scratch(scratch.text))
		_exit(1);
	/* The drop-in may become the real tool, and then cleans nothing up. */
	if ((pid = fork()) == 0)
		_exit(call_tool(line, scratch.text, socket));
	signal(SIGINT, SIG_IGN);

	const bool has_exited = pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status);

	io_remove_tree(scratch.text);
	_exit(has_exited ? WEXITSTATUS(status) : 1);
}
