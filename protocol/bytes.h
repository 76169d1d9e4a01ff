/* Byte ranges: borrowed (bytes), shared (blob), and a range that keeps its blob alive (slice). */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

struct bytes {
	const char *data;
	size_t size;
};

/* The arguments of "%.*s". */
#define BYTES_ARGS(bytes) (int)(bytes).size, (bytes).data

static inline struct bytes bytes_of(const char *string)
{
	return (struct bytes){ string, strlen(string) };
}

static inline struct bytes bytes_between(const char *start, const char *end)
{
	return (struct bytes){ start, (size_t)(end - start) };
}

static inline struct bytes bytes_after(struct bytes bytes, size_t count)
{
	return (struct bytes){ bytes.data + count, bytes.size - count };
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix)
{
	size_t size = strlen(prefix);

	return bytes.size >= size && (!size || memcmp(bytes.data, prefix, size) == 0);
}

static inline bool bytes_are(struct bytes bytes, const char *string)
{
	return bytes.size == strlen(string) && bytes_start_with(bytes, string);
}

const char *bytes_find_bytes(struct bytes bytes, struct bytes needle);
const char *bytes_find(struct bytes bytes, const char *needle);
/* Whether all are ASCII, and none is below `least`. */
bool bytes_are_ascii(struct bytes bytes, char least);
struct bytes bytes_trim(struct bytes bytes);
struct bytes bytes_without_bom(struct bytes bytes);

/* Cuts the part before the next `separator` off `rest`. False when nothing is left. */
bool bytes_split(struct bytes *rest, char separator, struct bytes *part);
/* The same from the end, for a list of words that each end with a NUL. */
bool bytes_split_last_word(struct bytes *rest, struct bytes *word);

/* Immutable once shared. A NUL follows the data, which is aligned for any type. */
struct blob {
	atomic_size_t references;
	size_t size;
	char data[];
};

struct blob *blob_new(size_t size);
struct blob *blob_copy(struct bytes bytes);
struct blob *blob_ref(struct blob *blob);
void blob_unref(struct blob *blob);

static inline struct bytes blob_bytes(const struct blob *blob)
{
	return (struct bytes){ blob->data, blob->size };
}

struct slice {
	struct blob *owner;
	struct bytes bytes;
};

static inline struct slice blob_slice(struct blob *blob)
{
	return (struct slice){ blob, blob_bytes(blob) };
}

/* Makes room for item `count` of a heap array that grows only through this. Null: no memory. */
void *array_grow(void *items, size_t count, size_t item_size);
