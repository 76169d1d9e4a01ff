/* jitctl compile */
#include "client/jitctl/command.h"
#include "protocol/fatbin.h"

static void print_summary(const struct jitd_request *request, struct jitd_result *result)
{
	const json_t *tree = result_tree(result);
	const json_t *kernel;
	const char *expression;
	json_t *symbol;
	size_t i;

	print_text(stdout, request->name ? request->name : "linked");
	printf(": %s for %s, ", json_text(tree, "emit"), json_text(tree, "arch"));
	json_array_foreach(json_object_get(tree, "targets"), i, kernel)
		if (i)
			printf("%s, ", json_text(kernel, "arch"));
	print_size(json_int(tree, "size"));
	printf(" (%s%s%s)\n", json_text(tree, "cache"), *json_text(tree, "tier") ? " in " : "",
	       json_text(tree, "tier"));
	json_array_foreach(json_object_get(tree, "kernels"), i, kernel) {
		printf("  %s: %lld registers, %lld bytes shared, %lld bytes spilled",
		       json_text(kernel, "name"), json_int(kernel, "registers"),
		       json_int(kernel, "shared_bytes"), json_int(kernel, "spill_bytes"));
		if (json_object_get(kernel, "min_grid"))
			printf("; %lld blocks of %lld fill the target",
			       json_int(kernel, "min_grid"), json_int(kernel, "block_size"));
		putchar('\n');
	}
	json_object_foreach(json_object_get(tree, "lowered_names"), expression, symbol) {
		fputs("  ", stdout);
		print_text(stdout, expression);
		printf(" is %s\n", json_string_value(symbol));
	}
	if (request->load != JITD_LOAD_NEVER)
		print_load(json_object_get(tree, "load"));
}

static int report(const struct arguments *arguments, const struct jitd_request *request,
		  struct jitd_result *result, struct error *err)
{
	struct bytes output;

	output.data = jitd_result_output(result, &output.size);
	if (output.data && (arguments->c_array ? write_c_array(arguments, output, err)
					       : write_output(arguments->output, output, err)) < 0)
		return -1;
	if (output.data && arguments->depfile &&
	    write_depfile(arguments, json_object_get(result_tree(result), "dependencies"), err) < 0)
		return -1;
	if (arguments->json) {
		puts(jitd_result_json(result));
	} else {
		print_text(stderr, jitd_result_log(result));
		if (json_object_get(result_tree(result), "size") &&
		    (!arguments->output || strcmp(arguments->output, "-") != 0))
			print_summary(request, result);
	}
	return status_info(jitd_result_status(result))->exit_code;
}

int build_and_report(const struct arguments *arguments, const struct jitd_request *request,
		     struct session *session, struct error *err)
{
	const struct call_spec spec = { "compile", request, .no_output = !arguments->output,
					.dependencies = arguments->depfile != nullptr };

	if (arguments->json && arguments->output && strcmp(arguments->output, "-") == 0)
		return FAIL(err, JITD_INVALID, "--json and -o - both need standard output");

	struct jitd_result *result = ask_daemon(session, &spec, err);
	int status = result ? report(arguments, request, result, err) : -1;

	jitd_result_free(result);
	return status;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct jitd_request request;
	struct blob *source;

	if (kernel_request(arguments, &request, &source, err) < 0)
		return -1;
	/* The PTX stage takes a fatbin too. */
	if (is_fatbin(request_source(&request)))
		request.language = JITD_PTX;

	int status = build_and_report(arguments, &request, session, err);

	blob_unref(source);
	return status;
}

const struct command compile_command = {
	"compile",
	"FILE [OPTION]... [-- FLAGS...]",
	"Compile a kernel, through the cache",
	kernel_options_help,
	NEEDS_OPERAND,
	true,
	run,
};
