/* jitctl sweep */
#include "client/jitctl/sweep.h"

#include <elf.h>

#include "protocol/options/set.h"

constexpr int MOST_VARIANTS = 10000;
constexpr int MOST_OPEN = 256;

struct trial {
	struct variant *variant;
	const char *kernel;
	struct error *refusal; /* the first error that is not a kernel's */
};

struct bytes sweep_value(const struct sweep *sweep, size_t variant, size_t axis)
{
	struct bytes rest = sweep->axes[axis].values;
	struct bytes value = rest;

	for (size_t later = axis + 1; later < sweep->axis_count; later++)
		variant /= sweep->axes[later].count;
	for (size_t i = 0; i <= variant % sweep->axes[axis].count; i++)
		bytes_split(&rest, ',', &value);
	return bytes_trim(value);
}

static int read_axes(const struct arguments *arguments, struct sweep *sweep, struct error *err)
{
	sweep->count = 1;
	for (const struct given *at = arguments->given; at->name; at++) {
		struct axis axis = { .values = bytes_of(at->value) };

		if (strcmp(at->name, "vary") != 0)
			continue;
		bytes_split(&axis.values, '=', &axis.name);
		for (struct bytes rest = axis.values, each; bytes_split(&rest, ',', &each);)
			axis.count++;
		if (!axis.count || !axis.name.size)
			return FAIL(err, JITD_INVALID,
				    "--vary takes NAME=A,B,... or -DNAME=A,B,..., not '%s'",
				    at->value);
		sweep->count *= axis.count;
		if (sweep->axis_count == MOST_AXES || sweep->count > MOST_VARIANTS)
			return FAIL(err, JITD_LIMIT,
				    "a sweep has at most %d combinations of %d names",
				    MOST_VARIANTS, MOST_AXES);
		sweep->axes[sweep->axis_count++] = axis;
	}
	return sweep->axis_count ? 0 : FAIL(err, JITD_INVALID, "sweep needs --vary NAME=A,B,...");
}

/* The whole file would differ in its notes, which repeat the options. */
static struct digest digest_code(struct bytes cubin)
{
	struct hasher hasher;
	Elf64_Ehdr header = {};
	Elf64_Shdr section;

	hasher_init(&hasher);
	if (cubin.size >= sizeof(header))
		memcpy(&header, cubin.data, sizeof(header));
	hasher_add(&hasher, "target",
		   (struct bytes){ (const char *)&header.e_flags, sizeof(header.e_flags) });
	for (size_t i = 0;
	     i < header.e_shnum && header.e_shoff + (i + 1) * sizeof(section) <= cubin.size; i++) {
		memcpy(&section, cubin.data + header.e_shoff + i * sizeof(section),
		       sizeof(section));
		if (section.sh_flags & SHF_ALLOC)
			hasher_add(&hasher, "size",
				   (struct bytes){ (const char *)&section.sh_size,
						   sizeof(section.sh_size) });
		if (section.sh_flags & SHF_ALLOC && section.sh_type != SHT_NOBITS &&
		    section.sh_offset + section.sh_size <= cubin.size)
			hasher_add(
				&hasher, "bytes",
				(struct bytes){ cubin.data + section.sh_offset, section.sh_size });
	}
	return hasher_finish(&hasher);
}

static void keep_most(long long *most, long long value)
{
	*most = value > *most ? value : *most;
}

static void measure(struct variant *variant, struct jitd_result *result, const char *wanted)
{
	const json_t *kernel;
	size_t found = 0;
	size_t i;

	variant->code = digest_code(result_attachment(result, 0));
	variant->size = (long long)result_attachment(result, 0).size;
	variant->occupancy_percent = 100;
	json_array_foreach(json_object_get(result_tree(result), "kernels"), i, kernel) {
		if (wanted && !strstr(json_text(kernel, "name"), wanted))
			continue;
		found++;
		keep_most(&variant->registers, json_int(kernel, "registers"));
		keep_most(&variant->spill_bytes, json_int(kernel, "spill_bytes"));
		keep_most(&variant->shared_bytes, json_int(kernel, "shared_bytes"));
		if (json_int(kernel, "occupancy_percent") < variant->occupancy_percent)
			variant->occupancy_percent = json_int(kernel, "occupancy_percent");
	}
	if (!found)
		text_format(&variant->error, "it has no kernel%s%s", wanted ? " named " : "",
			    wanted ? wanted : "");
}

static void take_result(struct jitd_result *result, void *context)
{
	const struct trial *trial = context;
	const enum jitd_status status = jitd_result_status(result);

	if (status == JITD_OK)
		measure(trial->variant, result, trial->kernel);
	else
		text_format(&trial->variant->error, "%s",
			    *jitd_result_message(result) ? jitd_result_message(result)
							 : "it failed");
	if (status != JITD_OK && status != JITD_FAILED && !trial->refusal->status)
		error_set(trial->refusal, status, "%s", jitd_result_message(result));
	jitd_result_free(result);
}

/* As flags, the varied values come after all else and so beat it. */
static int add_flag(const struct jitd_request *request, struct bytes name, struct bytes value,
		    struct text *flags, struct error *err)
{
	struct option_set set;
	struct option_ref ref;

	if (*name.data == '-') {
		text_format(flags, "%.*s=%.*s%c", BYTES_ARGS(name), BYTES_ARGS(value), 0);
		return 0;
	}
	options_init(&set, request->language);

	const int result = options_find_name(&set, name, &ref, err);

