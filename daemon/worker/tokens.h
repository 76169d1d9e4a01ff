/* The words and signs of C++ text, without its comments and literals. */
#pragma once

#include "protocol/bytes.h"

/* Cuts the next word, or single sign, off `rest`. False when there is none. */
bool token_next(struct bytes *rest, struct bytes *token);

/* Whether lines are joined within a word or a comment's mark, which token_next() would misread. */
bool tokens_span_lines(struct bytes text);
