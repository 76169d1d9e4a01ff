/* What the daemon has to do with systemd. Without it, these do nothing. */
#pragma once

/* The listening socket that was handed over, or -1. */
int service_socket(void);
/* Says that it is ready, and starts to feed the watchdog from the loop. */
void service_ready(void);
/* Such as "STOPPING=1". */
void service_notify(const char *state);
