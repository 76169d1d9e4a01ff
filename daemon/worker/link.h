/* The tools that run nvJitLink and nvFatbin. Each becomes its tool's parent, and returns an exit
 * status. */
#pragma once

int link_main(const char *root);
int pack_main(const char *root);
