#include <utlist.h>

#include "daemon/jobs/tool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "daemon/channel.h"
#include "daemon/jobs/worker.h"
#include "daemon/log.h"
#include "daemon/settings.h"
#include "daemon/worker/order.h"
#include "protocol/facts.h"
#include "protocol/places.h"

constexpr int RETRY_MS = 1000;
constexpr int REST_CHECK_MS = 250;

struct tool ptx_tool = {
	.title = "the PTX compiler", .program = "jitd-worker", .arguments = { "ptx" }, .stays = true
};
struct tool cuda_tool = { .title = "NVRTC",
			  .program = "jitd-worker",
			  .arguments = { "cuda", settings.cuda_root },
			  .stays = true };
struct tool link_tool = { .title = "nvJitLink",
			  .program = "jitd-worker",
			  .arguments = { "link", settings.cuda_root } };
struct tool pack_tool = { .title = "nvFatbin",
			  .program = "jitd-worker",
			  .arguments = { "fatbin", settings.cuda_root } };
struct tool loader_tool = { .title = "the loader", .program = "jitd-loader", .uses_gpu = true };

struct tool client_tool = { .title = "a client's own tool" };

static struct tool *tools;
static uv_timer_t rest_timer;

/* Freed when both of its handles have closed. */
struct parent {
	struct channel channel;
	uv_process_t process;
	unsigned open_handles;
	struct tool *tool;
	bool ready;
};

static void release(struct parent *parent)
{
	if (--parent->open_handles == 0)
		free(parent);
}

static void on_process_closed(uv_handle_t *handle)
{
	release(CONTAINER(handle, struct parent, process));
}

static void on_exit_status(uv_process_t *process, int64_t, int)
{
	uv_close((uv_handle_t *)process, on_process_closed);
}

static void failed_to_start(struct tool *tool, const char *cause)
{
	error_set(&tool->error, JITD_UNAVAILABLE, "cannot start %s: %s", tool->title, cause);
	log_line("%s", tool->error.message);
	tool->failed_at = loop_now();
}

/* The parent exits when its channel closes, and its workers die with it. */
static void go_down(struct parent *parent, const char *cause)
{
	struct tool *tool = parent->tool;

	channel_close(&parent->channel);
	if (tool->parent != parent)
		return;
	if (!parent->ready)
		failed_to_start(tool, cause);
	tool->parent = nullptr;
	workers_lost(tool);
	tasks_unpark();
}

/* What it said stays known, so hits do not need it. */
static void on_rest_timer(uv_timer_t *timer)
{
	bool watching = false;

	for (struct tool *tool = tools; tool; tool = tool->next) {
		if (tool->stays || !tool->parent)
			continue;
		if (tool->parent->ready && !workers_exist(tool) &&
		    loop_now() - tool->needed_at > settings.jobs_idle_ms)
			go_down(tool->parent, nullptr);
		else
			watching = true;
	}
	if (!watching)
		uv_timer_stop(timer);
}

static void take_greeting(struct parent *parent, json_t *about)
{
	struct tool *tool = parent->tool;

	if (strcmp(json_text(about, "jitd"), JITD_VERSION) != 0 ||
	    !digest_parse(bytes_of(json_text(about, "identity")), &tool->identity)) {
		go_down(parent, "it is from another release of jitd; restart the daemon");
		return;
	}
	json_decref(tool->about);
	tool->about = json_incref(about);
	parent->ready = true;
	timer_repeat(&rest_timer, on_rest_timer, REST_CHECK_MS);
	tasks_unpark();
}

static void on_message(struct channel *channel, struct message *message)
{
	struct parent *parent = CONTAINER(channel, struct parent, channel);
	json_t *params = span_parse(message->params, nullptr);
	uint32_t serial = (uint32_t)json_int(params, "serial");
	struct error err;

	if (bytes_are(message->method, "ready")) {
		take_greeting(parent, params);
	} else if (bytes_are(message->method, "started")) {
		worker_started(serial, (pid_t)json_int(params, "pid"));
	} else if (bytes_are(message->method, "reaped")) {
		worker_reaped(serial, (int)json_int(params, "status"), json_text(params, "stderr"));
	} else {
		message_error(message, &err);
		go_down(parent, err.message);
	}
	json_decref(params);
	message_free(message);
}

static void on_ended(struct channel *channel, const struct error *err)
{
	go_down(CONTAINER(channel, struct parent, channel), err ? err->message : "it exited");
}

static void on_closed(struct channel *channel)
{
	struct parent *parent = CONTAINER(channel, struct parent, channel);

	go_down(parent, "it exited");
	release(parent);
}

static const struct channel_ops ops = { on_message, on_ended, on_closed };

