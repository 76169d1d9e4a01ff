/* jitctl options */
#include "client/jitctl/command.h"
#include "protocol/options/option.h"

static void write_spellings(const struct option_info *option, struct text *out)
{
	if (option->aliases) {
		text_add(out, ", ");
		text_add_replacing(out, bytes_of(option->aliases), " ", ", ");
	}
	if (option->flag)
		text_format(out, ", --%s", option->flag);
	if (option->short_flag)
		text_format(out, ", -%s", option->short_flag);
}

static void write_text(const struct option_info *option, struct text *out)
{
	text_format(out, "  %s", option->name);
	write_spellings(option, out);
	if (option->use == USE_REFUSED) {
		text_format(out, "\n      Refused: %s.\n", option->help);
		return;
	}
	text_format(out, "\n      %s. Takes ", option->help);
	option_describe_values(option, out);
	if (option->fallback)
		text_format(out, " (default: %s)", option->fallback);
	text_add(out, ".\n");
}

static void write_json(const struct option_family *family, const struct option_info *option,
		       struct text *out)
{
	static const char *const uses[] = { "compiler", "daemon", "ignored", "refused" };
	struct bytes aliases = bytes_of(option->aliases ? option->aliases : "");
	struct text scratch = {};

	text_add_comma(out);
	text_add(out, "{");
	text_add_string_member(out, "name", option->name);
	text_add_string_member(out, "family", family->name);
	text_add_string_member(out, "use", uses[option->use]);
	text_add(out, ",\"aliases\":[");
	for (struct bytes alias; bytes_split(&aliases, ' ', &alias);) {
		text_add_comma(out);
		text_add_json(out, alias);
	}
	text_add(out, "]");
	if (option->flag)
		text_format(out, ",\"flag\":\"--%s\"", option->flag);
	if (option->short_flag)
		text_format(out, ",\"short_flag\":\"-%s\"", option->short_flag);
	if (option->use != USE_REFUSED) {
		option_describe_values(option, &scratch);
		text_add_string_member(out, "takes", text_string(&scratch));
		if (option_fallback(option))
			text_add_string_member(out, "default", option_fallback(option));
	}
	text_add_string_member(out, "help", option->help);
	text_add(out, "}");
	text_fini(&scratch);
}

/* Returns how many options the filter let through. */
static size_t write_family(const struct option_family *family, const struct arguments *arguments,
			   struct text *out)
{
	const char *filter = arguments->operand;
	size_t count = 0;

	for (const struct option_info *option = family->options;
	     option < family->options + family->count; option++) {
		if (filter && strcmp(filter, family->name) != 0 &&
		    strcmp(filter, option->name) != 0)
			continue;
		if (!count++ && !arguments->json)
			text_format(out, "%s%s: %s\n", out->size ? "\n" : "", family->name,
				    family->title);
		if (arguments->json)
			write_json(family, option, out);
		else
			write_text(option, out);
	}
	return count;
}

static int run(const struct arguments *arguments, struct session *, struct error *err)
{
	struct text out = {};
	size_t count = 0;

	text_add(&out, arguments->json ? "{\"options\":[" : "");
	for (const struct option_family *const *family = option_families; *family; family++)
		count += write_family(*family, arguments, &out);
	text_add(&out, arguments->json ? "]}\n" : "");
	if (count)
		fputs(text_string(&out), stdout);
	text_fini(&out);
	return count ? 0
		     : FAIL(err, JITD_INVALID, "'%s' is neither a family nor an option",
			    arguments->operand);
}

const struct command options_command = {
	"options", "[FAMILY|NAME]",  "List the options that a request may have",
	nullptr,   OPTIONAL_OPERAND, false,
	run,
};
