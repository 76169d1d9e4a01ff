/* The options of NVRTC: every flag of nvrtc.h, and the fields of cudarc's CompileOptions. */
#include "protocol/message.h"
#include "protocol/options/set.h"

#define FLAG(name) name, name
#define OWN_PCH .use = USE_IGNORED, .help = "Ignored: jitd keeps warm headers of its own"
#define WRITES_FILE \
	.use = USE_REFUSED, .help = "it writes a file; log_level=trace gives each stage's time"

/* clang-format off */
static const struct option_info options[] = {
	{ "brief_diagnostics", "brief-diagnostics", "brief-diag", OPTION_BOOLEAN, .fallback = "false",
	  .help = "Leave the source line out of diagnostics" },
	{ "builtin_initializer_list", FLAG("builtin-initializer-list"), OPTION_BOOLEAN,
	  .fallback = "true", .help = "Provide std::initializer_list" },
	{ "builtin_move_forward", FLAG("builtin-move-forward"), OPTION_BOOLEAN, .fallback = "true",
	  .help = "Provide std::move and std::forward" },
	{ "define_macro", "define-macro", "D", OPTION_TEXTS, .aliases = "define defines",
	  .help = "Define NAME, or NAME=VALUE" },
	{ "device_as_default_execution_space", "device-as-default-execution-space", "default-device",
	  OPTION_SWITCH, .aliases = "default_device", .help = "Take what has no annotation as __device__" },
	{ "device_c", "device-c", "dc", OPTION_SWITCH, .means = "--relocatable-device-code=true",
	  .help = "The same as relocatable_device_code" },
	{ "device_debug", "device-debug", "G", OPTION_SWITCH,
	  .help = "Add debug information, and do not optimize unless dopt is on" },
	{ "device_float128", FLAG("device-float128"), OPTION_SWITCH, .help = "Allow __float128" },
	{ "device_int128", FLAG("device-int128"), OPTION_SWITCH, .help = "Allow __int128" },
	{ "device_stack_protector", FLAG("device-stack-protector"), OPTION_BOOLEAN,
	  .fallback = "false", .help = "Put canaries in risky stack frames" },
	{ "device_w", "device-w", "dw", OPTION_SWITCH, .means = "--relocatable-device-code=false",
	  .help = "The opposite of relocatable_device_code" },
	{ "diag_error", FLAG("diag-error"), OPTION_NAMES, .sorts_as = "diag",
	  .help = "Make these diagnostics errors" },
	{ "diag_suppress", FLAG("diag-suppress"), OPTION_NAMES, .sorts_as = "diag",
	  .help = "Drop these diagnostics" },
	{ "diag_warn", FLAG("diag-warn"), OPTION_NAMES, .sorts_as = "diag",
	  .help = "Make these diagnostics warnings" },
	{ "disable_warnings", "disable-warnings", "w", OPTION_SWITCH, .help = "Print no warnings" },
	{ "display_error_number", "display-error-number", "err-no", OPTION_SWITCH,
	  .means = "--no-display-error-number=false", .help = "Number the warnings, as by default" },
	{ "dlink_time_opt", "dlink-time-opt", "dlto", OPTION_SWITCH, .aliases = "dlto",
	  .help = "Emit LTO-IR, for link-time optimization" },
	{ "dopt", FLAG("dopt"), OPTION_WORD, .words = "on", .help = "Optimize in spite of device_debug" },
	{ "extensible_whole_program", "extensible-whole-program", "ewp", OPTION_SWITCH,
	  .help = "Compile a whole program that may call the device runtime" },
	{ "extra_device_vectorization", FLAG("extra-device-vectorization"), OPTION_SWITCH,
	  .help = "Vectorize more eagerly" },
	{ "fdevice_syntax_only", FLAG("fdevice-syntax-only"), OPTION_SWITCH,
	  .help = "Only check the syntax; the output holds no code" },
	{ "fmad", FLAG("fmad"), OPTION_BOOLEAN, .fallback = "true",
	  .help = "Fuse floating-point multiplies and adds" },
	{ "frandom_seed", FLAG("frandom-seed"), OPTION_TEXT,
	  .help = "Seed of the names of internal symbols; by default it follows from the request" },
	{ "ftz", FLAG("ftz"), OPTION_BOOLEAN,
	  .help = "Flush single-precision denormals to zero; on only with use_fast_math" },
	{ "gen_opt_lto", FLAG("gen-opt-lto"), OPTION_SWITCH, .help = "Optimize before emitting LTO-IR" },
	{ "generate_line_info", "generate-line-info", "lineinfo", OPTION_SWITCH,
	  .help = "Add line numbers, for profilers" },
	{ "include_path", "include-path", "I", OPTION_TEXTS, .aliases = "include_paths",
	  .help = "Look for headers in this folder, before the toolkit's" },
	{ "jump_table_density", "jump-table-density", "jtd", OPTION_NUMBER, .max = 101,
	  .fallback = "101", .help = "Percentage of cases from which a switch becomes a jump table" },
	{ "maxrregcount", FLAG("maxrregcount"), OPTION_NUMBER, .max = 65535, .words = "archmax archmin",
	  .aliases = "maxnreg", .use = USE_DAEMON,
	  .help = "Most registers for a thread; only the assembler gets it" },
	{ "minimal", FLAG("minimal"), OPTION_SWITCH,
	  .help = "Leave out textures, surfaces and the device runtime, to compile sooner" },
	{ "name", .type = OPTION_TEXT, .use = USE_DAEMON,
	  .help = "The program's path; quoted headers are looked for beside it" },
	{ "no_display_error_number", "no-display-error-number", "no-err-no", OPTION_SWITCH,
	  .help = "Do not number the warnings" },
	{ "no_source_include", FLAG("no-source-include"), OPTION_SWITCH,
	  .help = "Do not look for headers beside the file that includes them" },
	{ "ofast_compile", "Ofast-compile", "Ofc", OPTION_RANK, .words = "0 min mid max",
	  .fallback = "0", .help = "Give up speed of the code for speed of the compile" },
	{ "optimization_info", "optimization-info", "opt-info", OPTION_WORD, .words = "inline",
	  .help = "Report these optimizations in the log" },
	{ "options", .type = OPTION_FLAGS, .help = "More of NVRTC's flags" },
	{ "optix_ir", FLAG("optix-ir"), OPTION_SWITCH, .help = "Emit OptiX IR" },
	{ "pre_include", "pre-include", "include", OPTION_TEXTS,
	  .help = "Include this header before the source" },
	{ "prec_div", FLAG("prec-div"), OPTION_BOOLEAN,
	  .help = "Round single-precision divisions exactly; off only with use_fast_math" },
	{ "prec_sqrt", FLAG("prec-sqrt"), OPTION_BOOLEAN,
	  .help = "Round single-precision square roots exactly; off only with use_fast_math" },
	{ "ptxas_options", "ptxas-options", "Xptxas", OPTION_FLAGS, .nested = &ptx_family,
	  .help = "Flags of the assembler; ptxas.NAME also names one of its options" },
	{ "relocatable_device_code", "relocatable-device-code", "rdc", OPTION_BOOLEAN,
	  .fallback = "false", .aliases = "rdc", .help = "Make code that is to be linked later" },
	{ "restrict", FLAG("restrict"), OPTION_SWITCH,
	  .help = "Promise that no two pointer parameters of a kernel overlap" },
	{ "split_compile", FLAG("split-compile"), OPTION_NUMBER, .max = 256,
	  .help = "Most threads for one module, 0 for all" },
	{ "std", FLAG("std"), OPTION_WORD, .words = "c++03 c++11 c++14 c++17 c++20 c++23",
	  .fallback = "c++17", .help = "The language's version" },
	{ "undefine_macro", "undefine-macro", "U", OPTION_TEXTS, .sorts_as = "define_macro",
	  .help = "Undefine a macro" },
	{ "use_fast_math", FLAG("use_fast_math"), OPTION_SWITCH,
	  .help = "Use fast, less exact arithmetic; an explicit ftz, fmad, prec_div or prec_sqrt wins" },

	/* NVRTC 13.0 refuses these itself, as it does c++23. */
	{ "ffinite_math_only", FLAG("ffinite-math-only"), OPTION_SWITCH,
	  .help = "Assume that no value is NaN or infinite" },
	{ "fmax_errors", FLAG("fmax-errors"), OPTION_NUMBER, .min = 1, .max = 65535,
	  .help = "Stop after so many errors" },
	{ "fno_signed_zeros", FLAG("fno-signed-zeros"), OPTION_SWITCH, .help = "Take -0 for +0" },
	{ "wconversion", FLAG("Wconversion"), OPTION_SWITCH,
	  .help = "Warn about implicit conversions that narrow" },
	{ "wreorder", FLAG("Wreorder"), OPTION_SWITCH,
	  .help = "Warn about member initializers that are out of order" },

	{ "create_pch", FLAG("create-pch"), OPTION_TEXT, OWN_PCH },
	{ "instantiate_templates_in_pch", FLAG("instantiate-templates-in-pch"), OPTION_BOOLEAN, OWN_PCH },
	{ "pch", FLAG("pch"), OPTION_SWITCH, OWN_PCH },
	{ "pch_dir", FLAG("pch-dir"), OPTION_TEXT, OWN_PCH },
	{ "pch_messages", FLAG("pch-messages"), OPTION_BOOLEAN, OWN_PCH },
	{ "pch_verbose", FLAG("pch-verbose"), OPTION_BOOLEAN, OWN_PCH },
	{ "use_pch", FLAG("use-pch"), OPTION_TEXT, OWN_PCH },
	{ "modify_stack_limit", FLAG("modify-stack-limit"), OPTION_BOOLEAN, .use = USE_IGNORED,
	  .help = "Ignored: the compiler has a process of its own" },
	{ "no_cache", FLAG("no-cache"), OPTION_SWITCH, .use = USE_IGNORED,
	  .help = "Ignored: NVRTC's own cache is always off" },

	{ "fdevice_time_trace", FLAG("fdevice-time-trace"), WRITES_FILE },
	{ "time", FLAG("time"), WRITES_FILE },
	{ "host_debug", "debug", "g", .use = USE_REFUSED,
	  .help = "there is no host code; -G debugs device code, and -Xptxas=-g is the assembler's flag" },
};
/* clang-format on */

