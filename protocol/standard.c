#include "protocol/standard.h"

bool is_standard_header(const char *path, struct bytes text, bool is_installed)
{
	return (is_installed || strstr(path, "/cuda/std/")) &&
	       (bytes_find(text, "_CCCL") || bytes_find(text, "_LIBCUDACXX") ||
		bytes_find(text, "_GLIBCXX") || bytes_find(text, "_LIBCPP"));
}
