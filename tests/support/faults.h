/* What a test shares with faults.c, in the file that $FAULTS names. */
#pragma once

#include <stdatomic.h>

struct faults {
	_Atomic enum fault_kind {
		FAULT_NONE,
		FAULT_ALLOCATION,
		FAULT_WRITE
	} kind;
	atomic_long left; /* operations until the one that fails */
	atomic_bool lasts, met;
};