static const char *value(const struct option_set *set, const char *name)
{
	return options_get(set, &cuda_family, name);
}

static bool is_on(const struct option_set *set, const char *name)
{
	return options_is(set, &cuda_family, name, "true");
}

/* Gives the assembler what NVRTC would give it, unless the caller did so directly. */
static int forward(struct option_set *set, const char *name, const char *given, struct error *err)
{
	return given && !options_get(set, &ptx_family, name)
		       ? options_put(set, &ptx_family, name, given, err)
		       : 0;
}

static int forward_all(struct option_set *set, struct error *err)
{
	static const char *const same[] = { "generate_line_info", "fmad",
					    "ofast_compile",      "split_compile",
					    "disable_warnings",   "device_stack_protector",
					    "maxrregcount" };
	static const char *const debug[] = { "device_debug", "dont_merge_basicblocks",
					     "return_at_end" };
	int result = 0;

	if (is_on(set, "device_debug") && value(set, "dopt"))
		result |= forward(set, "generate_line_info", "true", err);
	else if (is_on(set, "device_debug"))
		for (size_t i = 0; i < COUNT(debug); i++)
			result |= forward(set, debug[i], "true", err);
	for (size_t i = 0; i < COUNT(same); i++)
		result |= forward(set, same[i], value(set, same[i]), err);
	return result | forward(set, "compile_only", value(set, "relocatable_device_code"), err);
}

