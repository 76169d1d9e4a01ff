/* The driver's CUjit_option, in its order. Each is lowered to the option of the same meaning. */
#include <stdio.h>

#include "protocol/options/set.h"

#define OWN .use = USE_DAEMON
#define OUTPUT \
	.use = USE_IGNORED, .help = "An output: the reply has the log, and jitd_cuda.h fills this"
#define COUNTER                                                  \
	.type = OPTION_NUMBER, .max = 65535, .use = USE_IGNORED, \
	.help = "Ignored: the list has its own length"
#define ADDRESSES                                                                         \
	.use = USE_REFUSED, .help = "it is about addresses in the caller's process; use " \
				    "jitd_cuda.h"

/* clang-format off */
static const struct option_info options[] = {
	{ "max_registers", .type = OPTION_NUMBER, .min = 1, .max = 65535, OWN,
	  .lowers_to = "maxrregcount", .help = "Most registers for a thread" },
	{ "threads_per_block", .type = OPTION_NUMBER, .min = 1, .max = 1 << 30, OWN,
	  .help = "Limit registers so that such a block fits; the reply says what was reached" },
	{ "wall_time", OWN, .help = "Give the reply wall_time_ms" },
	{ "info_log_buffer", OUTPUT },
	{ "info_log_buffer_size_bytes", .type = OPTION_NUMBER, .max = 1 << 30, OUTPUT },
	{ "error_log_buffer", OUTPUT },
	{ "error_log_buffer_size_bytes", .type = OPTION_NUMBER, .max = 1 << 30, OUTPUT },
	{ "optimization_level", .type = OPTION_LEVEL, .max = 4, .aliases = "opt_level", OWN,
	  .lowers_to = "opt_level", .help = "Optimization level; the default, 4, is the assembler's 3" },
	{ "target_from_cucontext", .aliases = "target_from_cuda_context determine_target_from_context",
	  OWN, .means = "-arch=native", .help = "Compile for the daemon's GPU; in jitd_cuda.h, the caller's" },
	{ "target", .type = OPTION_ARCH, OWN, .lowers_to = "gpu_name", .help = "The target" },
	{ "fallback_strategy", .type = OPTION_RANK, .aliases = "fallback",
	  .words = "prefer_ptx prefer_binary prefer_compatible_binary", .fallback = "prefer_ptx", OWN,
	  .help = "What to take from a fatbin that has no cubin for just the target" },
	{ "generate_debug_info", .aliases = "genenerate_debug_info", OWN, .lowers_to = "device_debug",
	  .help = "Add debug information" },
	{ "log_verbose", OWN, .lowers_to = "verbose", .help = "Keep each function's statistics in the log" },
	{ "generate_line_info", OWN, .lowers_to = "generate_line_info", .help = "Add line numbers" },
	{ "cache_mode", .type = OPTION_RANK, .words = "none cg ca", OWN, .lowers_to = "def_load_cache",
	  .help = "Cache modifier of global loads that have none" },
	{ "new_sm3x_opt", OWN, .help = "Obsolete, and without effect" },
	{ "fast_compile", OWN, .help = "Internal to the driver, and without effect" },
	{ "global_symbol_names", ADDRESSES },
	{ "global_symbol_addresses", ADDRESSES },
	{ "global_symbol_count", ADDRESSES },
	{ "lto", OWN, .lowers_to = "lto", .help = "In a link: optimize across the inputs" },
	{ "ftz", OWN, .lowers_to = "ftz", .help = "In a link: flush denormals to zero" },
	{ "prec_div", .type = OPTION_BOOLEAN, OWN, .lowers_to = "prec_div", .help = "In a link: divide exactly" },
	{ "prec_sqrt", .type = OPTION_BOOLEAN, OWN, .lowers_to = "prec_sqrt",
	  .help = "In a link: take square roots exactly" },
	{ "fma", .type = OPTION_BOOLEAN, OWN, .lowers_to = "fma", .help = "In a link: fuse multiplies and adds" },
	{ "referenced_kernel_names", .type = OPTION_TEXTS, OWN, .lowers_to = "kernels_used",
	  .help = "In a link: the kernels to keep" },
	{ "referenced_kernel_count", COUNTER },
	{ "referenced_variable_names", .type = OPTION_TEXTS, OWN, .lowers_to = "variables_used",
	  .help = "In a link: the variables to keep" },
	{ "referenced_variable_count", COUNTER },
	{ "optimize_unused_device_variables", OWN, .lowers_to = "optimize_unused_variables",
	  .help = "In a link: drop variables that no device code uses" },
	{ "position_independent_code", .type = OPTION_BOOLEAN, OWN,
	  .lowers_to = "position_independent_code", .help = "Make position-independent code" },
	{ "min_cta_per_sm", .type = OPTION_NUMBER, .max = 65535, OWN, .lowers_to = "minnctapersm",
	  .help = "Blocks that must fit a multiprocessor" },
	{ "max_threads_per_block", .type = OPTION_NUMBER, .min = 1, .max = 65535, OWN,
	  .lowers_to = "maxntid", .help = "Largest block of kernels that declare none" },
	{ "override_directive_values", OWN, .lowers_to = "override_directive_values",
	  .help = "Let these limits beat the PTX's own" },
	{ "split_compile", .type = OPTION_NUMBER, .max = 256, OWN, .lowers_to = "split_compile",
	  .help = "Most threads for one module" },
	{ "num_options", .use = USE_REFUSED, .help = "it only counts the options" },
};
/* clang-format on */

