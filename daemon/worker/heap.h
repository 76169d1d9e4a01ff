/* Stands in for mmap(), to make NVRTC's heap for warm headers cheaper. */
#pragma once

/* The file of zeros from which NVRTC maps new pieces of it, or -1. */
extern int heap_scratch_fd;