	options_fini(&set);
	if (result < 0)
		return -1;
	if (!ref.option->flag)
		return FAIL(err, JITD_INVALID, "%s cannot be varied: it is not a compiler's flag",
			    ref.option->name);
	if (ref.option->type == OPTION_SWITCH && parse_boolean(value) < 0)
		return FAIL(err, JITD_INVALID, "%s is on or off, not '%.*s'", ref.option->name,
			    BYTES_ARGS(value));
	if (ref.option->type != OPTION_SWITCH)
		text_format(flags, "--%s=%.*s%c", ref.option->flag, BYTES_ARGS(value), 0);
	else if (parse_boolean(value))
		text_format(flags, "--%s%c", ref.option->flag, 0);
	return 0;
}

static int submit(const struct sweep *sweep, size_t index, struct jitd_request request,
		  struct session *session, struct trial *trial)
{
	struct text flags = {};
	size_t count = 0;
	int result = 0;

	for (const char *const *flag = request.flags; *flag; flag++, count++)
		text_format(&flags, "%s%c", *flag, 0);
	for (size_t axis = 0; result == 0 && axis < sweep->axis_count; axis++)
		result = add_flag(&request, sweep->axes[axis].name, sweep_value(sweep, index, axis),
				  &flags, trial->refusal);

	const char **words = calloc(count + MOST_AXES + 1, sizeof(*words));
	const char **next = words;

	for (struct bytes rest = text_bytes(&flags), word;
	     words && bytes_split(&rest, '\0', &word);)
		*next++ = word.data;
	/* A request's flags are read only while it is written. */
	request.flags = words;
	if (result == 0 && (!words || flags.failed ||
			    !session_submit(session, &(struct call_spec){ "compile", &request },
					    take_result, trial)))
		result = FAIL_NO_MEMORY(trial->refusal);
	free(words);
	text_fini(&flags);
	return result;
}

static bool is_better(const struct variant *a, const struct variant *b)
{
	const long long leads[] = { b->spill_bytes - a->spill_bytes,
				    a->occupancy_percent - b->occupancy_percent,
				    b->registers - a->registers, b->size - a->size };

	for (size_t i = 0; i < COUNT(leads); i++)
		if (leads[i])
			return leads[i] > 0;
	return false;
}

static void fold(struct sweep *sweep)
{
	json_t *first = json_object();

	sweep->best = sweep->count;
	for (size_t i = 0; i < sweep->count; i++) {
		struct variant *variant = &sweep->variants[i];
		const struct digest_hex code = digest_hex(&variant->code);

		variant->same_as = !variant->error.size && json_object_get(first, code.text)
					   ? (size_t)json_int(first, code.text)
					   : i;
		if (variant->error.size || variant->same_as != i)
			continue;
		json_object_set_new(first, code.text, json_integer((json_int_t)i));
		if (sweep->best == sweep->count ||
		    is_better(variant, &sweep->variants[sweep->best]))
			sweep->best = i;
	}
	json_decref(first);
}

static int compile_all(struct sweep *sweep, const struct arguments *arguments,
		       const struct jitd_request *request, struct session *session,
		       struct error *err)
{
	struct trial *trials = calloc(sweep->count, sizeof(*trials));
	size_t sent = 0;
	int result = trials ? 0 : FAIL_NO_MEMORY(err);

	while ((result == 0 && sent < sweep->count) || session->count) {
		for (; result == 0 && sent < sweep->count && session->count < MOST_OPEN; sent++) {
			trials[sent] = (struct trial){ &sweep->variants[sent],
						       argument(arguments, "kernel"), err };
			result = submit(sweep, sent, *request, session, &trials[sent]);
		}
		session_wait(session, 0);
		progress("Compiling", sent - session->count, sweep->count);
	}
	progress_end();
	free(trials);
	fold(sweep);
	/* One combination that is refused is a row; if none compiled, the cause is an error. */
	return result < 0 || (err->status && sweep->best == sweep->count) ? -1 : 0;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct sweep sweep = {};
	struct jitd_request request;
	struct blob *source;

	if (arguments->output || arguments->emit || arguments->depfile)
		return FAIL(err, JITD_INVALID, "sweep compares cubins, and writes none");
	if (read_axes(arguments, &sweep, err) < 0 ||
	    kernel_request(arguments, &request, &source, err) < 0)
		return -1;
	request.load = JITD_LOAD_NEVER;
	err->status = JITD_OK;
	sweep.variants = calloc(sweep.count, sizeof(*sweep.variants));

	const int result = sweep.variants ? compile_all(&sweep, arguments, &request, session, err)
					  : FAIL_NO_MEMORY(err);

	if (result == 0)
		(arguments->json              ? sweep_print_json
		 : argument(arguments, "csv") ? sweep_print_csv
					      : sweep_print_table)(&sweep);
	for (size_t i = 0; sweep.variants && i < sweep.count; i++)
		text_fini(&sweep.variants[i].error);
	free(sweep.variants);
	blob_unref(source);
	return result < 0 ? -1 : sweep.best == sweep.count;
}

const struct command sweep_command = {
	"sweep",
	"FILE --vary NAME=A,B,... [OPTION]... [-- FLAGS...]",
	"Compile every combination of some options, and compare the results",
	"It takes the options of `jitctl compile`. The best result has the fewest spills, then the "
	"highest\n"
	"occupancy, the fewest registers and the smallest size. Nothing is run or timed.\n\n"
	"  --vary NAME=A,B    the values of an option, as in maxrregcount=32,64; may be repeated\n"
	"  --vary -DNAME=A,B  the values of a macro\n"
	"  --kernel TEXT      judge only kernels with this in their name (default: the worst of "
	"all)\n"
	"  --csv              print every combination as CSV\n",
	NEEDS_OPERAND,
	true,
	run,
	" vary kernel csv ",
};
