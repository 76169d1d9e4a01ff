/*
 * What a tool and all its child processes did, in memory that they share with the drop-in.
 * libjitd-trace is preloaded into them, and notes each distinct event once.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/stat.h>

/* Holds the path of the shared memory. */
#define TRACE_VARIABLE "JITD_TRACE"

enum trace_kind {
	TRACE_LOOK = 1, /* a path was opened, or asked about */
	TRACE_PROGRAM,  /* the same for a program or a library that ran */
	TRACE_LIST,
	TRACE_LINK,
	TRACE_RESOLVE, /* the same for a folder whose true path was asked for */
	TRACE_WRITE,
	TRACE_VARIABLE_READ,
	TRACE_ARGUMENT, /* of any program */
	TRACE_CLOCK,
	TRACE_SOCKET,
	TRACE_LOST, /* something happened that cannot be followed */
};

struct trace_event {
	uint32_t size; /* of all of it; a multiple of 8 */
	uint32_t kind;
	struct timespec time; /* of the clock that stamps files */
	struct stat found;    /* for a path; st_mode is 0 if there was nothing */
	char text[];
};

constexpr int TRACE_SLOTS = 1 << 19;

/* Pages that are never touched cost nothing. */
struct trace {
	char scratch[PATH_MAX];        /* a true path; what lies in it is not noted */
	char working_folder[PATH_MAX]; /* a relative path in an event starts here */
	char path[64], library[64];    /* as the environment must name them */
	bool keeps_intermediates;
	bool notes_arguments;
	atomic_bool overflowed;
	atomic_long unseen; /* programs that were started, less those that were seen to start */
	atomic_size_t size, count;
	_Atomic uint64_t hashes[TRACE_SLOTS];
	char events[256 << 20];
};
