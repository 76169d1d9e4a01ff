#include "protocol/text.h"

#include <emmintrin.h>
#include <nettle/base64.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void text_fini(struct text *text)
{
	free(text->data);
	*text = (struct text){};
}

void text_truncate(struct text *text, size_t size)
{
	text->size = size;
	if (text->data)
		text->data[size] = '\0';
}

char *text_extend(struct text *text, size_t size)
{
	if (text->failed)
		return nullptr;
	if (size >= text->capacity - text->size) {
		size_t capacity = text->size * 2 + size + 512;
		char *data = realloc(text->data, capacity);

		if (!data) {
			text->failed = true;
			return nullptr;
		}
		text->data = data;
		text->capacity = capacity;
	}
	text->size += size;
	text->data[text->size] = '\0';
	return text->data + text->size - size;
}

void text_add_bytes(struct text *text, struct bytes bytes)
{
	char *room = text_extend(text, bytes.size);

	if (room && bytes.size)
		memcpy(room, bytes.data, bytes.size);
}

void text_add_word(struct text *text, struct bytes word)
{
	text_add_bytes(text, word);
	text_add_bytes(text, (struct bytes){ "", 1 });
}

void text_add_number(struct text *text, uint64_t number)
{
	char digits[20];
	char *end = digits + sizeof(digits);
	char *start = end;

	/* Two digits at a time halve the chain of divisions. */
	do {
		const unsigned pair = (unsigned)(number % 100);

		*--start = (char)('0' + pair % 10);
		*--start = (char)('0' + pair / 10);
	} while (number /= 100);
	start += *start == '0';
	text_add_bytes(text, bytes_between(start, end));
}

void text_format(struct text *text, const char *format, ...)
{
	va_list args;
	char *formatted;

	va_start(args, format);
	int size = vasprintf(&formatted, format, args);
	va_end(args);
	if (size < 0) {
		text->failed = true;
		return;
	}
	text_add_bytes(text, (struct bytes){ formatted, (size_t)size });
	free(formatted);
}

void text_add_replacing(struct text *text, struct bytes bytes, const char *from, const char *to)
{
	for (const char *found; *from && (found = bytes_find(bytes, from));) {
		text_add_bytes(text, bytes_between(bytes.data, found));
		text_add(text, to);
		bytes = bytes_between(found + strlen(from), bytes.data + bytes.size);
	}
	text_add_bytes(text, bytes);
}

