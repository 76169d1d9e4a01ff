/*
 * The machine as the compilers see it. The worker defines the few libc functions through which they
 * look at it, so that nothing outside a key can reach a result.
 */
#pragma once

/* Sets up the parent process, for its workers to inherit. */
void host_prepare(void);

/* The compiler will see this many cores. */
void host_begin_job(unsigned threads);
