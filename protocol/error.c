#include "protocol/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <sysexits.h>

#include "protocol/bytes.h"

static const struct status_info statuses[] = {
	[JITD_OK] = { "ok", 0, 0 },
	[JITD_FAILED] = { "failed", -32000, 1 },
	[JITD_INVALID] = { "invalid", -32602, EX_USAGE },
	[JITD_UNAVAILABLE] = { "unavailable", -32001, EX_UNAVAILABLE },
	[JITD_LIMIT] = { "limit", -32002, EX_TEMPFAIL },
	[JITD_TIMEOUT] = { "timeout", -32003, EX_TEMPFAIL },
	[JITD_CANCELLED] = { "cancelled", -32004, EX_TEMPFAIL },
	[JITD_DENIED] = { "denied", -32005, EX_NOPERM },
	[JITD_CRASHED] = { "crashed", -32006, EX_SOFTWARE },
	[JITD_NO_MEMORY] = { "no_memory", -32007, EX_OSERR },
};

void error_set(struct error *err, enum jitd_status status, const char *format, ...)
{
	va_list args;

	err->status = status;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
}

void error_prefix(struct error *err, const char *context)
{
	const struct error cause = *err;

	error_set(err, cause.status, "%s: %s", context, cause.message);
}

const struct status_info *status_info(enum jitd_status status)
{
	return &statuses[status];
}

enum jitd_status status_from_rpc(long long code)
{
	for (size_t i = JITD_FAILED; i < COUNT(statuses); i++)
		if (statuses[i].rpc_code == code)
			return (enum jitd_status)i;
	return JITD_INVALID;
}
