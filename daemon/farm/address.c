#include "daemon/farm/address.h"

#include <ctype.h>
#include <stdlib.h>

#include "protocol/span.h"

static bool decode(struct bytes text, char *out, size_t size)
{
	for (; text.size && size > 1; size--) {
		const bool is_escape = *text.data == '%' && text.size >= 3 &&
				       isxdigit((unsigned char)text.data[1]) &&
				       isxdigit((unsigned char)text.data[2]);

		*out++ = (char)(is_escape ? strtol((char[]){ text.data[1], text.data[2], 0 },
						   nullptr, 16)
					  : *text.data);
		text = bytes_after(text, is_escape ? 3 : 1);
	}
	*out = '\0';
	return !text.size;
}

#define DECODE(text, field) decode(text, out->field, sizeof(out->field))

int address_parse(const char *url, struct address *out, struct error *err)
{
	struct bytes rest = bytes_of(url);
	const char *sign = strrchr(url, '@');
	struct bytes part = {};
	uint64_t number;
	bool ok = true;

	*out = (struct address){ .port = "6379", .database = "0" };
	if (bytes_start_with(rest, "rediss://") || bytes_start_with(rest, "valkeys://"))
		return FAIL(err, JITD_INVALID,
			    "setting farm.url: jitd has no TLS; reach the server through a tunnel, "
			    "such as stunnel, with redis://");
	if (!bytes_start_with(rest, "redis://") && !bytes_start_with(rest, "valkey://"))
		return FAIL(err, JITD_INVALID,
			    "setting farm.url must start with redis:// or valkey://");
	rest = bytes_of(strstr(url, "//") + 2);
	if (sign) {
		struct bytes login = bytes_between(rest.data, sign);

		if (bytes_find(login, ":") && bytes_split(&login, ':', &part))
			ok = DECODE(part, user);
		ok = ok && DECODE(login, password);
		rest = bytes_of(sign + 1);
	}
	ok = ok && bytes_split(&rest, '/', &part) &&
	     (!rest.size || (span_number(rest, &number) && DECODE(rest, database)));
	rest = part;
	if (ok && bytes_start_with(rest, "[")) {
		rest = bytes_after(rest, 1);
		ok = bytes_split(&rest, ']', &part);
		rest = bytes_after(rest, bytes_start_with(rest, ":"));
	} else {
		ok = ok && bytes_split(&rest, ':', &part);
	}
	if (!ok || !part.size || !DECODE(part, host) ||
	    (rest.size && !(span_number(rest, &number) && number < 65536 && DECODE(rest, port))))
		return FAIL(
			err, JITD_INVALID,
			"setting farm.url takes redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
	return 0;
}
