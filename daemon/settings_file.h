/* Reads a settings file as people save it. */
#pragma once

#include "protocol/bytes.h"
#include "protocol/error.h"

typedef int setting_taker(void *context, struct bytes name, struct bytes value, struct error *err);

/* A name comes with its section before it. An error names the line. */
int settings_read_file(const char *path, setting_taker *take, void *context, struct error *err);
