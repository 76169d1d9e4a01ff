/* The tool that runs NVRTC. */
#pragma once

/* Becomes the tool's parent process. `root` is a toolkit's folder, or empty. Returns an exit
 * status. */
int cuda_main(const char *root);
/* The same for an NVRTC from elsewhere. `builtins` may be empty, for the one beside it. */
int nvrtc_main(const char *library, const char *builtins);
