/* SHA-256 digests, and the unambiguous hashing of several fields that all keys use. */
#pragma once

#include <nettle/sha2.h>

#include "protocol/text.h"

struct digest {
	uint8_t bytes[SHA256_DIGEST_SIZE];
};

struct digest_hex {
	char text[2 * SHA256_DIGEST_SIZE + 1];
};

struct digest digest_of(struct bytes bytes);
struct digest_hex digest_hex(const struct digest *digest);
bool digest_parse(struct bytes hex, struct digest *out);
void text_add_digest_member(struct text *text, const char *name, const struct digest *digest);

static inline bool digest_equal(const struct digest *a, const struct digest *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline struct bytes digest_bytes(const struct digest *digest)
{
	return (struct bytes){ (const char *)digest->bytes, sizeof(digest->bytes) };
}

/*
 * UMAC-128, six times as fast as SHA-256. Whoever lacks the secret cannot make two inputs collide.
 * It uses the first 16 bytes of the secret, and the result is 32 hex digits.
 */
struct digest_hex fingerprint_of(const struct digest *secret, struct bytes bytes);

struct hasher {
	struct sha256_ctx sha;
};

void hasher_init(struct hasher *hasher);

/* Hashes the tag, a NUL, the value's length as 8 little-endian bytes, and the value. */
void hasher_add(struct hasher *hasher, const char *tag, struct bytes value);
struct digest hasher_finish(struct hasher *hasher);
