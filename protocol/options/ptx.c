/* The options of the PTX assembler: every flag of `ptxas --help`. */
#include "protocol/options/set.h"

#define LOAD_MODIFIERS "ca cg cs lu cv"
#define STORE_MODIFIERS "wb cg cs wt"
#define REGISTERS .max = 65535, .words = "archmax archmin"

/* clang-format off */
static const struct option_info options[] = {
	{ "allow_expensive_optimizations", "allow-expensive-optimizations",
	  "allow-expensive-optimizations", OPTION_BOOLEAN,
	  .help = "Spend more time and memory on optimizing; on from level 2" },
	{ "compile_as_tools_patch", "compile-as-tools-patch", "astoolspatch", OPTION_SWITCH,
	  .help = "Build patch code for CUDA's tools, with the fewest registers" },
	{ "compile_only", "compile-only", "c", OPTION_SWITCH,
	  .help = "Make a relocatable cubin, to be linked later" },
	{ "compiler_annotations", "compiler-annotations", "annotate", OPTION_SWITCH,
	  .help = "Keep the compiler's own notes in the cubin" },
	{ "def_load_cache", "def-load-cache", "dlcm", OPTION_WORD, .words = LOAD_MODIFIERS,
	  .help = "Cache modifier of global loads that have none" },
	{ "def_store_cache", "def-store-cache", "dscm", OPTION_WORD, .words = STORE_MODIFIERS,
	  .help = "Cache modifier of global stores that have none" },
	{ "device_debug", "device-debug", "g", OPTION_SWITCH,
	  .help = "Add debug information, and do not optimize" },
	{ "device_function_maxrregcount", "device-function-maxrregcount", "func-maxrregcount",
	  OPTION_NUMBER, REGISTERS,
	  .help = "Most registers for a device function, with compile_only" },
	{ "device_stack_protector", "device-stack-protector", "device-stack-protector",
	  OPTION_BOOLEAN, .fallback = "false", .help = "Put canaries in risky stack frames" },
	{ "disable_optimizer_constants", "disable-optimizer-constants", "disable-optimizer-consts",
	  OPTION_SWITCH, .help = "Leave the optimizer's constant bank unused" },
	{ "disable_warnings", "disable-warnings", "w", OPTION_SWITCH, .help = "Print no warnings" },
	{ "dont_merge_basicblocks", "dont-merge-basicblocks", "no-bb-merge", OPTION_SWITCH,
	  .help = "Keep basic blocks apart, for debuggers" },
	{ "entry", "entry", "e", OPTION_NAMES, .help = "Compile only these kernels" },
	{ "extensible_whole_program", "extensible-whole-program", "ewp", OPTION_SWITCH,
	  .help = "Compile a whole program that may call the device runtime" },
	{ "fmad", "fmad", "fmad", OPTION_BOOLEAN, .fallback = "true",
	  .help = "Fuse floating-point multiplies and adds" },
	{ "force_load_cache", "force-load-cache", "flcm", OPTION_WORD, .words = LOAD_MODIFIERS,
	  .help = "Cache modifier of all global loads" },
	{ "force_store_cache", "force-store-cache", "fscm", OPTION_WORD, .words = STORE_MODIFIERS,
	  .help = "Cache modifier of all global stores" },
	{ "g_tensor_memory_access_check", "g-tensor-memory-access-check", "g-tmem-access-check",
	  OPTION_SWITCH, .help = "Check tcgen05 accesses to tensor memory; on with device_debug" },
	{ "generate_line_info", "generate-line-info", "lineinfo", OPTION_SWITCH,
	  .help = "Add line numbers, for profilers" },
	{ "gno_tensor_memory_access_check", "gno-tensor-memory-access-check",
	  "gno-tmem-access-check", OPTION_SWITCH,
	  .help = "Never check tensor memory; wins over g_tensor_memory_access_check" },
	{ "gpu_name", "gpu-name", "arch", OPTION_ARCH, .aliases = "capability arch gpu_architecture",
	  .help = "The target; by default the local GPU, or else the PTX's own" },
	{ "legacy_bar_warp_wide_behavior", "legacy-bar-warp-wide-behavior",
	  "legacy-bar-warp-wide-behavior", OPTION_SWITCH,
	  .help = "Let one thread's bar count for its warp; only for PTX before sm_70" },
	{ "machine", "machine", "m", OPTION_NUMBER, .min = 64, .max = 64, .fallback = "64",
	  .help = "Width of the host's pointers" },
	{ "make_errors_visible_at_exit", "make-errors-visible-at-exit",
	  "make-errors-visible-at-exit", OPTION_SWITCH,
	  .help = "Report a kernel's memory faults by the time that it exits" },
	{ "maxntid", "maxntid", "maxntid", OPTION_BLOCK, .min = 1, .max = 65535,
	  .help = "Largest block of kernels that declare none" },
	{ "maxrregcount", "maxrregcount", "maxrregcount", OPTION_NUMBER, REGISTERS,
	  .aliases = "maxnreg", .help = "Most registers for a thread" },
	{ "minnctapersm", "minnctapersm", "minnctapersm", OPTION_NUMBER, .max = 65535,
	  .help = "Blocks that must fit a multiprocessor, for kernels that declare none" },
	{ "ofast_compile", "Ofast-compile", "Ofc", OPTION_RANK, .words = "0 min mid max",
	  .fallback = "0", .help = "Give up speed of the code for speed of the compile" },
	{ "opt_level", "opt-level", "O", OPTION_LEVEL, .max = 4, .fallback = "3",
	  .help = "Optimization level; the driver's 4 means 3" },
	{ "optimize_float_atomics", "optimize-float-atomics", "opt-fp-atomics", OPTION_SWITCH,
	  .help = "Optimize floating-point atomics, which may change their rounding" },
	{ "override_directive_values", "override-directive-values", "override-directive-values",
	  OPTION_SWITCH, .help = "Let maxrregcount, maxntid and minnctapersm beat the PTX's own" },
	{ "position_independent_code", "position-independent-code", "pic", OPTION_BOOLEAN,
	  .help = "Make position-independent code; on for whole programs" },
	{ "preserve_relocs", "preserve-relocs", "preserve-relocs", OPTION_SWITCH,
	  .help = "Keep the relocations of variables" },
	{ "register_usage_level", "register-usage-level", "regUsageLevel", OPTION_NUMBER, .max = 10,
	  .fallback = "5", .help = "How freely the optimizer spends registers" },
	{ "return_at_end", "return-at-end", "ret-end", OPTION_SWITCH,
	  .help = "Keep the last return, for a breakpoint" },
	{ "sanitize", "sanitize", "sanitize", OPTION_WORD, .words = "memcheck threadsteer",
	  .help = "Instrument the code for a sanitizer" },
	{ "sp_bounds_check", "sp-bounds-check", "sp-bounds-check", OPTION_SWITCH,
	  .help = "Check the stack pointer; on with device_debug or level 0" },
	{ "split_compile", "split-compile", "split-compile", OPTION_NUMBER, .max = 65535,
	  .help = "Most threads for one module, 0 for all that are free; by default jitd chooses" },
	{ "suppress_async_bulk_multicast_advisory_warning",
	  "suppress-async-bulk-multicast-advisory-warning",
	  "suppress-async-bulk-multicast-advisory-warning", OPTION_SWITCH,
	  .help = "No advice about .multicast::cluster" },
	{ "suppress_debug_info", "suppress-debug-info", "suppress-debug-info", OPTION_SWITCH,
	  .help = "Leave the debug sections out of the cubin" },
	{ "suppress_double_demote_warning", "suppress-double-demote-warning",
	  "suppress-double-demote-warning", OPTION_SWITCH,
	  .help = "No warning when the target lacks double precision" },
	{ "suppress_sparse_mma_advisory_info", "suppress-sparse-mma-advisory-info",
	  "suppress-sparse-mma-advisory-info", OPTION_SWITCH, .help = "No advice about mma.sp" },
	{ "suppress_stack_size_warning", "suppress-stack-size-warning",
	  "suppress-stack-size-warning", OPTION_SWITCH,
	  .help = "No warning when the size of the stack is unknown" },
	{ "verbose", "verbose", "v", OPTION_SWITCH, .use = USE_DAEMON,
	  .help = "Keep each function's statistics in the log" },
	{ "warn_on_double_precision_use", "warn-on-double-precision-use", "warn-double-usage",
	  OPTION_SWITCH, .help = "Warn about double precision" },
	{ "warn_on_local_memory_usage", "warn-on-local-memory-usage", "warn-lmem-usage",
	  OPTION_SWITCH, .help = "Warn about local memory" },
	{ "warn_on_spills", "warn-on-spills", "warn-spills", OPTION_SWITCH,
	  .help = "Warn about spilled registers" },
	{ "warning_as_error", "warning-as-error", "Werror", OPTION_SWITCH,
	  .help = "Fail on any warning" },

	{ "help", "help", "h", .use = USE_REFUSED, .help = "`jitctl options` lists the options" },
	{ "input_as_string", "input-as-string", "ias", .use = USE_REFUSED,
	  .help = "the PTX is the request's source" },
	{ "list_version", "list-version", "version-ls", .use = USE_REFUSED,
	  .help = "`jitctl status` shows the newest PTX version" },
	{ "options_file", "options-file", "optf", .use = USE_REFUSED,
	  .help = "the daemon opens no file; libjitd and jitctl expand it among flags" },
	{ "output_file", "output-file", "o", .use = USE_REFUSED,
	  .help = "the cubin comes back in the reply; jitctl has -o" },
	{ "version", "version", "V", .use = USE_REFUSED,
	  .help = "`jitctl status` shows the compiler's version" },
};
/* clang-format on */

