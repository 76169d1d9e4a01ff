/* Writes the rule that tells make or ninja when to compile again. */
#include "client/jitctl/command.h"

static void add_path(struct text *out, const char *path)
{
	for (; *path; path++) {
		text_add(out, strchr(" \t#", *path) ? "\\" : *path == '$' ? "$" : "");
		text_add_bytes(out, (struct bytes){ path, 1 });
	}
}

int write_depfile(const struct arguments *arguments, const json_t *dependencies, struct error *err)
{
	struct text rule = {};
	const json_t *path;
	size_t i;

	add_path(&rule, arguments->output);
	text_add(&rule, ": ");
	for (i = 0; i < arguments->operand_count; i++) {
		text_add(&rule, i ? " " : "");
		add_path(&rule,
			 strcmp(arguments->operands[i], "-") == 0 ? "" : arguments->operands[i]);
	}
	json_array_foreach(dependencies, i, path) {
		text_add(&rule, " \\\n  ");
		add_path(&rule, json_bytes(path).data);
	}
	text_add(&rule, "\n");
	/* Without these, make would stop at a header that has been deleted. */
	json_array_foreach(dependencies, i, path) {
		add_path(&rule, json_bytes(path).data);
		text_add(&rule, ":\n");
	}

	int result = rule.failed ? FAIL_NO_MEMORY(err)
				 : write_output(arguments->depfile, text_bytes(&rule), err);

	text_fini(&rule);
	return result;
}
