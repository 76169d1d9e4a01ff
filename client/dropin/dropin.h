/* What all drop-ins share: calls that no outage can hang, and the account of what ran uncached. */
#pragma once

#include "client/lib/result.h"
#include "client/lib/session.h"

/* Why the real tool has to run by itself. */
struct obstacle {
	enum bypass reason;
	struct error error;
};

#define OBSTRUCT(obstacle, why, ...) \
	((obstacle)->reason = (why), FAIL(&(obstacle)->error, JITD_UNAVAILABLE, __VA_ARGS__))

/* Whether JITD_STRICT asks for an error instead of an uncached compile. */
bool dropin_is_strict(void);
/*
 * A blocking call that gives up on a daemon that no longer answers at all, and once `gives_up`,
 * which may be null, says so. Returns a result that is JITD_OK or JITD_FAILED, or null with the
 * obstacle.
 */
struct jitd_result *dropin_call(struct session *session, const struct call_spec *spec,
				bool (*gives_up)(void *context), void *context,
				struct obstacle *obstacle);
/* Tells the daemon, if one answers at once. */
void dropin_count(struct session *session, const struct obstacle *obstacle);
/* Writes one line to standard error. */
void dropin_warn(const char *subject, const struct obstacle *obstacle);
