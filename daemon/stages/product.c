#include "daemon/stages/product.h"

enum progress product_advance(struct product *product, struct context *context)
{
	enum progress all = DONE;

	for (size_t i = 0; i < product->count; i++) {
		enum progress one = build_advance(&product->builds[i], context);

		if (one == FAILED && product->kind == PRODUCT_LINK)
			error_prefix(&context->error, product->builds[i].name);
		if (one == FAILED) {
			context->missing = &product->builds[i];
			return FAILED;
		}
		all = one == DONE ? all : one;
	}
	if (all == WAITING || product->kind == PRODUCT_PLAIN ||
	    product_result(product) != &product->joint)
		return all;
	return product->kind == PRODUCT_LINK ? link_advance(product, context)
					     : pack_advance(product, context);
}

void product_fini(struct product *product, bool cancel)
{
	ticket_close(&product->joint, cancel);
	if (product->kind != PRODUCT_PLAIN) {
		for (size_t i = 0; i < product->count; i++)
			build_fini(&product->builds[i], cancel);
		free(product->builds);
	}
	build_fini(&product->lead, cancel);
}

const struct ticket *product_result(const struct product *product)
{
	for (size_t i = 0; i < product->count; i++) {
		const struct ticket *result = build_result(&product->builds[i]);

		if (product->kind == PRODUCT_PLAIN || (result->entry.blob && !result->entry.ok))
			return result;
	}
	return &product->joint;
}

enum origin product_origin(const struct product *product)
{
	enum origin origin = product->joint.origin;

	for (size_t i = 0; i < product->count; i++)
		if (build_origin(&product->builds[i]) > origin)
			origin = build_origin(&product->builds[i]);
	return origin;
}
