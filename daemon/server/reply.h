/* The members of the reply to a compile. */
#pragma once

#include "daemon/server/call.h"
#include "daemon/stages/product.h"

enum output_form {
	OUTPUT_BASE64,
	OUTPUT_ATTACHMENT,
	OUTPUT_NONE
};

extern const char *const output_names[];

/* Opens the result with `ok`, `cache` and `tier`, and counts it. */
void reply_begin(struct call *call, bool ok, enum origin origin);
void reply_add_output(struct call *call, const struct entry *entry, enum output_form form);

/* For an entry of several outputs: its index, and all of them as one attachment. */
void reply_add_outputs(struct call *call, const struct entry *entry);
void reply_write_origin(struct text *out, enum origin origin);

/* Adds the key, the target, the log, the kernels and whatever log_level asks for. */
void reply_add_product(struct call *call, const struct product *product);
