/* What only NVIDIA's management library knows. Where it is missing, the answers are empty. */
#pragma once

#include "protocol/text.h"

/* Appends the driver's full version, such as 580.95.05. */
void nvml_add_driver_version(struct text *out);

/* How many processes compute on the GPU at a PCI address. */
unsigned nvml_count_users(const char *bus_id);
