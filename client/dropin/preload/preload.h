/* libjitd-preload is in every process of a program, so it needs only libc and does next to nothing.
 */
#pragma once

#define EXPORTED [[gnu::visibility("default")]]

/* Set for a real tool that a drop-in runs. Nothing under it goes to jitd again. */
#define INSIDE_VARIABLE "JITD_INSIDE"

typedef void *dlsym_type(void *handle, const char *name);

/* The C library's own. */
[[gnu::used]] dlsym_type *find_dlsym(void);
void *real_dlsym(void *handle, const char *name);
/* What dlsym() is to return instead of NVRTC's own function, or null. */
[[gnu::used]] void *exchange_symbol(void *handle, const char *name, const void *caller);
