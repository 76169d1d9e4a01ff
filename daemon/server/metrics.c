#include "daemon/server/metrics.h"

#include "config.h"
#include "daemon/settings.h"

#if HAS_MICROHTTPD
#include <dlfcn.h>
#include <microhttpd.h>
#include <netdb.h>

#include "daemon/server/figures.h"
#include "daemon/task.h"
#include "protocol/places.h"

constexpr int MOST_CONNECTIONS = 32;
constexpr int PATIENCE_S = 10;

/* clang-format off */
#define FUNCTIONS(X) \
	X(MHD_start_daemon) X(MHD_get_daemon_info) X(MHD_run) X(MHD_get_timeout) \
	X(MHD_create_response_from_buffer) X(MHD_add_response_header) X(MHD_queue_response) \
	X(MHD_destroy_response)
/* clang-format on */

/* It brings a TLS library along, which a daemon without metrics need not load. */
static struct {
#define POINTER(name) typeof(name) *(name);
	FUNCTIONS(POINTER)
} http;

static struct MHD_Daemon *server;
static uv_poll_t events;
static uv_timer_t timer;

/* NOLINTBEGIN(readability-non-const-parameter): the library chooses this type. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	const bool is_found = strcmp(url, "/metrics") == 0 &&
			      (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0);
	struct text body = {};

	(void)context, (void)version, (void)upload, (void)upload_size, (void)state;
	if (is_found)
		figures_write_metrics(&body);

	struct MHD_Response *response =
		body.failed ? nullptr
			    : http.MHD_create_response_from_buffer(body.size, body.data,
								   MHD_RESPMEM_MUST_COPY);

	text_fini(&body);
	if (!response)
		return MHD_NO;
	http.MHD_add_response_header(response, "Content-Type",
				     "text/plain; version=0.0.4; charset=utf-8");

	const enum MHD_Result result = http.MHD_queue_response(
		connection, is_found ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);

	http.MHD_destroy_response(response);
	return result;
}
/* NOLINTEND(readability-non-const-parameter) */

static void on_timer(uv_timer_t *handle)
{
	MHD_UNSIGNED_LONG_LONG wait_ms;

	http.MHD_run(server);
	if (http.MHD_get_timeout(server, &wait_ms) == MHD_YES)
		uv_timer_start(handle, on_timer, wait_ms + 1, 0);
}

static void on_events(uv_poll_t *handle, int status, int ready)
{
	(void)handle, (void)status, (void)ready;
	on_timer(&timer);
}

static int open_library(struct error *err)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);

#define FIND(name) &&(http.name = dlsym(library, #name))
	return library FUNCTIONS(FIND) ? 0
				       : FAIL(err, JITD_UNAVAILABLE,
					      "metrics.listen needs libmicrohttpd: %s", dlerror());
}

static int listen_on(const char *place, struct error *err)
{
	const char *port = strrchr(place, ':');
	const int brackets = *place == '[';
	struct addrinfo *address;
	struct path host;

	if (!port ||
	    !path_format(&host, "%.*s", (int)(port - place) - 2 * brackets, place + brackets) ||
	    getaddrinfo(host.text, port + 1, &(struct addrinfo){ .ai_socktype = SOCK_STREAM },
			&address) != 0)
		return FAIL(
			err, JITD_INVALID,
			"setting metrics.listen takes HOST:PORT, such as 127.0.0.1:9464, not '%s'",
			place);
	server = http.MHD_start_daemon(
		MHD_USE_EPOLL | (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0), 0, nullptr,
		nullptr, answer, nullptr, MHD_OPTION_SOCK_ADDR, address->ai_addr,
		MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		PATIENCE_S, MHD_OPTION_END);
	freeaddrinfo(address);
	if (!server)
		return FAIL(err, JITD_UNAVAILABLE, "cannot listen on %s for metrics: %s", place,
			    strerror(errno));
	uv_timer_init(uv_default_loop(), &timer);
	uv_poll_init(uv_default_loop(), &events,
		     http.MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
	uv_poll_start(&events, UV_READABLE, on_events);
	return 0;
}

int metrics_start(struct error *err)
{
	if (!*settings.metrics_listen)
		return 0;
	return open_library(err) < 0 ? -1 : listen_on(settings.metrics_listen, err);
}
#else
int metrics_start(struct error *err)
{
	return *settings.metrics_listen
		       ? FAIL(err, JITD_UNAVAILABLE,
			      "metrics.listen needs a jitd that was built with libmicrohttpd")
		       : 0;
}
#endif
