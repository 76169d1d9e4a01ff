/* libFuzzer's entry. Each target also checks what its parser promises about what it accepts. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "protocol/bytes.h"

#define EXPECT(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline bool same_bytes(struct bytes a, struct bytes b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}
