#include "protocol/ptx_strings.h"

#include <stdlib.h>

void ptx_decode_arrays(struct bytes ptx, struct text *out)
{
	for (const char *at; (at = bytes_find(ptx, "] = {"));) {
		char *end = (char *)at + strlen("] = ");

		do {
			const char byte = (char)strtoul(end + 1, &end, 10);

			text_add_bytes(out, (struct bytes){ &byte, 1 });
		} while (*end == ',');
		ptx = bytes_between(end, ptx.data + ptx.size);
	}
}
