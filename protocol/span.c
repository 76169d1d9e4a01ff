#include "protocol/span.h"

#include <emmintrin.h>
#include <stdckdint.h>

/* Takes `c`, after any white space. */
static bool take(struct bytes *rest, char c)
{
	*rest = bytes_trim(*rest);
	if (!rest->size || rest->data[0] != c)
		return false;
	*rest = bytes_after(*rest, 1);
	return true;
}

/* `at` is an opening quote. Returns the closing one, or null. */
static const char *string_end(const char *at, const char *end)
{
	while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
		const char *before = at - 1;

		while (*before == '\\')
			before--;
		if ((at - before) % 2)
			break;
	}
	return at;
}

/* Takes all up to the next ',', ':' or closing bracket that is outside strings and brackets. */
static bool take_value(struct bytes *rest, struct bytes *value)
{
	const char *end = rest->data + rest->size;
	size_t depth = 0;

	for (const char *at = rest->data; at < end; at++) {
		bool closes = *at == '}' || *at == ']';

		if (!depth && (closes || *at == ',' || *at == ':')) {
			*value = bytes_trim(bytes_between(rest->data, at));
			*rest = bytes_between(at, end);
			return value->size > 0;
		}
		if (*at == '"' && !(at = string_end(at, end)))
			return false;
		if (*at == '{' || *at == '[')
			depth++;
		depth -= closes;
	}
	return false;
}

struct span_walk span_walk(struct bytes json, char opener)
{
	struct span_walk walk = { .rest = json, .closer = opener == '{' ? '}' : ']' };

	walk.broken = !take(&walk.rest, opener);
	return walk;
}

bool span_next(struct span_walk *walk, struct bytes *name, struct bytes *value)
{
	if (walk->broken)
		return false;
	if (take(&walk->rest, walk->closer)) {
		walk->broken = walk->rest.size > 0;
		return false;
	}
	walk->broken = true;
	if (walk->started && !take(&walk->rest, ','))
		return false;
	if (walk->closer == '}') {
		if (!take_value(&walk->rest, name) || name->data[0] != '"' ||
		    !take(&walk->rest, ':'))
			return false;
		*name = span_unquote(*name);
	}
	walk->started = true;
	walk->broken = !take_value(&walk->rest, value);
	return !walk->broken;
}

struct bytes span_member(struct bytes object, const char *name)
{
	struct span_walk walk = span_walk(object, '{');

	for (struct bytes key = {}, value; span_next(&walk, &key, &value);)
		if (bytes_are(key, name))
			return value;
	return bytes_of("");
}

bool span_take_number(struct bytes *rest, uint64_t *out)
{
	uint64_t number = 0;
	size_t i = 0;

	for (unsigned digit; i < rest->size && (digit = (unsigned)rest->data[i] - '0') <= 9; i++)
		if (ckd_mul(&number, number, 10) || ckd_add(&number, number, digit))
			return false;
	*rest = bytes_after(*rest, i);
	*out = number;
	return i > 0;
}

bool span_number(struct bytes digits, uint64_t *out)
{
	uint64_t number;

	if (!span_take_number(&digits, &number) || digits.size)
		return false;
	*out = number;
	return true;
}

struct bytes span_unquote(struct bytes value)
{
	if (value.size < 2 || value.data[0] != '"' || value.data[value.size - 1] != '"')
		return bytes_of("");
	return (struct bytes){ value.data + 1, value.size - 2 };
}

constexpr int BLOCK = 32;
constexpr int SOURCE_DEPTH = 6; /* that of a link's input's header in Base64 */

static const char meanings[256] = { ['n'] = '\n', ['t'] = '\t',  ['r'] = '\r',
				    ['"'] = '"',  ['\\'] = '\\', ['/'] = '/' };

static uint64_t backslashes_in(const char *block)
{
	const __m128i *halves = (const __m128i *)block;
	const __m128i sign = _mm_set1_epi8('\\');

	return (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(halves), sign)) |
	       (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(halves + 1), sign)) << 16;
}

