/* The canonical form of an option set, and its three outputs: a hash, flags and JSON. */
#include "protocol/options/set.h"
#include "protocol/span.h"

static void drop_defaults(struct option_set *set)
{
	for (size_t i = set->count; i-- > 0;) {
		const struct option_value *at = &set->values[i];
		const char *fallback = option_fallback(at->ref.option);

		if (fallback && strcmp(at->value, fallback) == 0)
			options_unset(set, at->ref.family, at->ref.option->name);
	}
}

static const char *sort_name(const struct option_info *option)
{
	return option->sorts_as ? option->sorts_as : option->name;
}

static bool sorts_before(const struct option_value *a, const struct option_value *b)
{
	if (a->ref.family != b->ref.family)
		return strcmp(a->ref.family->name, b->ref.family->name) < 0;
	return a->ref.option != b->ref.option &&
	       strcmp(sort_name(a->ref.option), sort_name(b->ref.option)) < 0;
}

/* Stable, so that a list keeps its order. */
static void sort(struct option_set *set)
{
	for (size_t i = 1; i < set->count; i++) {
		struct option_value moving = set->values[i];
		size_t at = i;

		for (; at > 0 && sorts_before(&moving, &set->values[at - 1]); at--)
			set->values[at] = set->values[at - 1];
		set->values[at] = moving;
	}
}

int options_resolve(struct option_set *set, struct error *err)
{
	/* Each may hand options on to those after it. */
	static const struct option_family *const order[] = { &driver_family, &link_family,
							     &cuda_family, &ptx_family };

	for (size_t i = 0; i < COUNT(order) && !set->resolved; i++)
		if (options_have_family(set, order[i]) && order[i]->resolve(set, err) < 0)
			return -1;
	set->resolved = true;
	drop_defaults(set);
	sort(set);
	return 0;
}

static bool reaches(const struct option_value *value, const struct option_family *family,
		    const char *except)
{
	return value->ref.family == family && value->ref.option->use == USE_COMPILER &&
	       strcmp(value->ref.option->name, except) != 0;
}

void options_hash(const struct option_set *set, const struct option_family *family,
		  const char *except, struct hasher *hasher)
{
	hasher_add(hasher, "options", bytes_of(family->name));
	for (size_t i = 0; i < set->count; i++)
		if (reaches(&set->values[i], family, except))
			hasher_add(hasher, set->values[i].ref.option->name,
				   bytes_of(set->values[i].value));
}

void options_write_flags(const struct option_set *set, const struct option_family *family,
			 const char *except, struct text *out)
{
	struct text flag = {};

	for (size_t i = 0; i < set->count; i++) {
		const struct option_info *option = set->values[i].ref.option;

		if (!reaches(&set->values[i], family, except))
			continue;
		text_truncate(&flag, 0);
		text_format(&flag, option->type == OPTION_SWITCH ? "--%s" : "--%s=%s", option->flag,
			    set->values[i].value);
		text_add_comma(out);
		text_add_json(out, text_bytes(&flag));
	}
	out->failed |= flag.failed;
	text_fini(&flag);
}

static void write_value(const struct option_value *value, struct text *out)
{
	const struct option_info *option = value->ref.option;
	uint64_t number;

	if ((option_may_be_boolean(option) && parse_boolean(bytes_of(value->value)) >= 0) ||
	    (option->type < OPTION_NAMES && span_number(bytes_of(value->value), &number)))
		text_add(out, value->value);
	else
		text_add_json(out, bytes_of(value->value));
}

/* Writes the member for the value at `first`, unless an earlier item of its list did. */
static void write_member(const struct option_set *set, size_t first, struct text *out)
{
	const struct option_info *option = set->values[first].ref.option;

	for (size_t i = first; i-- > 0;)
		if (set->values[i].ref.option == option)
			return;
	text_add_comma(out);
	text_format(out, "\"%s%s\":",
		    set->language == JITD_CUDA && set->values[first].ref.family == &ptx_family &&
				    option->type != OPTION_ARCH &&
				    strcmp(option->name, "maxrregcount") != 0
			    ? "ptxas."
			    : "",
		    option->name);
	if (!option_is_list(option)) {
		write_value(&set->values[first], out);
		return;
	}
	text_add(out, "[");
	for (size_t i = first; i < set->count; i++) {
		if (set->values[i].ref.option == option) {
			text_add_comma(out);
			write_value(&set->values[i], out);
		}
	}
	text_add(out, "]");
}

void options_write_canonical(const struct option_set *set, struct text *out)
{
	struct hasher hasher;

	text_add_key(out, "options");
	text_add(out, "{");
	for (size_t i = 0; i < set->count; i++)
		if (set->values[i].ref.option->use == USE_COMPILER)
			write_member(set, i, out);
	text_add(out, "}");

	hasher_init(&hasher);
	if (set->language == JITD_CUDA)
		options_hash(set, &cuda_family, "", &hasher);
	options_hash(set, set->only == &tvm_family ? &tvm_family : &ptx_family, "", &hasher);

	struct digest hash = hasher_finish(&hasher);

	text_add_digest_member(out, "options_hash", &hash);
}
