/* A farm on loopback: a real server, and daemons that each have a socket and a cache of their own.
 */
#pragma once

#include "tests/support/harness.h"

/* Valkey, or else Redis. It keeps its port from one start to the next. */
pid_t server_start(const char *arguments);
void server_kill(void);
unsigned server_port(void);
const char *server_program(const char *role); /* "server" or "cli" */
/* Returns once the host's farm has that state. `settings` are shell words, and beat the usual ones.
 */
pid_t host_start(unsigned host, const char *state, const char *settings);
void host_stop(unsigned host, int signal);
/* Points JITD_SOCKET at it. */
void host_use(unsigned host);
void host_await_state(unsigned host, const char *state);
long long host_stat(unsigned host, const char *name);
/* Ends all hosts, and the server. */
void hosts_end(void);
