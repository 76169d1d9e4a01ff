#include "daemon/counters.h"

struct counters counters;

void counters_write_json(struct text *out)
{
#define MEMBER(name) text_add_number_member(out, #name, counters.name);
	COUNTERS(MEMBER)
#undef MEMBER
}
