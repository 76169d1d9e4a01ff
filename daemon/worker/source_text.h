/* Sources as people save them, made into what the compilers take. On failure `log` gets the cause.
 */
#pragma once

#include "protocol/error.h"
#include "protocol/text.h"

/* Drops a byte-order mark and trailing NULs. Refuses what is empty, or is not text. */
bool source_text(struct bytes source, struct bytes *out, struct text *log);
/* Fails for a header that is not text. */
int header_check(const char *name, struct bytes text, struct error *err);

/* Also blanks what is not ASCII in comments, and escapes it in strings. Lines keep their numbers.
 */
bool ptx_clean(struct bytes source, struct text *out, struct text *log);
