/* A client's connection: what arrives on it, and the calls that it has open. */
#pragma once

#include "daemon/server/call.h"

void connection_accept(uv_stream_t *listener);

/* Tells every open call that the daemon is stopping. */
void connections_abort_calls(void);
/* For a daemon that is stopping: whether no connection has anything open. */
bool connections_drain(void);

/* How long no call has been open. */
uint64_t connections_idle_ms(void);

/* For calls, whose peers are all connections. */
void connection_add_call(struct peer *peer, struct call *call);
void connection_remove_call(struct peer *peer, struct call *call);
struct call *connection_find_call(struct peer *peer, struct bytes id);
void connection_refuse(struct peer *peer, struct bytes id, int code, const struct error *err);
