/* Reads the assembler's verbose log. */
#pragma once

#include "daemon/worker/serve.h"
#include "protocol/arch.h"

/* Appends `log` to the outcome's two logs, as ptxas would print it with and without -v. */
void ptx_log_take(struct bytes log, struct outcome *outcome);

/* Writes the array of kernels, from the verbose log and the cubin that the outcome has. */
void ptx_log_write_kernels(struct outcome *outcome, struct arch target);
