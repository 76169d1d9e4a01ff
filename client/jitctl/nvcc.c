/* jitctl nvcc */
#include "client/dropin/tool/tool.h"
#include "client/jitctl/command.h"

static int run(const struct arguments *arguments, struct session *, struct error *)
{
	return tool_main(&nvcc_tool, arguments->words, arguments->socket);
}

const struct command nvcc_command = {
	"nvcc", "[NVCC] ARGUMENT...", "Be nvcc, through the cache", nullptr, TOOL_ARGUMENTS, false,
	run,
};
