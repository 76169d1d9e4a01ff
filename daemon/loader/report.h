/* What the driver says about the GPUs, and about a binary that is loaded on one. */
#pragma once

#include "daemon/loader/driver.h"
#include "protocol/text.h"

/* Appends an object with `gpus` and the driver's versions, or with the `reason` that there is none.
 */
void report_gpus(struct text *out);

/* Loads a binary in the current context, and appends the members `gpu` and `kernels`. */
CUresult report_binary(CUdevice device, struct bytes binary, struct text *out, struct text *log);
