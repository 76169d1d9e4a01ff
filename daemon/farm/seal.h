/*
 * Values as the server holds them. It can neither read one, nor make one, nor move one to another
 * name.
 *
 *   sealed := nonce:12 AES-256-GCM(size:u32le lz4-block, with the name as associated data) tag:16
 *
 * LZ4 takes a quarter more room than the disk's zstd, which would be a quarter of a hit's time.
 */
#pragma once

#include "protocol/bytes.h"
#include "protocol/error.h"

/* High effort takes five times as long, for a sixth fewer bytes. */
enum effort {
	EFFORT_LOW,
	EFFORT_HIGH
};

/* Derives the key. Afterwards the others work on any thread. */
int seal_start(const char *key_file, struct error *err);
/* Null when out of memory, or for a value of about 2 GB. */
struct blob *seal(const char *name, struct bytes value, enum effort effort);
/* Null if it is not what a holder of the key sealed under this name. Overwrites `sealed`. */
struct blob *unseal(const char *name, struct blob *sealed);
