/*
 * A growing string, and the writer of all JSON on the fast path. A failed allocation is sticky,
 * so a caller appends freely and checks `failed` once. Starts as {}.
 */
#pragma once

#include <stdint.h>

#include "protocol/bytes.h"

struct text {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

void text_fini(struct text *text);
void text_truncate(struct text *text, size_t size);

/* Appends `size` bytes for the caller to fill. Null when out of memory. */
char *text_extend(struct text *text, size_t size);
void text_add_bytes(struct text *text, struct bytes bytes);
/* Appends it with a NUL, to a list of words. */
void text_add_word(struct text *text, struct bytes word);
void text_add_number(struct text *text, uint64_t number);
[[gnu::format(printf, 2, 3)]] void text_format(struct text *text, const char *format, ...);

/* Appends `bytes` with every `from` changed to `to`. */
void text_add_replacing(struct text *text, struct bytes bytes, const char *from, const char *to);

/* Appends a quoted JSON string. A byte that is not UTF-8 becomes U+FFFD. */
void text_add_json(struct text *text, struct bytes string);

/* Appends a quoted JSON string in Base64. */
void text_add_base64(struct text *text, struct bytes bytes);
/* Null if the text is not Base64, or there is no memory. */
struct blob *base64_decode(struct bytes text);

/* Appends text for a terminal or a log: control characters, except those in `keep`, become \xNN. */
void text_add_printable(struct text *text, struct bytes bytes, const char *keep);

/* Appends a comma, unless the text is empty or an object or array has just been opened. */
void text_add_comma(struct text *text);

/* Appends a member's name, with the comma before it and the colon after. */
void text_add_key(struct text *text, const char *name);
void text_add_string_member(struct text *text, const char *name, const char *value);
void text_add_number_member(struct text *text, const char *name, uint64_t value);
void text_add_bool_member(struct text *text, const char *name, bool value);

bool is_utf8(struct bytes bytes);

static inline void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, bytes_of(string));
}

static inline const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

static inline struct bytes text_bytes(const struct text *text)
{
	return (struct bytes){ text_string(text), text->size };
}
