/* jitctl load */
#include "client/jitctl/command.h"
#include "protocol/arch.h"

void print_load(const json_t *load)
{
	const json_t *kernel;
	size_t i;

	if (!json_flag(load, "loaded")) {
		fputs("not loaded: ", stdout);
		print_text(stdout, json_text(load, "reason"));
		putchar('\n');
		return;
	}
	printf("loaded on %s\n", json_text(load, "gpu"));
	json_array_foreach(json_object_get(load, "kernels"), i, kernel) {
		fputs("  ", stdout);
		print_text(stdout, json_text(kernel, "name"));
		printf(": %lld registers, %lld bytes shared, %lld bytes local; "
		       "%.0f%% occupancy with %lld blocks of %lld\n",
		       json_int(kernel, "registers"), json_int(kernel, "shared_bytes"),
		       json_int(kernel, "local_bytes"),
		       100 * json_number_value(json_object_get(kernel, "occupancy")),
		       json_int(kernel, "min_grid"), json_int(kernel, "block_size"));
	}
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct jitd_request request;
	struct blob *source;

	if (kernel_request(arguments, &request, &source, err) < 0)
		return -1;
	request.load = JITD_LOAD_ALWAYS;

	bool is_ptx = ptx_header_value(request_source(&request), ".version").size > 0;

	request.language = JITD_PTX;

	const struct call_spec spec = { is_ptx ? "compile" : "load", &request, !is_ptx, true };
	struct jitd_result *result = ask_daemon(session, &spec, err);
	int status = result ? status_info(jitd_result_status(result))->exit_code : -1;

	if (result && arguments->json) {
		puts(jitd_result_json(result));
	} else if (result) {
		print_text(stderr, jitd_result_log(result));
		print_load(json_object_get(result_tree(result), "load"));
	}
	jitd_result_free(result);
	blob_unref(source);
	return status;
}

const struct command load_command = {
	"load",
	"FILE",
	"Load a binary on the GPU, and report on its kernels",
	"FILE is a cubin, a fatbin, or PTX, which is compiled first.\n",
	NEEDS_OPERAND,
	false,
	run,
};
