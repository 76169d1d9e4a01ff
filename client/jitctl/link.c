/* jitctl link */
#include <stdlib.h>

#include "client/jitctl/command.h"

static int read_inputs(const struct arguments *arguments, struct jitd_request *inputs,
		       struct blob **sources, struct error *err)
{
	for (size_t i = 0; i < arguments->operand_count; i++) {
		struct arguments one = *arguments;
		struct jitd_request all;

		one.operand = arguments->operands[i];
		if (kernel_request(&one, &all, &sources[i], err) < 0)
			return -1;
		inputs[i] = (struct jitd_request){ .size = sizeof(all),
						   .source = all.source,
						   .source_size = all.source_size,
						   .name = all.name,
						   .language = all.language };
	}
	return 0;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct jitd_request *inputs = calloc(arguments->operand_count, sizeof(*inputs));
	struct blob **sources = calloc(arguments->operand_count, sizeof(struct blob *));
	struct arguments whole = *arguments;
	struct jitd_request request;
	struct blob *none;
	int status = inputs && sources ? read_inputs(arguments, inputs, sources, err)
				       : FAIL_NO_MEMORY(err);

	whole.operand = nullptr;
	if (status == 0 && arguments->expressions[0])
		status = FAIL(err, JITD_INVALID, "link does not take --name-expression");
	if (status == 0)
		status = kernel_request(&whole, &request, &none, err);
	if (status == 0) {
		request.inputs = inputs;
		request.input_count = arguments->operand_count;
		status = build_and_report(arguments, &request, session, err);
	}
	for (size_t i = 0; sources && i < arguments->operand_count; i++)
		blob_unref(sources[i]);
	free(sources);
	free(inputs);
	return status;
}

const struct command link_command = {
	"link",
	"FILE... [OPTION]... [-- FLAGS...]",
	"Compile the sources among the files in parallel, and link all",
	"Each FILE is CUDA C++, PTX, a relocatable cubin, LTO-IR, a fatbin, an object or a "
	"library.\n"
	"It takes the options of compile, and:\n\n"
	"  --lto              optimize across the inputs\n",
	MANY_OPERANDS,
	true,
	run,
};
