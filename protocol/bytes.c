#include "protocol/bytes.h"

#include <emmintrin.h>
#include <stdint.h>
#include <stdlib.h>

const char *bytes_find_bytes(struct bytes bytes, struct bytes needle)
{
	return bytes.size ? memmem(bytes.data, bytes.size, needle.data, needle.size) : nullptr;
}

const char *bytes_find(struct bytes bytes, const char *needle)
{
	return bytes_find_bytes(bytes, bytes_of(needle));
}

bool bytes_are_ascii(struct bytes bytes, char least)
{
	__m128i others = _mm_setzero_si128();

	/* As signed bytes, those above ASCII are below it. */
	for (; bytes.size >= sizeof(others); bytes = bytes_after(bytes, sizeof(others)))
		others |= _mm_cmplt_epi8(_mm_loadu_si128((const __m128i *)bytes.data),
					 _mm_set1_epi8(least));
	while (bytes.size && (signed char)*bytes.data >= least)
		bytes = bytes_after(bytes, 1);
	return !bytes.size && !_mm_movemask_epi8(others);
}

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

struct bytes bytes_trim(struct bytes bytes)
{
	while (bytes.size && is_space(bytes.data[0]))
		bytes = bytes_after(bytes, 1);
	while (bytes.size && is_space(bytes.data[bytes.size - 1]))
		bytes.size--;
	return bytes;
}

struct bytes bytes_without_bom(struct bytes bytes)
{
	return bytes_start_with(bytes, "\xEF\xBB\xBF") ? bytes_after(bytes, 3) : bytes;
}

bool bytes_split(struct bytes *rest, char separator, struct bytes *part)
{
	if (!rest->size)
		return false;

	const char *end = memchr(rest->data, separator, rest->size);

	*part = end ? bytes_between(rest->data, end) : *rest;
	*rest = bytes_after(*rest, part->size + (end != nullptr));
	return true;
}

bool bytes_split_last_word(struct bytes *rest, struct bytes *word)
{
	if (!rest->size)
		return false;

	const char *before = memrchr(rest->data, '\0', rest->size - 1);

	*word = bytes_between(before ? before + 1 : rest->data, rest->data + rest->size - 1);
	rest->size -= word->size + 1;
	return true;
}

struct blob *blob_new(size_t size)
{
	struct blob *blob = size < PTRDIFF_MAX / 2 ? malloc(sizeof(*blob) + size + 1) : nullptr;

	if (!blob)
		return nullptr;
	atomic_init(&blob->references, 1);
	blob->size = size;
	blob->data[size] = '\0';
	return blob;
}

struct blob *blob_copy(struct bytes bytes)
{
	struct blob *blob = blob_new(bytes.size);

	if (blob && bytes.size)
		memcpy(blob->data, bytes.data, bytes.size);
	return blob;
}

struct blob *blob_ref(struct blob *blob)
{
	if (blob)
		atomic_fetch_add_explicit(&blob->references, 1, memory_order_relaxed);
	return blob;
}

void blob_unref(struct blob *blob)
{
	if (blob && atomic_fetch_sub_explicit(&blob->references, 1, memory_order_acq_rel) == 1)
		free(blob);
}

void *array_grow(void *items, size_t count, size_t item_size)
{
	constexpr int FIRST = 8;

	if (!items)
		return reallocarray(nullptr, FIRST, item_size);
	/* The capacity is not stored: it doubles whenever the count reaches a power of two. */
	if (count < FIRST || (count & (count - 1)))
		return items;
	return reallocarray(items, count * 2, item_size);
}
