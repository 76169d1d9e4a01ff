/* uthash, which ends the daemon as allocate() does when there is no memory. */
#pragma once

#include "daemon/log.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>
