/* Reads a request's params into its builds. */
#include "daemon/stages/product.h"

constexpr int MAX_INPUTS = 4096;
constexpr int MAX_TARGETS = 64;

static int add_options(struct option_set *options, const json_t *params, struct error *err)
{
	return options_add_json(options, json_object_get(params, "options"), err) < 0
		       ? -1
		       : options_add_json(options, json_object_get(params, "flags"), err);
}

/* `input` has the source and what goes with it; for a compile it is the request's `params` too. */
static int read_input(struct build *build, json_t *input, json_t *params, struct context *context)
{
	const json_t *name = json_object_get(input, "name");
	struct error *err = &context->error;
	int language = param_word(input, "language", language_names, JITD_PTX, err);

	if (language < 0)
		return -1;
	if (name && !json_is_null(name) &&
	    (!json_is_string(name) || strlen(json_string_value(name)) != json_string_length(name)))
		return FAIL(err, JITD_INVALID, "name must be a string without NULs");
	if (language == JITD_BINARY && input == params)
		return FAIL(err, JITD_INVALID,
			    "a binary can be linked or loaded, but not compiled");
	if (language != JITD_CUDA &&
	    (json_object_get(input, "headers") || json_object_get(input, "name_expressions")))
		return FAIL(err, JITD_INVALID,
			    "headers and name expressions are only for CUDA C++");
	build->language = (enum jitd_language)language;
	build->name = json_bytes(name).data;
	build->translate.input.name = build->name;
	options_init(&build->options, input == params ? build->language : JITD_CUDA);
	build->options.linking = input != params;
	if (add_options(&build->options, params, err) < 0 ||
	    (input != params && add_options(&build->options, input, err) < 0))
		return -1;
	if (language == JITD_CUDA &&
	    cuda_input_parse(&build->translate.input, input, params, context) < 0)
		return -1;
	return source_init(&build->source, json_object_get(input, "source"), context);
}

static int read_link_lead(struct product *product, json_t *params, struct error *err)
{
	struct build *lead = &product->lead;
	const size_t count = json_array_size(json_object_get(params, "inputs"));

	if (!count || count > MAX_INPUTS)
		return FAIL(err, count ? JITD_LIMIT : JITD_INVALID,
			    "inputs must be an array of 1 to %d objects", MAX_INPUTS);
	if (lead->emit != JITD_EMIT_CUBIN && lead->emit != JITD_EMIT_PTX)
		return FAIL(err, JITD_INVALID, "a link emits only a cubin or PTX");
	lead->language = JITD_CUDA;
	options_init(&lead->options, JITD_CUDA);
	lead->options.linking = true;
	if (add_options(&lead->options, params, err) < 0)
		return -1;
	if (options_is(&lead->options, &link_family, "ptx", "true"))
		lead->emit = JITD_EMIT_PTX;
	return lead->emit == JITD_EMIT_PTX
		       ? options_put(&lead->options, &link_family, "ptx", "true", err)
		       : 0;
}

static int read_lead(struct product *product, json_t *params, bool is_link, struct context *context)
{
	struct build *lead = &product->lead;
	struct error *err = &context->error;
	int emit = param_word(params, "emit", emit_names, JITD_EMIT_CUBIN, err);

	if (emit < 0)
		return -1;
	lead->emit = (enum jitd_emit)emit;
	product->kind = is_link                    ? PRODUCT_LINK
			: emit == JITD_EMIT_FATBIN ? PRODUCT_FATBIN
						   : PRODUCT_PLAIN;
	if ((is_link ? read_link_lead(product, params, err)
		     : read_input(lead, params, params, context)) < 0)
		return -1;

	const char *first = options_get(&lead->options, &request_family, "targets");

	if (product->kind != PRODUCT_FATBIN &&
	    (first || options_is(&lead->options, &request_family, "fallback_ptx", "true")))
		return FAIL(err, JITD_INVALID, "%s emit=fatbin",
			    first ? "several targets need" : "option fallback_ptx needs");
	return first ? options_put(&lead->options, &ptx_family, "gpu_name", first, err) : 0;
}

static int add_build(struct product *product, json_t *input, json_t *params, const char *target,
		     struct context *context)
{
	struct build *build = &product->builds[product->count++];

	if (read_input(build, input, params, context) < 0)
		return -1;
	return options_put(&build->options, &ptx_family, "gpu_name", target, &context->error);
}

static bool has_target(const struct product *product, const char *target)
{
	for (size_t i = 0; i < product->count; i++)
		if (options_is(&product->builds[i].options, &ptx_family, "gpu_name", target))
			return true;
	return false;
}

static int plan_targets(struct product *product, json_t *params, struct context *context)
{
	const struct option_set *options = &product->lead.options;
	size_t at = 0;

	if (!(product->builds = calloc(MAX_TARGETS, sizeof(struct build))))
		return FAIL_NO_MEMORY(&context->error);
	for (const char *target = build_target(&product->lead); target;
	     target = options_next(options, &request_family, "targets", &at)) {
		if (strcmp(target, "native") == 0 && at > 0 && product->count > 1)
			return FAIL(&context->error, JITD_INVALID,
				    "among several targets, native must come first");
		if (strcmp(target, "native") == 0 || has_target(product, target))
			continue;
		if (product->count == MAX_TARGETS)
			return FAIL(&context->error, JITD_LIMIT,
				    "a fatbin may have %d targets at most", MAX_TARGETS);
		if (add_build(product, params, params, target, context) < 0)
			return -1;
	}
	return 0;
}

static int plan_inputs(struct product *product, json_t *params, struct context *context)
{
	static const char *const members[] = { "source",           "language", "name",
					       "options",          "flags",    "headers",
					       "name_expressions", nullptr };
	const bool lto = options_get(&product->lead.options, &link_family, "lto");
	const json_t *inputs = json_object_get(params, "inputs");
	struct error *err = &context->error;
	json_t *input;
	size_t i;

	if (!(product->builds = calloc(json_array_size(inputs) + 1, sizeof(struct build))))
		return FAIL_NO_MEMORY(err);
	json_array_foreach(inputs, i, input) {
		struct build *build = &product->builds[i];

		if (params_check(input, members, "a member of an input", err) < 0 ||
		    add_build(product, input, params, build_target(&product->lead), context) < 0 ||
		    options_put(&build->options, &cuda_family, "relocatable_device_code", "true",
				err) < 0)
			return -1;
		build->emit =
			lto && build->language == JITD_CUDA ? JITD_EMIT_LTOIR : JITD_EMIT_CUBIN;
	}
	return 0;
}

enum progress product_plan(struct product *product, json_t *params, bool is_link,
			   struct context *context)
{
	if (product->count)
		return DONE;
	if (!product->is_read)
		AWAIT(read_lead(product, params, is_link, context));
	product->is_read = true;
	AWAIT(build_settle_target(&product->lead, context));
	if (product->kind != PRODUCT_PLAIN)
		return is_link ? plan_inputs(product, params, context)
			       : plan_targets(product, params, context);
	product->builds = &product->lead;
	product->count = 1;
	return DONE;
}
