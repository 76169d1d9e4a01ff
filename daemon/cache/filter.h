/*
 * A Bloom filter of the store's keys, which spares most misses the trip to the store's thread. It
 * is filled in the background, and again once its keys have doubled or half have been removed.
 */
#pragma once

#include "protocol/digest.h"

/* Without this it stays empty, and rules out nothing. */
void filter_start(void);
void filter_stop(void);

/* For each key that is posted to be put. */
void filter_add(const struct digest *key);
void filter_count_removal(void);
bool filter_rules_out(const struct digest *key);
