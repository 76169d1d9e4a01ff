/* The options that jitd acts on itself, in every language, and the list of all families. */
#include "protocol/options/option.h"

/* clang-format off */
static const struct option_info options[] = {
	{ "fallback_ptx", .use = USE_DAEMON, .help = "Add PTX to a fatbin, for GPUs newer than its targets" },
	{ "log_level", .type = OPTION_WORD, .words = "error warn info debug trace",
	  .fallback = "info", .use = USE_DAEMON,
	  .help = "Detail of the reply: error keeps the log only on failure, warn drops remarks, "
		  "debug adds each stage's flags and output, trace its time" },
	{ "ptx_version", .type = OPTION_VERSION, .min = 10, .max = 999, .use = USE_DAEMON,
	  .help = "Refuse to hand out PTX of a newer version than this" },
	{ "sm_count", .type = OPTION_NUMBER, .min = 1, .max = 65535, .use = USE_DAEMON,
	  .help = "Multiprocessors of the target: the macro __JITD_SM_COUNT__, and the reply's min_grid" },
	{ "targets", .type = OPTION_ARCHS, .use = USE_DAEMON, .help = "The targets of a fatbin" },
};
/* clang-format on */

const struct option_family request_family = { "request", "Every request", options, COUNT(options),
					      nullptr };

const struct option_family *const option_families[] = { &link_family,   &cuda_family,
							&ptx_family,    &request_family,
							&driver_family, &tvm_family,
							nullptr };
