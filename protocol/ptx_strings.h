/* The strings in PTX, which spells them as arrays of numbers. */
#pragma once

#include "protocol/text.h"

/* Appends the bytes of all arrays. A NUL follows `ptx`. */
void ptx_decode_arrays(struct bytes ptx, struct text *out);
