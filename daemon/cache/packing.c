#include "daemon/cache/packing.h"

enum {
	LEVEL = 1,
	MOST_RATIO = 128 * 1024 / 4, /* a block of one repeated byte */
	CHECKSUM_SIZE = sizeof(struct digest)
};

/* No limits.request is higher. */
#define MOST_BYTES (2ULL << 30)

static struct digest checksum(const struct digest *key, struct bytes frame)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, "key", digest_bytes(key));
	hasher_add(&hasher, "frame", frame);
	return hasher_finish(&hasher);
}

void packer_fini(struct packer *packer)
{
	ZSTD_freeCCtx(packer->compressor);
	ZSTD_freeDCtx(packer->decompressor);
}

struct blob *packer_pack(struct packer *packer, const struct digest *key, struct bytes value)
{
	if (!packer->compressor && !(packer->compressor = ZSTD_createCCtx()))
		return NULL;

	struct blob *packed = blob_new(CHECKSUM_SIZE + ZSTD_compressBound(value.size));

	if (!packed)
		return NULL;

	char *frame = packed->data + CHECKSUM_SIZE;
	size_t size = ZSTD_compressCCtx(packer->compressor, frame, packed->size - CHECKSUM_SIZE,
					value.data, value.size, LEVEL);

	if (ZSTD_isError(size)) {
		blob_unref(packed);
		return NULL;
	}
	*(struct digest *)packed->data = checksum(key, (struct bytes){ frame, size });
	packed->size = CHECKSUM_SIZE + size;
	return packed;
}

bool packer_unpack(struct packer *packer, const struct digest *key, struct bytes packed,
		   struct blob **out)
{
	if (packed.size < CHECKSUM_SIZE)
		return false;

	struct bytes frame = bytes_after(packed, CHECKSUM_SIZE);
	struct digest expected = checksum(key, frame);

	if (memcmp(&expected, packed.data, CHECKSUM_SIZE) != 0)
		return false;
	if (!packer->decompressor)
		packer->decompressor = ZSTD_createDCtx();

	const unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);

	/* Whoever writes a bundle can also write its checksums. The two error values are larger
	 * still. */
	if (size > MOST_BYTES || size / MOST_RATIO > frame.size)
		return false;

	struct blob *value = packer->decompressor ? blob_new(size) : NULL;

	if (value && ZSTD_decompressDCtx(packer->decompressor, value->data, size, frame.data,
					 frame.size) != size) {
		blob_unref(value);
		return false;
	}
	*out = value;
	return true;
}
