/* Writes an output as source code, to be built into a program. */
#include "client/jitctl/command.h"

int write_c_array(const struct arguments *arguments, struct bytes output, struct error *err)
{
	const char *name = arguments->c_array;
	struct text code = {};

	text_format(
		&code,
		"/* Written by jitctl. A NUL that the size does not count follows the data. */\n"
		"#include <stddef.h>\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
		"extern const unsigned char %1$s[];\nextern const size_t %1$s_size;\n"
		"const size_t %1$s_size = %2$zu;\n"
		"__attribute__((aligned(16))) const unsigned char %1$s[] = {",
		name, output.size);
	for (size_t i = 0; i < output.size; i++) {
		text_add(&code, i % 24 ? "" : "\n");
		text_add_number(&code, (unsigned char)output.data[i]);
		text_add(&code, ",");
	}
	text_add(&code, "0 };\n#ifdef __cplusplus\n}\n#endif\n");

	int result = code.failed ? FAIL_NO_MEMORY(err)
				 : write_output(arguments->output, text_bytes(&code), err);

	text_fini(&code);
	return result;
}
