/* Numbers with units, as settings and options spell them. */
#pragma once

#include "protocol/text.h"

struct unit;

struct quantity {
	const char *example;
	const struct unit *units;
};

/* In bytes, in milliseconds, and plain. */
extern const struct quantity quantity_size, quantity_duration, quantity_count;

bool quantity_parse(const struct quantity *quantity, struct bytes value, uint64_t *out);
/* In the largest unit that loses nothing. */
void quantity_write(const struct quantity *quantity, uint64_t value, struct text *out);
