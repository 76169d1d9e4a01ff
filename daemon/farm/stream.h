/* The stream on which hosts post sealed offers. Each goes to one of the hosts that listen. */
#pragma once

#include "protocol/bytes.h"

constexpr int LARGEST_OFFER = 1 << 20;

/* Listens whenever `is_idle`, and hands each offer to `take`. Does nothing without a farm. */
void stream_start(bool (*is_idle)(void), void (*take)(struct bytes offer));
/* For when this host may just have become idle. */
void stream_listen(void);
bool stream_post(struct bytes offer);
