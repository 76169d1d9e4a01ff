#include "daemon/stages/assemble.h"

#include "daemon/cache/key.h"
#include "daemon/counters.h"

/* Below this size, starting threads costs more than they save. */
constexpr int SPLIT_BYTES = 16 * 1024;
constexpr int MAX_THREADS = 16;

static const json_t *targets(void)
{
	return json_object_get(ptx_tool.about, "targets");
}

int assemble_check_target(struct arch target, struct error *err)
{
	const struct arch_name name = arch_name(target);
	struct text known = {};
	const json_t *each;
	size_t i;

	json_array_foreach(targets(), i, each)
		if (bytes_are(json_bytes(each), name.text))
			return 0;
	json_array_foreach(targets(), i, each)
		text_format(&known, "%s%s", i ? ", " : "", json_string_value(each));
	error_set(err, JITD_INVALID, "the target (gpu_name) %s is not one that CUDA %s has: %s",
		  name.text, json_text(ptx_tool.about, "version"), text_string(&known));
	text_fini(&known);
	return -1;
}

struct arch assemble_oldest_target(void)
{
	struct arch oldest = {};

	arch_parse(json_bytes(json_array_get(targets(), 0)), &oldest);
	return oldest;
}

/* For a fatbin that is given in the place of PTX. The other strategy is the default. */
static bool prefers_cubin(const struct option_set *options)
{
	return options_get(options, &driver_family, "fallback_strategy");
}

void assemble_open(struct ticket *ticket, struct context *context, const struct option_set *options,
		   const struct digest *ptx)
{
	struct hasher hasher;

	key_begin(&hasher, "ptx", &ptx_tool.identity);
	options_hash(options, &ptx_family, "", &hasher);
	if (prefers_cubin(options))
		hasher_add(&hasher, "fallback", bytes_of("cubin"));
	hasher_add(&hasher, "input", digest_bytes(ptx));

	struct digest key = hasher_finish(&hasher);

	ticket_open(ticket, &key, context->peer->user, &context->task);
}

static unsigned count_kernels(struct bytes ptx)
{
	unsigned count = 0;

	for (const char *at; count < MAX_THREADS && (at = bytes_find(ptx, ".entry")); count++)
		ptx = bytes_between(at + 1, ptx.data + ptx.size);
	return count;
}

/*
 * A cubin records its flags, so they follow from the key alone. --split-compile=0 gives the same
 * bytes on any number of threads, and the worker decides how many cores the compiler sees.
 */
unsigned assemble_write_flags(const struct option_set *options, struct bytes ptx, struct text *out)
{
	const char *given = options_get(options, &ptx_family, "split_compile");
	unsigned threads = options_number(options, &ptx_family, "split_compile", 1);

	/* Splitting would reorder the functions of a relocatable cubin. */
	if (!given && ptx.size >= SPLIT_BYTES && !options_get(options, &ptx_family, "compile_only"))
		threads = count_kernels(ptx);
	else if (threads == 0)
		threads = MAX_THREADS;
	text_add_key(out, "flags");
	text_add(out, "[\"--verbose\"");
	options_write_flags(options, &ptx_family, "split_compile", out);
	text_add(out, threads > 1 ? ",\"--split-compile=0\"]"
		      : given     ? ",\"--split-compile=1\"]"
				  : "]");
	return threads;
}

void assemble_submit(struct ticket *ticket, struct context *context,
		     const struct option_set *options, struct slice ptx)
{
	struct work work = { .tool = &ptx_tool,
			     .identity = ptx_tool.identity,
			     .method = "assemble",
			     .is_portable = true,
			     .counter = &counters.compiles,
			     .user = context->peer->user };

	work.threads = assemble_write_flags(options, ptx.bytes, &work.params);
	text_add_string_member(&work.params, "target",
			       options_get(options, &ptx_family, "gpu_name"));
	text_add_bool_member(&work.params, "prefer_cubin", prefers_cubin(options));
	work_add_input(&work, ptx);
	ticket_submit(ticket, &work);
}
