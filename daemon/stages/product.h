/* What a request asks for: one build, or several that run in parallel and are then linked or
 * packed. */
#pragma once

#include "daemon/stages/build.h"

/* Starts as {}. */
struct product {
	enum {
		PRODUCT_PLAIN,
		PRODUCT_FATBIN,
		PRODUCT_LINK
	} kind;
	bool is_read;
	struct build
		lead; /* has the request's options and target; for a plain one, it is the build */
	struct build *builds;
	size_t count;
	struct ticket joint; /* the link or the fatbin */
};

/* Reads the params of a compile or a link, and is done when the builds are known. */
enum progress product_plan(struct product *product, json_t *params, bool is_link,
			   struct context *context);

/* Done when product_result() has an entry, which may be a failure. */
enum progress product_advance(struct product *product, struct context *context);
void product_fini(struct product *product, bool cancel);

/* The last stage, or the first that failed. */
const struct ticket *product_result(const struct product *product);

/* The most costly origin among all stages. */
enum origin product_origin(const struct product *product);

/* link.c and pack.c: the last stage, once all builds have succeeded. */
enum progress link_advance(struct product *product, struct context *context);
enum progress pack_advance(struct product *product, struct context *context);
