/* The parent of a tool's workers. It has one thread, so it may fork at any time. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>
#include <utlist.h>

#include "config.h"
#include "daemon/worker/order.h"
#include "daemon/worker/serve.h"
#include "protocol/io.h"

struct child {
	uint32_t serial;
	pid_t pid;
	int errors; /* its standard error */
	struct child *next;
};

static struct child *children;

const char *parent_sandbox = "none";

static void begin_notice(struct text *line, const char *method)
{
	message_begin_request(line, 0, method);
	text_add(line, "{");
}

static void send_notice(struct text *line)
{
	text_add(line, "}");
	message_end(line, nullptr, 0);
	if (line->failed || io_write_all(ORDERS_FD, text_bytes(line)) < 0)
		_exit(EX_IOERR);
	text_fini(line);
}

static void become_worker(pid_t parent, int socket, int errors, job_handler *handler)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || errors < 0 ||
	    socket < 0 || dup2(errors, STDERR_FILENO) < 0 || dup2(socket, ORDERS_FD) < 0)
		_exit(EX_OSERR);
	closefrom(ORDERS_FD + 1);
	worker_serve(ORDERS_FD, handler);
}

static void start_child(uint32_t serial, int socket, job_handler *handler)
{
	struct child *child = malloc(sizeof(*child));
	const pid_t self = getpid();
	struct text line = {};

	if (!child)
		_exit(EX_OSERR);
	*child = (struct child){ .serial = serial, .errors = memfd_create("stderr", MFD_CLOEXEC) };
	LL_PREPEND(children, child);
	child->pid = fork();
	if (child->pid == 0)
		become_worker(self, socket, child->errors, handler);
	if (child->pid < 0)
		dprintf(child->errors, "cannot fork: %s", strerror(errno));
	close(socket);
	begin_notice(&line, "started");
	text_add_number_member(&line, "serial", serial);
	text_add_number_member(&line, "pid", child->pid > 0 ? (uint64_t)child->pid : 0);
	send_notice(&line);
}

static void reap_child(uint32_t serial)
{
	int status = W_EXITCODE(EX_OSERR, 0);
	struct text last_words = {};
	struct text line = {};
	struct child *child;

	LL_SEARCH_SCALAR(children, child, serial, serial);
	if (child) {
		/* A process that is already dying keeps the status that it had. */
		if (child->pid > 0 && kill(child->pid, SIGKILL) == 0)
			waitpid(child->pid, &status, 0);
		add_last_words(child->errors, &last_words);
		close(child->errors);
		LL_DELETE(children, child);
		free(child);
	}
	begin_notice(&line, "reaped");
	text_add_number_member(&line, "serial", serial);
	text_add_number_member(&line, "status", (uint64_t)status);
	text_add_string_member(&line, "stderr", text_string(&last_words));
	send_notice(&line);
	text_fini(&last_words);
}

/* False when the daemon has gone. */
static bool receive_order(struct order *order, int *fd)
{
	union order_rights rights = {};
	struct iovec data = { order, sizeof(*order) };
	struct msghdr header = { .msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = sizeof(rights) };

	*fd = -1;
	if (TEMP_FAILURE_RETRY(recvmsg(ORDERS_FD, &header, MSG_WAITALL)) != sizeof(*order))
		return false;
	if (header.msg_controllen >= CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&rights.header), sizeof(*fd));
	return true;
}

int parent_serve(const struct text *about, job_handler *handler)
{
	struct text line = { .failed = about->failed };
	struct order order;

	begin_notice(&line, "ready");
	text_add_bytes(&line, text_bytes(about));
	text_add_string_member(&line, "jitd", JITD_VERSION);
	text_add_string_member(&line, "sandbox", parent_sandbox);
	send_notice(&line);
	for (int fd; receive_order(&order, &fd);) {
		if (order.kind == ORDER_FORK)
			start_child(order.serial, fd, handler);
		else
			reap_child(order.serial);
	}
	return 0;
}

int parent_refuse(const struct error *err)
{
	struct text line = {};

	message_write_error(&line, bytes_of(""), status_info(err->status)->rpc_code, err);
	if (io_write_all(ORDERS_FD, text_bytes(&line)) < 0)
		dprintf(STDERR_FILENO, "%s\n", err->message);
	text_fini(&line);
	return status_info(err->status)->exit_code;
}