static int resolve(struct option_set *set, struct error *err)
{
	const char *sm_count = options_get(set, &request_family, "sm_count");
	const bool fast = is_on(set, "use_fast_math");
	const char *const defaults[][2] = { { "ftz", fast ? "true" : "false" },
					    { "prec_div", fast ? "false" : "true" },
					    { "prec_sqrt", fast ? "false" : "true" } };
	char macro[64];

	if (is_on(set, "dlink_time_opt") && is_on(set, "optix_ir"))
		return FAIL(err, JITD_INVALID,
			    "options dlink_time_opt and optix_ir conflict: give only one");
	for (size_t i = 0; i < COUNT(defaults); i++)
		if (options_is(set, &cuda_family, defaults[i][0], defaults[i][1]))
			options_unset(set, &cuda_family, defaults[i][0]);
	if (!is_on(set, "device_debug"))
		options_unset(set, &cuda_family, "dopt");
	snprintf(macro, sizeof(macro), "__JITD_SM_COUNT__=%s", sm_count ? sm_count : "");
	if (sm_count && options_put(set, &cuda_family, "define_macro", macro, err) < 0)
		return -1;
	return forward_all(set, err);
}

const struct option_family cuda_family = { "cuda",
					   "CUDA C++ (NVRTC); the assembler's options apply too",
					   options, COUNT(options), resolve };

int options_settle_emit(struct option_set *set, enum jitd_emit *emit, struct error *err)
{
	static const char *const implied[] = { [JITD_EMIT_LTOIR] = "dlink_time_opt",
					       [JITD_EMIT_OPTIXIR] = "optix_ir",
					       [JITD_EMIT_FATBIN] = nullptr };

	if (set->language == JITD_PTX)
		return *emit == JITD_EMIT_CUBIN || *emit == JITD_EMIT_FATBIN
			       ? 0
			       : FAIL(err, JITD_INVALID,
				      "PTX compiles only to a cubin or a fatbin");
	for (size_t kind = JITD_EMIT_LTOIR; kind <= JITD_EMIT_OPTIXIR; kind++) {
		if (is_on(set, implied[kind]) && *emit != kind && *emit != JITD_EMIT_CUBIN)
			return FAIL(err, JITD_INVALID, "option %s conflicts with emit=%s",
				    implied[kind], emit_names[*emit]);
		if (is_on(set, implied[kind]))
			*emit = (enum jitd_emit)kind;
	}
	return implied[*emit] ? options_put(set, &cuda_family, implied[*emit], "true", err) : 0;
}
