#include "daemon/cache/entry.h"

#include <endian.h>

struct header {
	uint32_t ok, count;
	uint64_t spent_ms;
	struct digest output_digest;
};

struct blob *entry_encode(const struct entry *entry)
{
	const struct header header = { htole32(entry->ok), htole32(PART_COUNT),
				       htole64(entry->spent_ms),
				       digest_of(entry->parts[PART_OUTPUT]) };
	uint64_t sizes[PART_COUNT];
	size_t total = sizeof(header) + sizeof(sizes);

	for (int i = 0; i < PART_COUNT; i++) {
		sizes[i] = htole64(entry->parts[i].size);
		total += entry->parts[i].size;
	}

	struct blob *blob = blob_new(total);

	if (!blob)
		return nullptr;

	char *at = mempcpy(mempcpy(blob->data, &header, sizeof(header)), sizes, sizeof(sizes));

	for (int i = 0; i < PART_COUNT; i++)
		if (entry->parts[i].size)
			at = mempcpy(at, entry->parts[i].data, entry->parts[i].size);
	return blob;
}

bool entry_decode(struct blob *blob, struct entry *out)
{
	uint64_t sizes[PART_COUNT] = {};
	struct header header;

	if (blob->size < sizeof(header))
		return false;
	memcpy(&header, blob->data, sizeof(header));

	struct entry entry = { .ok = header.ok != 0,
			       .spent_ms = le64toh(header.spent_ms),
			       .output_digest = header.output_digest };
	struct bytes rest = bytes_after(blob_bytes(blob), sizeof(header));
	size_t table_size = le32toh(header.count) * sizeof(sizes[0]);

	if (table_size > sizeof(sizes) || table_size > rest.size)
		return false;
	memcpy(sizes, rest.data, table_size);
	rest = bytes_after(rest, table_size);
	for (int i = 0; i < PART_COUNT; i++) {
		entry.parts[i] = (struct bytes){ rest.data, le64toh(sizes[i]) };
		if (entry.parts[i].size > rest.size)
			return false;
		rest = bytes_after(rest, entry.parts[i].size);
	}
	if (rest.size)
		return false;
	entry.blob = blob_ref(blob);
	*out = entry;
	return true;
}

struct entry entry_ref(const struct entry *entry)
{
	blob_ref(entry->blob);
	return *entry;
}

void entry_fini(struct entry *entry)
{
	blob_unref(entry->blob);
	*entry = (struct entry){};
}
