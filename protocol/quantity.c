#include "protocol/quantity.h"

#include <stdio.h>
#include <stdlib.h>

struct unit {
	const char *suffixes; /* spellings, each between spaces; "" is the bare number */
	uint64_t factor;      /* 0 ends a list */
	const char *written;
};

const struct quantity quantity_size = {
	"a size such as 512M or 10G",
	(const struct unit[]){ { "  b ", 1, "" },
			       { " k kb kib ", 1ULL << 10, "K" },
			       { " m mb mib ", 1ULL << 20, "M" },
			       { " g gb gib ", 1ULL << 30, "G" },
			       { " t tb tib ", 1ULL << 40, "T" },
			       {} },
};
const struct quantity quantity_duration = {
	"a time such as 500ms, 30s or 10m",
	(const struct unit[]){ { " ms ", 1, "ms" },
			       { "  s ", 1000, "s" },
			       { " m min ", 60000, "m" },
			       { " h ", 3600000, "h" },
			       { " d ", 86400000, "d" },
			       {} },
};
const struct quantity quantity_count = { "a number", (const struct unit[]){ { "  ", 1, "" }, {} } };

bool quantity_parse(const struct quantity *quantity, struct bytes value, uint64_t *out)
{
	char text[64];
	char suffix[sizeof(text) + 2];
	char *end;

	if (!value.size || value.size >= sizeof(text) || value.data[0] < '0' || value.data[0] > '9')
		return false;
	snprintf(text, sizeof(text), "%.*s", BYTES_ARGS(value));

	double number = strtod(text, &end);

	snprintf(suffix, sizeof(suffix), " %s ", end + strspn(end, " "));
	for (const struct unit *unit = quantity->units; unit->factor; unit++) {
		double scaled = number * (double)unit->factor;

		if (!strcasestr(unit->suffixes, suffix) || scaled > 1e18)
			continue;
		*out = (uint64_t)scaled;
		return unit->factor > 1 || (double)*out == scaled;
	}
	return false;
}

void quantity_write(const struct quantity *quantity, uint64_t value, struct text *out)
{
	const struct unit *unit = quantity->units;

	while (value && unit[1].factor && value % unit[1].factor == 0)
		unit++;
	text_format(out, "%lu%s", value / unit->factor, value ? unit->written : "");
}
