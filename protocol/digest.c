#include "protocol/digest.h"

#include <endian.h>
#include <nettle/base16.h>
#include <nettle/umac.h>

struct digest digest_of(struct bytes bytes)
{
	struct hasher hasher;

	hasher_init(&hasher);
	sha256_update(&hasher.sha, bytes.size, (const uint8_t *)(bytes.size ? bytes.data : ""));
	return hasher_finish(&hasher);
}

struct digest_hex digest_hex(const struct digest *digest)
{
	struct digest_hex hex = {};

	base16_encode_update(hex.text, sizeof(digest->bytes), digest->bytes);
	return hex;
}

bool digest_parse(struct bytes hex, struct digest *out)
{
	struct base16_decode_ctx decoder;
	size_t size = sizeof(out->bytes);

	base16_decode_init(&decoder);
	return hex.size == 2 * sizeof(out->bytes) &&
	       base16_decode_update(&decoder, &size, out->bytes, hex.size, hex.data) &&
	       size == sizeof(out->bytes);
}

void text_add_digest_member(struct text *text, const char *name, const struct digest *digest)
{
	struct digest_hex hex = digest_hex(digest);

	text_add_string_member(text, name, hex.text);
}

struct digest_hex fingerprint_of(const struct digest *secret, struct bytes bytes)
{
	uint8_t tag[UMAC128_DIGEST_SIZE];
	struct digest_hex hex = {};
	struct umac128_ctx umac;

	umac128_set_key(&umac, secret->bytes);
	umac128_update(&umac, bytes.size, (const uint8_t *)bytes.data);
	umac128_digest(&umac, sizeof(tag), tag);
	base16_encode_update(hex.text, sizeof(tag), tag);
	return hex;
}

void hasher_init(struct hasher *hasher)
{
	sha256_init(&hasher->sha);
}

void hasher_add(struct hasher *hasher, const char *tag, struct bytes value)
{
	uint64_t size = htole64(value.size);

	sha256_update(&hasher->sha, strlen(tag) + 1, (const uint8_t *)tag);
	sha256_update(&hasher->sha, sizeof(size), (const uint8_t *)&size);
	if (value.size)
		sha256_update(&hasher->sha, value.size, (const uint8_t *)value.data);
}

struct digest hasher_finish(struct hasher *hasher)
{
	struct digest digest;

	sha256_digest(&hasher->sha, sizeof(digest.bytes), digest.bytes);
	return digest;
}
