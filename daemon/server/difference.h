/* Compares the description of a miss with those of earlier requests. No I/O. */
#pragma once

#include <jansson.h>

/* Gives `miss` the members `differences` and, if one of `rows` is of the same tool, `nearest`. */
void difference_explain(json_t *miss, const json_t *rows);