/* jansson is far slower, so it gets only what has other escapes than those of plain text. */
static bool add_unescaped(struct bytes rest, struct text *out)
{
	const char *end = rest.data + rest.size;
	const char *at = rest.data;
	char *to = text_extend(out, rest.size);

	if (!to)
		return true;
	/* A copy of fixed size takes too much, which the next one overwrites. */
	while (end - at > 2 * BLOCK) {
		size_t done = 0;

		for (uint64_t signs = backslashes_in(at); signs; signs &= UINT64_MAX << done) {
			const size_t sign = (size_t)__builtin_ctzll(signs);

			memcpy(to, at + done, BLOCK);
			to += sign - done;
			if (!(*to++ = meanings[(unsigned char)at[sign + 1]]))
				return false;
			done = sign + 2;
		}
		if (done < BLOCK) {
			memcpy(to, at + done, BLOCK);
			to += BLOCK - done;
			done = BLOCK;
		}
		at += done;
	}
	for (; at < end; at++, to++) {
		*to = *at;
		if (*at != '\\')
			continue;
		at++;
		if (at == end || !(*to = meanings[(unsigned char)*at]))
			return false;
	}
	text_truncate(out, (size_t)(to - out->data));
	return true;
}

bool span_string(struct bytes value, struct text *out)
{
	const struct bytes plain = span_unquote(value);
	const size_t before = out->size;

	if (plain.size && !memchr(plain.data, '\\', plain.size)) {
		text_add_bytes(out, plain);
		return true;
	}
	if (plain.size && add_unescaped(plain, out))
		return true;

	json_t *json = span_parse(value, nullptr);
	const bool is_string = json_is_string(json);

	text_truncate(out, before);
	text_add_bytes(out, json_bytes(json));
	json_decref(json);
	return is_string;
}

static int add_dumped(const char *data, size_t size, void *text)
{
	text_add_bytes(text, (struct bytes){ data, size });
	return 0;
}

void text_add_tree(struct text *text, const json_t *json)
{
	text->failed |= json_dump_callback(json ? json : json_null(), add_dumped, text,
					   JSON_COMPACT | JSON_ENCODE_ANY) < 0;
}

json_t *span_parse(struct bytes value, json_error_t *error)
{
	return json_loadb(value.size ? value.data : "", value.size,
			  JSON_DECODE_ANY | JSON_ALLOW_NUL, error);
}

/* Whether the inside of a string is its own text. */
static bool needs_no_reading(struct bytes inside)
{
	return inside.size && !memchr(inside.data, '\\', inside.size) &&
	       !memchr(inside.data, '"', inside.size) && bytes_are_ascii(inside, ' ');
}

/* Null unless it is one string that needs none of jansson's checks. */
static json_t *parse_plain_string(struct bytes value)
{
	const struct bytes inside = span_unquote(value);
	const char *end = value.data + value.size;
	struct text text = {};

	if (needs_no_reading(inside))
		return json_stringn_nocheck(inside.data, inside.size);

	json_t *json = string_end(value.data, end) == end - 1 && bytes_are_ascii(value, ' ') &&
				       add_unescaped(inside, &text) && !text.failed
			       ? json_stringn_nocheck(text.data, text.size)
			       : nullptr;

	text_fini(&text);
	return json;
}

/* Takes `value`, also when it fails. */
static int set_member(json_t *object, struct bytes name, json_t *value)
{
	if (needs_no_reading(name))
		return json_object_setn_new_nocheck(object, name.data, name.size, value);

	json_t *key = name.size ? json_loadb(name.data - 1, name.size + 2, JSON_DECODE_ANY, nullptr)
				: nullptr;
	const int result = json_object_set_new(object, json_string_value(key), value);

	json_decref(key);
	return result;
}

/* Null for what jansson has to judge. NOLINTNEXTLINE(misc-no-recursion): `depth` ends it. */
static json_t *parse_in_parts(struct bytes value, unsigned depth)
{
	const char first = *(value.size && depth ? value.data : "");
	json_t *json = first == '"' ? parse_plain_string(value) : nullptr;

	if (first != '{' && first != '[')
		return json ? json : span_parse(value, nullptr);

	struct span_walk walk = span_walk(value, first);

	json = first == '{' ? json_object() : json_array();
	for (struct bytes name = {}, item; span_next(&walk, &name, &item);) {
		json_t *part = parse_in_parts(item, depth - 1);

		walk.broken = (first == '{' ? set_member(json, name, part)
					    : json_array_append_new(json, part)) < 0;
	}
	if (!walk.broken)
		return json;
	json_decref(json);
	return nullptr;
}

json_t *span_parse_sources(struct bytes value, json_error_t *error)
{
	json_t *json = parse_in_parts(value, SOURCE_DEPTH);

	return json ? json : span_parse(value, error);
}
