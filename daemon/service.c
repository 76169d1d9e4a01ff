#include "daemon/service.h"

#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "daemon/task.h"

int service_socket(void)
{
	return sd_listen_fds(1) == 1 &&
			       sd_is_socket(SD_LISTEN_FDS_START, AF_UNIX, SOCK_STREAM, 1) > 0
		       ? SD_LISTEN_FDS_START
		       : -1;
}

void service_notify(const char *state)
{
	sd_notify(0, state);
}

static void on_watchdog(uv_timer_t *)
{
	service_notify("WATCHDOG=1");
}

void service_ready(void)
{
	static uv_timer_t timer;
	uint64_t period_us;

	if (sd_watchdog_enabled(0, &period_us) > 0)
		timer_repeat(&timer, on_watchdog, period_us / 3000 + 1);
	service_notify("READY=1");
}
