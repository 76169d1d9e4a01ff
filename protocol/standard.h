#pragma once

#include "protocol/bytes.h"

/*
 * Whether a header is of libcu++ or, if it `is_installed`, of the C++ library or the rest of CCCL.
 * These use a file's path only for strings, which the output shows.
 */
bool is_standard_header(const char *path, struct bytes text, bool is_installed);
