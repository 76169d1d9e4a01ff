#include "daemon/cache/shelf.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/cache/entry.h"
#include "daemon/cache/key.h"
#include "daemon/cache/packing.h"
#include "daemon/table.h"
#include "protocol/bundle.h"
#include "protocol/span.h"

struct item {
	struct digest key;
	struct digest packed_key; /* that its checksum is bound to */
	uint64_t at, size;
	struct text records; /* for a list */
	UT_hash_handle hh;
};

static struct bundle bundle;
static struct item *items;
static struct packer packer;

static struct item *find(const struct digest *key)
{
	struct item *item;

	HASH_FIND(hh, items, key, sizeof(*key), item);
	return item;
}

bool shelf_has(const struct digest *key)
{
	return find(key);
}

static struct item *item_for(const struct digest *key)
{
	struct item *item = find(key);

	if (!item) {
		item = allocate(sizeof(*item));
		item->key = *key;
		HASH_ADD(hh, items, key, sizeof(*key), item);
	}
	return item;
}

static void add(const struct bundle_record *record)
{
	struct digest key;
	struct digest source;

	if (digest_parse(span_unquote(span_member(record->about, "list")), &source)) {
		const struct digest list = key_for_user(&source, SHELF_USER);
		const struct result_record listed = { .key = key = key_for_user(&record->key,
										SHELF_USER) };

		text_add_bytes(&item_for(&list)->records,
			       (struct bytes){ (const char *)&listed, sizeof(listed) });
	} else if (!digest_parse(span_unquote(span_member(record->about, "key")), &key)) {
		return;
	}

	struct item *item = item_for(&key);

	item->packed_key = record->key;
	item->at = record->packed_at;
	item->size = record->packed.size;
}

int shelf_open(const char *path, struct error *err)
{
	struct bundle_record record;
	int status;

	if (!*path)
		return 0;
	if (!(bundle.file = fopen(path, "re")))
		return FAIL(err, JITD_INVALID, "setting cache.read_only: cannot read %s: %s", path,
			    strerror(errno));
	while ((status = bundle_read(&bundle, true, &record, err)) > 0)
		add(&record);
	if (status < 0)
		error_prefix(err, path);
	return status;
}

void shelf_close(void)
{
	struct item *item = items;

	HASH_CLEAR(hh, items);
	for (struct item *next; item; item = next) {
		next = item->hh.next;
		text_fini(&item->records);
		free(item);
	}
	bundle_fini(&bundle);
	packer_fini(&packer);
}

struct blob *shelf_get(const struct digest *key)
{
	struct blob *value = nullptr;
	const struct item *item = find(key);

	if (!item || item->records.size)
		return item ? entry_encode(&(struct entry){ .ok = true,
							    .parts[PART_OUTPUT] =
								    text_bytes(&item->records) })
			    : nullptr;

	struct blob *packed = blob_new(item->size);

	if (packed && (pread(fileno(bundle.file), packed->data, packed->size, (off_t)item->at) !=
			       (ssize_t)packed->size ||
		       !packer_unpack(&packer, &item->packed_key, blob_bytes(packed), &value)))
		log_line("cache.read_only has a damaged entry at byte %lu", item->at);
	blob_unref(packed);
	return value;
}
