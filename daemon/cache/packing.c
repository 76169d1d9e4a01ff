#include "daemon/cache/packing.h"

constexpr int LEVEL = 1;
constexpr int MOST_RATIO = 128 * 1024 / 4; /* a block of one repeated byte */
constexpr int CHECKSUM_SIZE = sizeof(struct digest);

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
	const size_t most = ZSTD_compressBound(value.size);

	if (!packer->compressor && !(packer->compressor = ZSTD_createCCtx()))
		return nullptr;

	struct blob *packed = blob_new(CHECKSUM_SIZE + most);
	const size_t size =
		packed ? ZSTD_compressCCtx(packer->compressor, packed->data + CHECKSUM_SIZE, most,
					   value.data, value.size, LEVEL)
		       : 0;

	if (!packed || ZSTD_isError(size)) {
		blob_unref(packed);
		return nullptr;
	}
	packed->size = CHECKSUM_SIZE + size;
	*(struct digest *)packed->data =
		checksum(key, bytes_after(blob_bytes(packed), CHECKSUM_SIZE));
	return packed;
}

static bool decompress(struct packer *packer, struct bytes frame, struct blob **out)
{
	const unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);

	/* Whoever writes a bundle can also write its checksums. The two error values are larger
	 * still. */
	if (size > (packer->most ? packer->most : MOST_BYTES) || size / MOST_RATIO > frame.size)
		return false;
	if (!packer->decompressor)
		packer->decompressor = ZSTD_createDCtx();

	struct blob *value = packer->decompressor ? blob_new(size) : nullptr;

	if (value && ZSTD_decompressDCtx(packer->decompressor, value->data, size, frame.data,
					 frame.size) != size) {
		blob_unref(value);
		return false;
	}
	*out = value;
	return true;
}

bool packer_unpack(struct packer *packer, const struct digest *key, struct bytes packed,
		   struct blob **out)
{
	if (packed.size < CHECKSUM_SIZE)
		return false;

	const struct bytes frame = bytes_after(packed, CHECKSUM_SIZE);
	const struct digest expected = checksum(key, frame);

	return memcmp(&expected, packed.data, CHECKSUM_SIZE) == 0 && decompress(packer, frame, out);
}
