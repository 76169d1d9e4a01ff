/* The start of a source that warm headers can stand for. */
#pragma once

#include "protocol/text.h"

/* How the names of the headers that prefix_hide_declarations() makes begin. */
#define DECLARATION_HEADER "__jitd_declaration_"

/* Starts as {}. */
struct prefix {
	struct text text;
	size_t plain_size; /* of the prefix that it would be without declarations */
};

/*
 * Takes the leading directives, up to the last #include that is outside any #if. Comments are left
 * out, so that other kernels on the same headers have the same prefix. It may be empty.
 *
 * `with_declarations` also takes the lines between them that are one plain typedef or using.
 */
void prefix_extract(struct bytes source, bool with_declarations, struct prefix *out);

/*
 * NVRTC precompiles only directives. This copies `source` with an #include in place of each of the
 * first declarations of its prefix, `most` at most, and appends each such header's name and text
 * to the list `headers`. Returns their number.
 */
size_t prefix_hide_declarations(struct bytes source, size_t most, struct text *out,
				struct text *headers);
