/*
 * Walks the members of a JSON object or the items of an array without building a tree, so that a
 * message can be routed, and a hit used, before anything is parsed. It finds where values end and
 * does not check their insides: jansson parses those that are read.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "protocol/text.h"

struct span_walk {
	struct bytes rest;
	char closer;
	bool started;
	bool broken; /* the walk ended at something that is not JSON */
};

/* `opener` is '{' or '['. */
struct span_walk span_walk(struct bytes json, char opener);

/* The next member or item. `name`, which arrays leave alone, comes without its quotes. */
bool span_next(struct span_walk *walk, struct bytes *name, struct bytes *value);

/* The value of a member; empty if there is none. */
struct bytes span_member(struct bytes object, const char *name);

/* Reads plain decimal digits. */
bool span_number(struct bytes digits, uint64_t *out);
/* Cuts such a number off the start of `rest`. */
bool span_take_number(struct bytes *rest, uint64_t *out);

/* A string without its quotes and with its escapes as they are; empty for another type. */
struct bytes span_unquote(struct bytes value);

/* Appends the text of a JSON string. False for another type. */
bool span_string(struct bytes value, struct text *out);

json_t *span_parse(struct bytes value, json_error_t *error);
/* The same, but quicker for a request, and ten times as quick where most of it is long strings. */
json_t *span_parse_sources(struct bytes value, json_error_t *error);
/* Appends any value, or null. */
void text_add_tree(struct text *text, const json_t *json);

static inline struct bytes json_bytes(const json_t *string)
{
	return json_is_string(string)
		       ? (struct bytes){ json_string_value(string), json_string_length(string) }
		       : bytes_of("");
}

/* A string member, or "". */
static inline const char *json_text(const json_t *object, const char *name)
{
	return json_bytes(json_object_get(object, name)).data;
}

/* An integer member, or 0. */
static inline long long json_int(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

/* Whether a member is true. */
static inline bool json_flag(const json_t *object, const char *name)
{
	return json_object_get(object, name) == json_true();
}
