/* The tool that runs nvPTXCompiler. */
#pragma once

/* Becomes the tool's parent process. Returns an exit status. */
int ptx_main(void);
