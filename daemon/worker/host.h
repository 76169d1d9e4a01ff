/*
 * The machine as the compilers see it. The worker defines the few libc functions through which they
 * look at it, so that nothing outside a key can reach a result.
 */
#pragma once

/* Sets up the parent process, for its workers to inherit. */
void host_prepare(void);

/*
 * Unless the clock is shown, __TIME__ and __DATE__ expand to something that does not compile, and
 * that holds this. So their use is noticed however it comes about.
 */
#define CLOCK_POISON "@`@`"
void host_show_clock(bool shown);

/* Lets go of the libraries' pages that a fork would not inherit anyway. */
void host_shed_pages(void);
