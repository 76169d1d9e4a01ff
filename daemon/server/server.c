#include "daemon/server/server.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/cache/cache.h"
#include "daemon/jobs/offers.h"
#include "daemon/jobs/pool.h"
#include "daemon/log.h"
#include "daemon/server/connection.h"
#include "daemon/service.h"
#include "daemon/settings.h"
#include "protocol/places.h"

static struct server_info info;
static uv_pipe_t listener;
static uv_signal_t signals[3];
static uv_timer_t idle_timer, drain_timer;
static uint64_t stopped_at;
static bool is_handed_over; /* the socket is systemd's, and stays open for the next daemon */

static void on_connection(uv_stream_t *stream, int status)
{
	if (status < 0)
		log_line("cannot accept a connection: %s", uv_strerror(status));
	else
		connection_accept(stream);
}

static void on_idle_timer(uv_timer_t *timer)
{
	const uint64_t idle_ms = connections_idle_ms();

	if (settings.daemon_idle_ms && idle_ms >= settings.daemon_idle_ms)
		server_stop();
	else if (settings.daemon_idle_ms)
		uv_timer_start(timer, on_idle_timer, settings.daemon_idle_ms - idle_ms, 0);
}

static void reload(void)
{
	struct error err;

	service_notify("RELOADING=1");
	if (settings_reload(&err) < 0) {
		log_at(LOG_ERR, "the settings stay as they were: %s", err.message);
	} else {
		cache_resize();
		pool_resize();
		uv_timer_start(&idle_timer, on_idle_timer, 0, 0);
		log_at(LOG_INFO, "read the settings again");
	}
	service_notify("READY=1");
}

/* A second signal to stop ends the draining. */
static void on_signal(uv_signal_t *, int number)
{
	if (number == SIGHUP)
		reload();
	else if (stopped_at)
		uv_stop(uv_default_loop());
	else
		server_stop();
}

/* Removes the socket that a killed daemon left, and nothing else. */
static int clear_place(const char *path, struct error *err)
{
	struct stat file;

	if (stat(path, &file) == 0 && !S_ISSOCK(file.st_mode))
		return FAIL(err, JITD_UNAVAILABLE, "%s exists, and is not a socket", path);

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	bool answers = socket_at(fd, path, SOCKET_CONNECT) == 0 || errno == EAGAIN;

	close(fd);
	if (answers)
		return FAIL(err, JITD_UNAVAILABLE, "another daemon is listening on %s", path);
	unlink(path);
	return 0;
}

static int listen_on(const char *path, mode_t mode, struct error *err)
{
	int fd = service_socket();
	int status = 0;

	is_handed_over = fd >= 0;
	if (!is_handed_over) {
		if (clear_place(path, err) < 0)
			return -1;
		fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
		status = fd < 0 || socket_at(fd, path, SOCKET_BIND) < 0 || chmod(path, mode) < 0
				 ? -errno
				 : 0;
	}
	uv_pipe_init(uv_default_loop(), &listener, 0);
	if (status == 0)
		status = uv_pipe_open(&listener, fd);
	if (status == 0)
		status = uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection);
	if (status < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot listen on %s: %s", path,
			    strerror(-status));
	return 0;
}

int server_start(const char *socket, const char *cache_folder, mode_t mode, struct error *err)
{
	static const int numbers[COUNT(signals)] = { SIGTERM, SIGINT, SIGHUP };

	info = (struct server_info){ socket, cache_folder, loop_now() };
	for (size_t i = 0; i < COUNT(signals); i++) {
		uv_signal_init(uv_default_loop(), &signals[i]);
		uv_signal_start(&signals[i], on_signal, numbers[i]);
	}
	uv_timer_init(uv_default_loop(), &idle_timer);
	uv_timer_start(&idle_timer, on_idle_timer, 0, 0);
	return listen_on(socket, mode, err);
}

const struct server_info *server_info(void)
{
	return &info;
}

static void on_drain_timer(uv_timer_t *)
{
	if ((connections_drain() && farm_is_idle()) ||
	    loop_now() - stopped_at >= settings.daemon_drain_ms)
		uv_stop(uv_default_loop());
}

void server_stop(void)
{
	if (stopped_at)
		return;
	stopped_at = loop_now();
	service_notify("STOPPING=1");
	offers_stop();
	if (!is_handed_over)
		unlink(info.socket);
	uv_close((uv_handle_t *)&listener, nullptr);
	timer_repeat(&drain_timer, on_drain_timer, 2);
}
