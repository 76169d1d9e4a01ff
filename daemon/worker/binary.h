/* Checks and unpacks compiled inputs, which NVIDIA's libraries take on trust. */
#pragma once

#include "protocol/fatbin.h"
#include "protocol/text.h"

/* Appends an entry's content. False if it is damaged. */
bool binary_unpack(const struct fatbin_entry *entry, struct text *out);

/* Why a link must not be given this input, or null. */
const char *binary_link_fault(struct bytes input, struct arch target);