static const char *value(const struct option_set *set, const char *name)
{
	return options_get(set, &ptx_family, name);
}

static bool is_on(const struct option_set *set, const char *name)
{
	return options_is(set, &ptx_family, name, "true");
}

/* What ptxas calls fatal. Where it only warns and ignores one of two options, so does jitd. */
static int refuse_conflicts(const struct option_set *set, struct error *err)
{
	static const char *const unpatchable[] = { "compile_only", "extensible_whole_program" };
	const char *level = value(set, "opt_level");
	const char *fast = value(set, "ofast_compile");

	for (size_t i = 0; i < COUNT(unpatchable); i++)
		if (is_on(set, "compile_as_tools_patch") && is_on(set, unpatchable[i]))
			return FAIL(err, JITD_INVALID,
				    "options compile_as_tools_patch and %s conflict: give only one",
				    unpatchable[i]);
	if (!level)
		return 0;
	if (is_on(set, "device_debug")) {
		if (strcmp(level, "0") != 0)
			return FAIL(err, JITD_INVALID,
				    "options device_debug and opt_level=%s conflict: only level 0 "
				    "is allowed",
				    level);
	} else if (fast && strcmp(fast, "0") != 0) {
		const char *allowed = strcmp(fast, "max") == 0 ? "0" : "1";

		if (strcmp(level, allowed) != 0)
			return FAIL(err, JITD_INVALID,
				    "options ofast_compile=%s and opt_level=%s conflict: only "
				    "level %s is allowed",
				    fast, level, allowed);
	}
	return 0;
}

static int resolve(struct option_set *set, struct error *err)
{
	if (refuse_conflicts(set, err) < 0)
		return -1;
	if (options_is(set, &ptx_family, "opt_level", "4"))
		options_unset(set, &ptx_family, "opt_level");
	if (is_on(set, "gno_tensor_memory_access_check"))
		options_unset(set, &ptx_family, "g_tensor_memory_access_check");
	return 0;
}

const struct option_family ptx_family = { "ptx", "The PTX assembler (ptxas)", options,
					  COUNT(options), resolve };
