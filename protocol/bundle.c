#include "protocol/bundle.h"

#include <endian.h>

#define KIND "jitd bundle "

static const char start[] = KIND "1\n";

struct header {
	uint64_t about_size, packed_size;
	struct digest key, checksum;
};

static struct digest checksum_of(const struct bundle_record *record)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, "key", digest_bytes(&record->key));
	hasher_add(&hasher, "about", record->about);
	hasher_add(&hasher, "packed", record->packed);
	return hasher_finish(&hasher);
}

void bundle_write_start(struct bundle *bundle)
{
	fputs(start, bundle->file);
}

void bundle_write(struct bundle *bundle, const struct bundle_record *record)
{
	const struct header header = { htole64(record->about.size), htole64(record->packed.size),
				       record->key, checksum_of(record) };

	fwrite(&header, sizeof(header), 1, bundle->file);
	fwrite(record->about.data, 1, record->about.size, bundle->file);
	fwrite(record->packed.data, 1, record->packed.size, bundle->file);
	bundle->count++;
}

void bundle_write_end(struct bundle *bundle)
{
	fwrite(&(struct header){ 0, htole64(bundle->count) }, sizeof(struct header), 1,
	       bundle->file);
}

static int read_start(struct bundle *bundle, struct error *err)
{
	char found[sizeof(start)] = "";

	bundle->offset = fread(found, 1, strlen(start), bundle->file);
	if (strcmp(found, start) == 0)
		return 0;
	return FAIL(err, JITD_INVALID,
		    bundle->offset == strlen(start) && bytes_start_with(bytes_of(found), KIND)
			    ? "it is a bundle from a newer jitd"
			    : "it is not a jitd bundle: byte 0 does not start one");
}

static int refuse(const struct bundle *bundle, const char *how, struct error *err)
{
	return FAIL(err, JITD_INVALID, "it is %s in entry %lu, which starts at byte %lu", how,
		    bundle->count + 1, bundle->offset);
}

int bundle_read(struct bundle *bundle, bool skims, struct bundle_record *out, struct error *err)
{
	struct header header;

	if (!bundle->offset && read_start(bundle, err) < 0)
		return -1;
	if (fread(&header, sizeof(header), 1, bundle->file) != 1)
		return refuse(bundle, "cut short", err);

	const uint64_t about_size = le64toh(header.about_size);
	const uint64_t packed_size = le64toh(header.packed_size);

	if (!about_size && packed_size == bundle->count && fgetc(bundle->file) == EOF)
		return 0;
	if (!about_size || about_size > 1 << 20 || packed_size > (uint64_t)2 << 30)
		return refuse(bundle, "damaged", err);
	blob_unref(bundle->last);
	if (!(bundle->last = blob_new(about_size + (skims ? 0 : packed_size))))
		return FAIL_NO_MEMORY(err);
	if (fread(bundle->last->data, bundle->last->size, 1, bundle->file) != 1 ||
	    (skims && fseeko(bundle->file, (off_t)packed_size, SEEK_CUR) < 0))
		return refuse(bundle, "cut short", err);
	*out = (struct bundle_record){ header.key,
				       { bundle->last->data, about_size },
				       { skims ? nullptr : bundle->last->data + about_size,
					 packed_size },
				       bundle->offset + sizeof(header) + about_size };

	const struct digest checksum = skims ? header.checksum : checksum_of(out);

	if (!digest_equal(&checksum, &header.checksum))
		return refuse(bundle, "damaged", err);
	bundle->offset = out->packed_at + packed_size;
	bundle->count++;
	return 1;
}

void bundle_fini(struct bundle *bundle)
{
	blob_unref(bundle->last);
	if (bundle->file)
		fclose(bundle->file);
	*bundle = (struct bundle){};
}