/* The length of the well-formed character at the start (Unicode, table 3-7), or 0. */
static size_t utf8_length(struct bytes bytes)
{
	const unsigned char *at = (const unsigned char *)bytes.data;

	if (at[0] < 0x80)
		return 1;

	size_t length = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
	unsigned low = at[0] == 0xE0 ? 0xA0 : at[0] == 0xF0 ? 0x90 : 0x80;
	unsigned high = at[0] == 0xED ? 0x9F : at[0] == 0xF4 ? 0x8F : 0xBF;

	if (at[0] < 0xC2 || at[0] > 0xF4 || bytes.size < length || at[1] < low || at[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((at[i] & 0xC0) != 0x80)
			return 0;
	return length;
}

static bool is_plain(unsigned char c)
{
	return c >= ' ' && c < 0x80 && c != '"' && c != '\\';
}

/* A bit for each byte of a block that is not plain. */
static unsigned others_in(const char *at)
{
	const __m128i block = _mm_loadu_si128((const __m128i *)at);

	/* As signed bytes, those above ASCII are below a space too. */
	return (unsigned)_mm_movemask_epi8(_mm_cmplt_epi8(block, _mm_set1_epi8(' ')) |
					   _mm_cmpeq_epi8(block, _mm_set1_epi8('"')) |
					   _mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
}

/* How many bytes at the start are ASCII that JSON needs no escape for. */
static size_t plain_length(struct bytes bytes)
{
	size_t length = 0;

	while (bytes.size >= sizeof(__m128i) && length < bytes.size) {
		/* The last block overlaps the one before. */
		const size_t last = bytes.size - sizeof(__m128i);
		const size_t start = length < last ? length : last;
		const unsigned others = others_in(bytes.data + start);

		if (others)
			return start + (size_t)__builtin_ctz(others);
		length = start + sizeof(__m128i);
	}
	while (length < bytes.size && is_plain((unsigned char)bytes.data[length]))
		length++;
	return length;
}

bool is_utf8(struct bytes bytes)
{
	for (size_t length; bytes.size; bytes = bytes_after(bytes, length))
		if (!(length = plain_length(bytes)) && !(length = utf8_length(bytes)))
			return false;
	return true;
}

static void add_escape(struct text *text, unsigned char c)
{
	if (c == '"')
		text_add(text, "\\\"");
	else if (c == '\\')
		text_add(text, "\\\\");
	else if (c == '\n')
		text_add(text, "\\n");
	else if (c == '\t')
		text_add(text, "\\t");
	else if (c == '\r')
		text_add(text, "\\r");
	else
		text_format(text, "\\u%04x", c < 0x80 ? c : 0xFFFD);
}

void text_add_json(struct text *text, struct bytes string)
{
	size_t plain = plain_length(string);
	char *room = plain == string.size ? text_extend(text, plain + 2) : nullptr;

	if (room) {
		room[0] = room[plain + 1] = '"';
		memcpy(room + 1, plain ? string.data : "", plain);
		return;
	}
	text_add(text, "\"");
	while ((plain += plain_length(bytes_after(string, plain))) < string.size) {
		unsigned char c = (unsigned char)string.data[plain];
		size_t length = utf8_length(bytes_after(string, plain));

		if (length > 1) {
			plain += length;
			continue;
		}
		text_add_bytes(text, (struct bytes){ string.data, plain });
		add_escape(text, c);
		string = bytes_after(string, plain + 1);
		plain = 0;
	}
	text_add_bytes(text, string);
	text_add(text, "\"");
}

void text_add_base64(struct text *text, struct bytes bytes)
{
	text_add(text, "\"");

	char *room = text_extend(text, BASE64_ENCODE_RAW_LENGTH(bytes.size));

	if (room)
		base64_encode_raw(room, bytes.size, (const uint8_t *)bytes.data);
	text_add(text, "\"");
}

struct blob *base64_decode(struct bytes text)
{
	struct blob *blob = blob_new(BASE64_DECODE_LENGTH(text.size));
	struct base64_decode_ctx decoder;

	base64_decode_init(&decoder);
	if (blob &&
	    base64_decode_update(&decoder, &blob->size, (uint8_t *)blob->data, text.size,
				 text.data) &&
	    base64_decode_final(&decoder)) {
		blob->data[blob->size] = '\0';
		return blob;
	}
	blob_unref(blob);
	return nullptr;
}

void text_add_printable(struct text *text, struct bytes bytes, const char *keep)
{
	for (; bytes.size; bytes = bytes_after(bytes, 1)) {
		unsigned char c = (unsigned char)bytes.data[0];

		if ((c >= ' ' && c != 0x7F) || (c && strchr(keep, c)))
			text_add_bytes(text, (struct bytes){ bytes.data, 1 });
		else
			text_format(text, "\\x%02x", c);
	}
}

void text_add_comma(struct text *text)
{
	if (text->size && text->data[text->size - 1] != '{' && text->data[text->size - 1] != '[')
		text_add(text, ",");
}

void text_add_key(struct text *text, const char *name)
{
	text_add_comma(text);
	text_add_json(text, bytes_of(name));
	text_add(text, ":");
}

void text_add_string_member(struct text *text, const char *name, const char *value)
{
	text_add_key(text, name);
	text_add_json(text, bytes_of(value));
}

void text_add_number_member(struct text *text, const char *name, uint64_t value)
{
	text_add_key(text, name);
	text_add_number(text, value);
}

void text_add_bool_member(struct text *text, const char *name, bool value)
{
	text_add_key(text, name);
	text_add(text, value ? "true" : "false");
}
