#include "daemon/cache/manifest.h"

#include <endian.h>

struct header {
	uint64_t pinned;
	struct digest folders;
};

struct item_header {
	uint16_t kind, base;
	uint32_t twin, size;
};

void manifest_begin(struct text *out, const struct folders *folders, pins pinned)
{
	const struct header header = { htole64(pinned), folders_digest(folders, pinned) };

	text_add_bytes(out, (struct bytes){ (const char *)&header, sizeof(header) });
}

void manifest_add(struct text *out, const struct manifest_item *item)
{
	const struct item_header header = { htole16(item->kind), htole16(item->base),
					    htole32(item->twin), htole32(item->path.size) };

	text_add_bytes(out, (struct bytes){ (const char *)&header, sizeof(header) });
	if (item->kind == ITEM_FILE)
		text_add_bytes(out, digest_bytes(&item->digest));
	text_add_bytes(out, item->path);
}

static bool take(struct bytes *from, void *to, size_t size)
{
	if (from->size < size)
		return false;
	memcpy(to, from->data, size);
	*from = bytes_after(*from, size);
	return true;
}

bool manifest_open(struct bytes encoded, struct manifest *out)
{
	struct header header;

	if (!take(&encoded, &header, sizeof(header)))
		return false;
	*out = (struct manifest){ le64toh(header.pinned), header.folders, encoded };
	return true;
}

bool manifest_next(struct bytes *items, struct manifest_item *out)
{
	struct item_header header;

	if (!take(items, &header, sizeof(header)))
		return false;
	*out = (struct manifest_item){ .kind = le16toh(header.kind),
				       .base = le16toh(header.base),
				       .twin = le32toh(header.twin) };
	if ((out->kind == ITEM_FILE && !take(items, &out->digest, sizeof(out->digest))) ||
	    le32toh(header.size) > items->size)
		return false;
	out->path = (struct bytes){ items->data, le32toh(header.size) };
	*items = bytes_after(*items, out->path.size);
	return true;
}
