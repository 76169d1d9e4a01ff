/* jitctl stop */
#include <poll.h>

#include "client/jitctl/command.h"

constexpr int PATIENCE_MS = 60000;

static void print(const json_t *)
{
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	session->may_start = false;
	if (show_method(arguments, session, "stop", print, err) < 0)
		return -1;
	/* The connection closes when the cache is written and the process has ended. */
	if (session->wire.fd >= 0 &&
	    poll(&(struct pollfd){ .fd = session->wire.fd }, 1, PATIENCE_MS) == 0)
		return FAIL(err, JITD_TIMEOUT, "the daemon is still stopping");
	return 0;
}

const struct command stop_command = {
	"stop", "", "Stop the daemon, and wait until it is gone", nullptr, NO_OPERAND, false, run,
};
