#include "tests/support/hosts.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t hosts[16], server;
static const char *first_socket;

/* It ends with its test, however that ends. */
static pid_t start(const char *line)
{
	const pid_t pid = fork();

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execlp("sh", "sh", "-c", line, nullptr);
		_exit(127);
	}
	return pid;
}

static int end(pid_t *pid, int signal)
{
	int status = 0;

	if (*pid && kill(*pid, signal) == 0)
		waitpid(*pid, &status, 0);
	*pid = 0;
	return status;
}

unsigned server_port(void)
{
	static unsigned port;

	return port = port ? port : free_port();
}

const char *server_program(const char *role)
{
	return format("%s-%s", run("command -v valkey-server").status == 0 ? "valkey" : "redis",
		      role);
}

pid_t server_start(const char *arguments)
{
	server = start(format("exec %s --port %u --bind 127.0.0.1 --save '' %s >server.log",
			      server_program("server"), server_port(), arguments));
	EVENTUALLY(run("%s -p %u ping", server_program("cli"), server_port()).status == 0);
	return server;
}

void server_kill(void)
{
	end(&server, SIGKILL);
}

void host_use(unsigned host)
{
	if (!first_socket && getenv("JITD_SOCKET"))
		first_socket = format("%s", getenv("JITD_SOCKET"));
	setenv("JITD_SOCKET", format("%s/host%u.sock", getenv("HOME"), host), 1);
}

void host_await_state(unsigned host, const char *state)
{
	host_use(host);
	EVENTUALLY(strcmp(json_text(json_object_get(daemon_status(), "farm"), "state"), state) ==
		   0);
}

pid_t host_start(unsigned host, const char *state, const char *settings)
{
	static unsigned caches;

	if (access("farm.key", F_OK) != 0)
		run("head -c 32 /dev/urandom >farm.key");
	host_use(host);
	hosts[host] = start(
		format("exec %s jitd --cache-dir host-cache%u --set farm.url=redis://127.0.0.1:%u "
		       "--set farm.key_file=$HOME/farm.key --set farm.timeout=5s %s 2>>host%u.log",
		       getenv("HOST_PREFIX") ? getenv("HOST_PREFIX") : "", caches++, server_port(),
		       settings, host));
	EVENTUALLY(run("jitctl stats").status == 0);
	host_await_state(host, state);
	return hosts[host];
}

void host_stop(unsigned host, int signal)
{
	if (end(&hosts[host], signal) != 0 && signal == SIGTERM)
		harness_fail(__FILE__, __LINE__, read_file(format("host%u.log", host)).data);
}

long long host_stat(unsigned host, const char *name)
{
	host_use(host);
	return daemon_stat(name);
}

void hosts_end(void)
{
	for (unsigned i = 0; i < COUNT(hosts); i++)
		host_stop(i, SIGTERM);
	server_kill();
	if (first_socket)
		setenv("JITD_SOCKET", first_socket, 1);
	first_socket = nullptr;
}
