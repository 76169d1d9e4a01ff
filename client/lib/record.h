/* With JITD_RECORD set, each request is appended to that file, as a line for `jitctl batch`. */
#pragma once

#include "client/lib/request.h"

#define RECORD_VARIABLE "JITD_RECORD"

/* Appends the member `source`, or `base64` if the bytes are not text. */
void record_add_source(struct bytes source, struct text *line);

/* Ends the object that `line` has begun, writes it in one piece, and frees it. */
void record_line(const char *path, struct text *line);

void record_request(const char *path, const struct call_spec *spec);
