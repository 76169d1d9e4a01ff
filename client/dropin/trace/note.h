/* Inside libjitd-trace. All of these leave errno alone, allocate nothing and take no lock. */
#pragma once

#include "client/dropin/trace/trace.h"

/* Null if this process is not traced. */
struct trace *trace_open(void);
void note_text(enum trace_kind kind, const char *text);
/* `folder` is a descriptor or AT_FDCWD. Returns whether the path is in the scratch folder. */
bool note_path(enum trace_kind kind, int folder, const char *path);
/* The next definition of a function. `*cache` starts as null. */
void *find_next(_Atomic(void *) *cache, const char *name);

#define NEXT(name)                                         \
	({                                                 \
		static _Atomic(void *) cache_;             \
		(typeof(name) *)find_next(&cache_, #name); \
	})

/* A system call that no wrapper sees. */
long raw_call(long number, long a, long b, long c, long d, long e, long f);
