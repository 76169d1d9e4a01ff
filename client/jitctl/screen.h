/* What jitctl shows to people. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Prints text from users or the compiler, which may hold control characters. */
void print_text(FILE *to, const char *text);
/* Likewise, within one line, and padded to `width`. */
void print_cell(const char *text, int width);

struct phrase {
	char text[32];
};

struct phrase size_in_words(long long bytes);
struct phrase time_in_words(long long milliseconds);
void print_size(long long bytes);

enum colour {
	PLAIN,
	BOLD,
	RED,
	GREEN,
	YELLOW
};

/* The escape sequence, if standard output is a terminal and NO_COLOR is not set. */
const char *colour(enum colour which);

/* A line on standard error that redraws itself, on a terminal only. A `total` of 0 is unknown. */
void progress(const char *what, uint64_t done, uint64_t total);
/* Takes the line away, until the next call. */
void progress_end(void);
