/* What the pollable form and the drop-ins need of a client. */
#pragma once

#include "client/lib/session.h"

/* A new session to the client's daemon. Null when out of memory. */
struct session *client_new_session(const struct jitd_client *client);
/* A session for one thread's use, which is often connected already. Null when out of memory. */
struct session *client_borrow(struct jitd_client *client);
void client_give_back(struct jitd_client *client, struct session *session);