/* Compilers read many variables that no key covers, so they get only those that find libraries. */
static void compiler_environment(char **chosen, size_t capacity)
{
	static const char *const passed[] = { "LD_LIBRARY_PATH=", "ASAN_OPTIONS=",
					      "UBSAN_OPTIONS=" };
	size_t count = 0;

	/* A heap of huge pages saves a new worker most of its page faults. */
	chosen[count++] = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1";
	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < COUNT(passed) && count + 1 < capacity; i++)
			if (bytes_start_with(bytes_of(*variable), passed[i]))
				chosen[count++] = *variable;
	chosen[count] = nullptr;
}

void tool_start(struct tool *tool)
{
	static uint64_t last_serial;
	struct path program;
	char *variables[8];

	if (tool->parent || (tool->failed_at && loop_now() < tool->failed_at + RETRY_MS))
		return;
	if (!place_program(tool->program, BIN_TO_LIBEXEC, &program)) {
		failed_to_start(tool, "its program is not installed beside jitd");
		return;
	}

	struct parent *parent = allocate(sizeof(*parent));

	channel_init(&parent->channel, &ops, SIZE_MAX, SIZE_MAX);
	compiler_environment(variables, COUNT(variables));

	uv_stdio_container_t descriptors[] = {
		{ .flags = UV_IGNORE },
		{ .flags = UV_IGNORE },
		{ .flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO },
		/* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): they are bits. */
		[ORDERS_FD] = { .flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
				.data.stream = (uv_stream_t *)&parent->channel.pipe },
	};
	const uv_process_options_t options = {
		.exit_cb = on_exit_status,
		.file = program.text,
		.args = (char *[]){ program.text, (char *)tool->arguments[0],
				    (char *)tool->arguments[1], (char *)tool->arguments[2],
				    nullptr },
		.env = tool->uses_gpu ? nullptr : variables,
		.cwd = "/",
		.flags = UV_PROCESS_DETACHED, /* a terminal's Ctrl-C is for the daemon alone */
		.stdio_count = COUNT(descriptors),
		.stdio = descriptors,
	};
	int status = uv_spawn(uv_default_loop(), &parent->process, &options);

	if (!tool->serial)
		LL_PREPEND(tools, tool);
	tool->serial = ++last_serial;
	parent->open_handles = 2;
	parent->tool = tool;
	tool->parent = parent;
	if (status == 0) {
		channel_start(&parent->channel);
		return;
	}
	uv_close((uv_handle_t *)&parent->process, on_process_closed);
	go_down(parent, uv_strerror(status));
}

void tool_forget(struct tool *tool)
{
	if (tool->parent) {
		tool->parent->ready = true;
		go_down(tool->parent, nullptr);
	}
	json_decref(tool->about);
	tool->about = nullptr;
}

void tools_stop(void)
{
	for (struct tool *tool = tools; tool; tool = tool->next)
		tool_forget(tool);
}

enum progress tool_ready(struct tool *tool, struct task *task, struct error *err)
{
	tool->needed_at = loop_now();
	tool_start(tool);
	if (!tool->parent) {
		*err = tool->error;
		return FAILED;
	}
	if (tool->parent->ready)
		return DONE;
	task_park(task);
	return WAITING;
}

bool tool_can_fork(const struct tool *tool, const struct digest *identity)
{
	return tool->parent && tool->parent->ready && digest_equal(&tool->identity, identity);
}

static bool was_replaced(const struct tool *tool)
{
	const char *path;
	json_t *stamp;

	json_object_foreach(json_object_get(tool->about, "libraries"), path, stamp) {
		struct text quoted = {};
		struct fact fact;

		text_add_json(&quoted, json_bytes(stamp));

		bool same =
			fact_parse(text_bytes(&quoted), &fact) && stamp_holds(path, &fact.stamp);

		text_fini(&quoted);
		if (!same)
			return true;
	}
	return false;
}

enum progress tool_identify(struct tool *tool, struct task *task, struct error *err)
{
	if (was_replaced(tool)) {
		log_line("%s has changed on disk; starting it again", tool->title);
		tool_forget(tool);
	}
	return tool->about ? DONE : tool_ready(tool, task, err);
}

/* Orders are few and tiny, so the socket always has room. */
static bool send_order(struct tool *tool, struct order order, int fd)
{
	union order_rights rights = {};
	struct iovec data = { &order, sizeof(order) };
	struct msghdr header = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd >= 0) {
		header.msg_control = &rights;
		header.msg_controllen = sizeof(rights);
		rights.header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	}
	return sendmsg(channel_fd(&tool->parent->channel), &header, MSG_NOSIGNAL) == sizeof(order);
}

int tool_fork(struct tool *tool, uint32_t serial, struct error *err)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot start a worker: %s", strerror(errno));
	if (!send_order(tool, (struct order){ ORDER_FORK, serial }, pair[1])) {
		error_set(err, JITD_CRASHED, "cannot start a worker: %s", strerror(errno));
		close(pair[0]);
		pair[0] = -1;
	}
	close(pair[1]);
	return pair[0];
}

void tool_reap(struct tool *tool, uint32_t serial)
{
	if (tool->parent && !send_order(tool, (struct order){ ORDER_REAP, serial }, -1))
		channel_close(&tool->parent->channel);
}
