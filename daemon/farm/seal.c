#include "daemon/farm/seal.h"

#include <endian.h>
#include <errno.h>
#include <lz4.h>
#include <lz4hc.h>
#include <nettle/gcm.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <sys/random.h>

#include "protocol/io.h"

constexpr int SIZE_SIZE = sizeof(uint32_t);
constexpr int OVERHEAD = GCM_IV_SIZE + SIZE_SIZE + GCM_DIGEST_SIZE;

static struct gcm_aes256_ctx keyed;

int seal_start(const char *key_file, struct error *err)
{
	static const char purpose[] = "jitd farm 1";
	struct blob *file = io_read_file(key_file, 1 << 20);
	uint8_t key[SHA256_DIGEST_SIZE];
	struct hmac_sha256_ctx hmac;

	if (!file)
		return FAIL(err, JITD_INVALID, "setting farm.key_file: cannot read %s: %s",
			    key_file, strerror(errno));

	const size_t size = file->size;

	hmac_sha256_set_key(&hmac, size, (const uint8_t *)file->data);
	hmac_sha256_update(&hmac, strlen(purpose), (const uint8_t *)purpose);
	hmac_sha256_digest(&hmac, sizeof(key), key);
	gcm_aes256_set_key(&keyed, key);
	blob_unref(file);
	return size >= 32 ? 0
			  : FAIL(err, JITD_INVALID,
				 "setting farm.key_file: %s has %zu bytes, and needs 32 random "
				 "ones or more",
				 key_file, size);
}

static void begin(struct gcm_aes256_ctx *gcm, const char *name, const struct blob *sealed)
{
	*gcm = keyed;
	gcm_aes256_set_iv(gcm, GCM_IV_SIZE, (const uint8_t *)sealed->data);
	gcm_aes256_update(gcm, strlen(name), (const uint8_t *)name);
}

/* Leaves room for the nonce and the tag. */
static struct blob *compress(struct bytes value, enum effort effort)
{
	const int size = value.size <= LZ4_MAX_INPUT_SIZE ? (int)value.size : -1;
	const int most = LZ4_compressBound(size);
	struct blob *packed = most ? blob_new(OVERHEAD + (size_t)most) : nullptr;
	const uint32_t stored_size = htole32((uint32_t)size);

	if (!packed)
		return nullptr;

	char *block = mempcpy(packed->data + GCM_IV_SIZE, &stored_size, SIZE_SIZE);
	const int used =
		effort == EFFORT_HIGH
			? LZ4_compress_HC(value.data, block, size, most, LZ4HC_CLEVEL_MIN + 1)
			: LZ4_compress_default(value.data, block, size, most);

	packed->size = OVERHEAD + (size_t)used;
	if (used)
		return packed;
	blob_unref(packed);
	return nullptr;
}

static struct blob *decompress(struct bytes plain)
{
	const struct bytes block = bytes_after(plain, SIZE_SIZE);
	uint32_t size;

	memcpy(&size, plain.data, SIZE_SIZE);
	size = le32toh(size);

	struct blob *value =
		size <= LZ4_MAX_INPUT_SIZE && block.size <= INT_MAX ? blob_new(size) : nullptr;

	if (value &&
	    LZ4_decompress_safe(block.data, value->data, (int)block.size, (int)size) == (int)size)
		return value;
	blob_unref(value);
	return nullptr;
}

struct blob *seal(const char *name, struct bytes value, enum effort effort)
{
	struct blob *sealed = compress(value, effort);
	struct gcm_aes256_ctx gcm;

	if (!sealed || getrandom(sealed->data, GCM_IV_SIZE, 0) != GCM_IV_SIZE) {
		blob_unref(sealed);
		return nullptr;
	}

	uint8_t *secret = (uint8_t *)sealed->data + GCM_IV_SIZE;
	const size_t size = sealed->size - GCM_IV_SIZE - GCM_DIGEST_SIZE;

	begin(&gcm, name, sealed);
	gcm_aes256_encrypt(&gcm, size, secret, secret);
	gcm_aes256_digest(&gcm, GCM_DIGEST_SIZE, secret + size);
	return sealed;
}

struct blob *unseal(const char *name, struct blob *sealed)
{
	uint8_t tag[GCM_DIGEST_SIZE];
	struct gcm_aes256_ctx gcm;

	if (sealed->size < OVERHEAD)
		return nullptr;

	uint8_t *secret = (uint8_t *)sealed->data + GCM_IV_SIZE;
	const size_t size = sealed->size - GCM_IV_SIZE - GCM_DIGEST_SIZE;

	begin(&gcm, name, sealed);
	gcm_aes256_decrypt(&gcm, size, secret, secret);
	gcm_aes256_digest(&gcm, sizeof(tag), tag);
	return memeql_sec(tag, secret + size, sizeof(tag))
		       ? decompress((struct bytes){ (const char *)secret, size })
		       : nullptr;
}
