/* What the pollable form needs of a client. */
#pragma once

#include "client/lib/session.h"

/* A new session to the client's daemon. NULL when out of memory. */
struct session *client_new_session(const struct jitd_client *client);
