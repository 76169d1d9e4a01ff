/* Makes results. All but the status and the output is parsed only when it is asked for. */
#pragma once

#include "protocol/message.h"

/* These return null when out of memory. The first owns the message either way. */
struct jitd_result *result_from_reply(struct message *reply);
struct jitd_result *result_from_error(const struct error *err);

/* The reply's result, which lives as long as `result`. Null after an error. */
json_t *result_tree(struct jitd_result *result);
/* The same, unparsed. */
struct bytes result_span(const struct jitd_result *result);
/* Empty if the reply has no such attachment. */
struct bytes result_attachment(const struct jitd_result *result, size_t index);
/* One of several outputs. `data` is null if there is none of that name. */
struct bytes result_named_output(const struct jitd_result *result, const char *name);
