/* The start of a source that warm headers can stand for. */
#pragma once

#include "protocol/text.h"

/*
 * Appends the leading directives, up to the last #include that is outside any #if. Comments are
 * left out, so that other kernels on the same headers have the same prefix. May append nothing.
 */
void prefix_extract(struct bytes source, struct text *out);
