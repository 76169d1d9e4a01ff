/* The words and signs of C++ text, without its comments and literals. */
#pragma once

#include "protocol/bytes.h"

/* Cuts the next word, or single sign, off `rest`. False when there is none. */
bool token_next(struct bytes *rest, struct bytes *token);

/* Cuts `rest`, which starts a line, off after its next #define. Gives that from the name on. */
bool tokens_next_definition(struct bytes *rest, struct bytes *definition);

/* Whether lines are joined within a word or a comment's mark, which these would misread. */
bool tokens_span_lines(struct bytes text);
