#include "daemon/farm/seal.h"

#include <errno.h>
#include <nettle/gcm.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <sys/random.h>

#include "daemon/cache/packing.h"
#include "protocol/io.h"

static struct gcm_aes256_ctx keyed;
static _Thread_local struct packer packer;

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

struct blob *seal(const char *name, struct bytes value)
{
	struct blob *sealed = packer_compress(&packer, value, GCM_IV_SIZE, GCM_DIGEST_SIZE);
	struct gcm_aes256_ctx gcm;

	if (!sealed || getrandom(sealed->data, GCM_IV_SIZE, 0) != GCM_IV_SIZE) {
		blob_unref(sealed);
		return NULL;
	}

	uint8_t *frame = (uint8_t *)sealed->data + GCM_IV_SIZE;
	const size_t size = sealed->size - GCM_IV_SIZE - GCM_DIGEST_SIZE;

	begin(&gcm, name, sealed);
	gcm_aes256_encrypt(&gcm, size, frame, frame);
	gcm_aes256_digest(&gcm, GCM_DIGEST_SIZE, frame + size);
	return sealed;
}

struct blob *unseal(const char *name, struct blob *sealed)
{
	uint8_t tag[GCM_DIGEST_SIZE];
	struct gcm_aes256_ctx gcm;
	struct blob *value = NULL;

	if (sealed->size < GCM_IV_SIZE + GCM_DIGEST_SIZE)
		return NULL;

	uint8_t *frame = (uint8_t *)sealed->data + GCM_IV_SIZE;
	const size_t size = sealed->size - GCM_IV_SIZE - GCM_DIGEST_SIZE;

	begin(&gcm, name, sealed);
	gcm_aes256_decrypt(&gcm, size, frame, frame);
	gcm_aes256_digest(&gcm, sizeof(tag), tag);
	if (memeql_sec(tag, frame + size, sizeof(tag)))
		packer_decompress(&packer, (struct bytes){ (const char *)frame, size }, &value);
	return value;
}
