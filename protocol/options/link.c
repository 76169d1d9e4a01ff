/* The options of nvJitLink: every one of nvJitLink.h. Those that also fit a source reach its
 * stages. */
#include "protocol/options/set.h"

#define FLAG(name) name, name

/* clang-format off */
static const struct option_info options[] = {
	{ "device_debug", "device-debug", "g", OPTION_SWITCH, .lowers_to = "device_debug",
	  .help = "Add debug information" },
	{ "fma", FLAG("fma"), OPTION_BOOLEAN, .fallback = "true", .aliases = "fmad", .lowers_to = "fmad",
	  .help = "Fuse floating-point multiplies and adds" },
	{ "ftz", FLAG("ftz"), OPTION_BOOLEAN, .lowers_to = "ftz", .help = "Flush denormals to zero" },
	{ "generate_line_info", "generate-line-info", "lineinfo", OPTION_SWITCH,
	  .lowers_to = "generate_line_info", .help = "Add line numbers" },
	{ "jump_table_density", FLAG("jump-table-density"), OPTION_NUMBER, .max = 101, .fallback = "101",
	  .lowers_to = "jump_table_density", .help = "Percentage of cases from which a switch becomes a jump table" },
	{ "kernels_used", FLAG("kernels-used"), OPTION_TEXTS, .help = "Keep only these kernels" },
	{ "lto", "dlto", "lto", OPTION_SWITCH, .aliases = "dlto dlink_time_opt",
	  .help = "Optimize across the inputs; CUDA C++ is then compiled to LTO-IR" },
	{ "maxrregcount", FLAG("maxrregcount"), OPTION_NUMBER, .max = 65535, .aliases = "maxnreg",
	  .lowers_to = "maxrregcount", .help = "Most registers for a thread" },
	{ "opt_level", "opt-level", "O", OPTION_LEVEL, .max = 4, .fallback = "3", .lowers_to = "opt_level",
	  .help = "Optimization level: 0 or 3, which 4 means too" },
	{ "optimize_unused_variables", FLAG("optimize-unused-variables"), OPTION_SWITCH,
	  .help = "Drop variables that no device code uses" },
	{ "prec_div", FLAG("prec-div"), OPTION_BOOLEAN, .lowers_to = "prec_div", .help = "Divide exactly" },
	{ "prec_sqrt", FLAG("prec-sqrt"), OPTION_BOOLEAN, .lowers_to = "prec_sqrt",
	  .help = "Take square roots exactly" },
	{ "ptx", FLAG("ptx"), OPTION_SWITCH, .help = "Emit PTX; needs lto" },
	{ "split_compile", FLAG("split-compile"), OPTION_NUMBER, .max = 256, .fallback = "1",
	  .help = "Most threads for the link, 0 for all" },
	{ "split_compile_extended", FLAG("split-compile-extended"), OPTION_NUMBER, .max = 256,
	  .fallback = "1", .help = "Split more eagerly, which may change the code; needs lto" },
	{ "time", FLAG("time"), OPTION_SWITCH, .help = "Log the time that the link took" },
	{ "variables_used", FLAG("variables-used"), OPTION_TEXTS, .help = "Keep only these variables" },
};
/* clang-format on */

static int resolve(struct option_set *set, struct error *err)
{
	const unsigned level = options_number(set, &link_family, "opt_level", 3);

	if (level == 1 || level == 2)
		return FAIL(err, JITD_INVALID,
			    "in a link, option opt_level takes only 0 or 3, not %u", level);
	if (level == 4)
		options_unset(set, &link_family, "opt_level");
	if (options_is(set, &link_family, "ptx", "true") &&
	    !options_is(set, &link_family, "lto", "true"))
		return FAIL(err, JITD_INVALID, "a link emits PTX only with option lto");
	return 0;
}

const struct option_family link_family = {
	"link", "A link (nvJitLink); -arch, -verbose, -Xptxas and all other options apply too",
	options, COUNT(options), resolve
};

static void add_flag(struct text *flag, struct text *out)
{
	text_add_comma(out);
	text_add_json(out, text_bytes(flag));
	out->failed |= flag->failed;
	text_truncate(flag, 0);
}

/* The link is given these itself, or they are only for the stages before it. */
static bool reaches_assembler(const struct option_value *value)
{
	static const char *const others[] = {
		"gpu_name",     "compile_only", "split_compile",
		"maxrregcount", "device_debug", "generate_line_info"
	};

	for (size_t i = 0; i < COUNT(others); i++)
		if (strcmp(value->ref.option->name, others[i]) == 0)
			return false;
	return value->ref.family == &ptx_family && value->ref.option->use == USE_COMPILER;
}

void link_write_flags(const struct option_set *set, struct text *out)
{
	struct text flag = {};

	text_format(&flag, "-arch=%s", options_get(set, &ptx_family, "gpu_name"));
	add_flag(&flag, out);
	for (const struct option_value *each = set->values; each < set->values + set->count;
	     each++) {
		const struct option_info *option = each->ref.option;
		const char *value = option->type == OPTION_SWITCH ? "" : each->value;
		const char *equals = *value && option->type != OPTION_LEVEL ? "=" : "";

		if (each->ref.family == &link_family)
			text_format(&flag, "-%s%s%s", option->short_flag, equals,
				    option->type != OPTION_BOOLEAN ? value
				    : value[0] == 't'              ? "1"
								   : "0");
		else if (reaches_assembler(each))
			text_format(&flag, "-Xptxas=--%s%s%s", option->flag, *value ? "=" : "",
				    value);
		else
			continue;
		add_flag(&flag, out);
	}
	text_fini(&flag);
}
