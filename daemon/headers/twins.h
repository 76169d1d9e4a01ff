/* Tells which of a manifest's files are one and the same, which #pragma once depends on. */
#pragma once

#include "protocol/facts.h"

struct sighting {
	const struct fact *fact;
	unsigned index;
	unsigned twin;  /* as a manifest has it */
	unsigned first; /* the lowest index of the same file */
};

/* Sets each `first`, and changes the order. */
void twins_find(struct sighting *files, size_t count);
