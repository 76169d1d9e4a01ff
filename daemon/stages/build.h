/* One source on its way to one target, through as many stages as that takes. */
#pragma once

#include "daemon/stages/gpus.h"
#include "daemon/stages/source.h"
#include "daemon/stages/translate.h"
#include "protocol/options/set.h"

/* Starts as {}, and then gets its source, options, name and `emit`. */
struct build {
	enum jitd_language language;
	struct source source;
	struct option_set options;
	const char *name; /* may be empty */
	enum jitd_emit emit;

	struct arch target;
	struct gpus gpus;
	struct translate translate;
	struct ticket assembly;
};

/* Done when `target` is known, and the options are resolved. */
enum progress build_settle_target(struct build *build, struct context *context);

/* Done when build_result() has an entry, which may be a failed compile. */
enum progress build_advance(struct build *build, struct context *context);
void build_fini(struct build *build, bool cancel);

/* What the assembler gets. A source must have been fetched. */
struct slice build_ptx(const struct build *build);

const struct digest *build_ptx_digest(const struct build *build);

/* What a link or a fatbin gets. A binary is its own output, once it has been fetched. */
struct slice build_output(const struct build *build);
const struct digest *build_output_digest(const struct build *build);

static inline const char *build_target(const struct build *build)
{
	return options_get(&build->options, &ptx_family, "gpu_name");
}

/* Refuses to hand out PTX that is newer than the option ptx_version. */
int build_check_ptx_version(const struct build *build, struct bytes ptx, struct error *err);

/* The last stage that was reached. */
const struct ticket *build_result(const struct build *build);

/* The most costly origin among the stages. */
enum origin build_origin(const struct build *build);

/* Whether the reply is to describe each stage. */
bool build_is_detailed(const struct build *build);