unsigned driver_block_reached(unsigned threads)
{
	return threads < 1024 ? (threads + 31) / 32 * 32 : 1024;
}

/* Each quarter of a multiprocessor has 16,384 registers, which a thread takes in eights. */
static int limit_registers(struct option_set *set, unsigned threads, struct error *err)
{
	const unsigned warps = (driver_block_reached(threads) / 32 + 3) / 4;
	const unsigned fit = 16384 / 32 / warps / 8 * 8;
	const struct option_family *owner = set->language == JITD_CUDA ? &cuda_family : &ptx_family;
	struct option_ref ref;
	char value[16];

	snprintf(value, sizeof(value), "%u", fit < 255 ? fit : 255);
	if (options_number(set, owner, "maxrregcount", UINT32_MAX) <= (fit < 255 ? fit : 255))
		return 0;
	return options_find_name(set, bytes_of("maxrregcount"), &ref, err) < 0
		       ? -1
		       : options_add(set, ref, bytes_of(value), err);
}

static int resolve(struct option_set *set, struct error *err)
{
	const unsigned threads = options_number(set, &driver_family, "threads_per_block", 0);
	const bool from_context = options_is(set, &driver_family, "target_from_cucontext", "true");

	if (options_get(set, &driver_family, "target") && (threads || from_context))
		return FAIL(err, JITD_INVALID, "options target and %s conflict: give only one",
			    threads ? "threads_per_block" : "target_from_cucontext");
	return threads ? limit_registers(set, threads, err) : 0;
}

const struct option_family driver_family = {
	"driver", "The driver's JIT (CUjit_option); also as CU_JIT_MAX_REGISTERS or MaxRegisters",
	options, COUNT(options), resolve
};

void driver_write_notes(const struct option_set *set, struct text *log)
{
	struct option_ref unused;

	for (const struct option_value *each = set->values; each < set->values + set->count;
	     each++) {
		const struct option_info *option = each->ref.option;

		if (each->ref.family != &driver_family)
			continue;
		if (option->lowers_to ? !options_find_lowered(set, each->ref, &unused)
				      : strstr(option->help, "without effect") != nullptr)
			text_format(log, "jitd note: option %s has no effect%s\n", option->name,
				    option->lowers_to ? " outside a link" : "");
	}
}
