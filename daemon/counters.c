#include "daemon/counters.h"

struct counters counters;

void counters_write_json(struct text *out)
{
#define MEMBER(name, help) text_add_number_member(out, #name, counters.name);
	COUNTERS(MEMBER)
#undef MEMBER
#define MEMBER(constant, name, help) \
	text_add_number_member(out, "bypassed_" #name, counters.bypassed[BYPASS_##constant]);
	BYPASS_REASONS(MEMBER)
#undef MEMBER
}
