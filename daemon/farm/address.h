/* The setting farm.url: redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or valkey://. */
#pragma once

#include "protocol/error.h"

struct address {
	char host[256], port[8], user[256], password[1024], database[8];
};

/* An error never repeats the URL, which may hold a password. */
int address_parse(const char *url, struct address *out, struct error *err);
