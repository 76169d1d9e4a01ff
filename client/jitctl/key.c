/* jitctl key */
#include "client/jitctl/cmake/cmake.h"
#include "protocol/options/set.h"

static int read_options(const struct jitd_request *request, struct option_set *set,
			struct error *err)
{
	struct bytes options = bytes_of(request->options ? request->options : "");
	struct text flags = {};
	enum jitd_emit emit = request->emit;
	bool ok = (options_are_flags(options) || options_add_string(set, options, err) == 0) &&
		  request_flags(request, &flags, err) == 0 &&
		  options_add_flags(set, text_bytes(&flags), err) == 0;

	text_fini(&flags);
	return ok && options_settle_emit(set, &emit, err) == 0 ? options_resolve(set, err) : -1;
}

/* Only the daemon knows its GPU. */
static int settle_target(const struct jitd_request *request, struct session *session,
			 struct option_set *set, struct error *err)
{
	const char *given = options_get(set, &ptx_family, "gpu_name");

	if (options_get(set, &request_family, "targets"))
		return FAIL(err, JITD_INVALID, "each target has its own key: name one with --arch");
	if (given ? strcmp(given, "native") != 0 : !request->name)
		return 0;

	struct jitd_result *result = ask_daemon(
		session, &(struct call_spec){ .method = "target", .request = request }, err);
	bool ok = result && options_put(set, &ptx_family, "gpu_name",
					json_text(result_tree(result), "arch"), err) == 0;

	jitd_result_free(result);
	return ok ? options_resolve(set, err) : -1;
}

static void print_key(const struct option_set *set, bool json)
{
	struct text out = {};

	text_add(&out, "{");
	options_write_canonical(set, &out);
	text_add(&out, "}");
	if (json)
		puts(text_string(&out));
	else
		printf("options  %.*s\nhash     %.*s\n",
		       BYTES_ARGS(span_member(text_bytes(&out), "options")),
		       BYTES_ARGS(span_unquote(span_member(text_bytes(&out), "options_hash"))));
	text_fini(&out);
}

/* Whether the options are TVM's settings: `-x tvm` says so, or else one of them does. */
static bool are_settings(const struct arguments *arguments)
{
	struct option_set set;

	if (arguments->language || arguments->operand)
		return arguments->language && strcmp(arguments->language, "tvm") == 0;

	const bool are =
		settings_read(arguments, &set, nullptr, &(struct error){}) == 0 && set.count;

	options_fini(&set);
	return are;
}

static int print_settings(const struct arguments *arguments, struct error *err)
{
	struct option_set set;
	const int result = settings_read(arguments, &set, nullptr, err);

	if (result == 0)
		print_key(&set, arguments->json);
	options_fini(&set);
	return result;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct jitd_request request;
	struct option_set set;
	struct blob *source;

	if (are_settings(arguments))
		return print_settings(arguments, err);
	if (kernel_request(arguments, &request, &source, err) < 0)
		return -1;
	options_init(&set, request.language);

	bool ok = read_options(&request, &set, err) == 0;

	/* With nothing to tell the language by, options that are not the assembler's may be
	 * NVRTC's. */
	if (!ok && !arguments->operand && !arguments->language) {
		options_fini(&set);
		options_init(&set, request.language = JITD_CUDA);
		ok = read_options(&request, &set, err) == 0;
	}
	ok = ok && settle_target(&request, session, &set, err) == 0;
	if (ok)
		print_key(&set, arguments->json);
	options_fini(&set);
	blob_unref(source);
	return ok ? 0 : -1;
}

const struct command key_command = {
	"key",
	"[FILE] [OPTION]... [-- FLAGS...]",
	"Print the canonical options of a compile, and their hash",
	kernel_options_help,
	OPTIONAL_OPERAND,
	true,
	run,
	.takes_tvm_settings = true,
};
