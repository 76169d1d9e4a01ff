/* The container behind an option set. */
#include "protocol/options/set.h"

#include <assert.h>
#include <stdlib.h>

/* Bounds the work of every walk over a set. */
constexpr int MAX_VALUES = 4096;

void options_init(struct option_set *set, enum jitd_language language)
{
	*set = (struct option_set){ .language = language };
}

void options_fini(struct option_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		free(set->values[i].value);
	free(set->values);
	options_init(set, set->language);
}

static bool is_named(const struct option_value *value, const struct option_family *family,
		     const char *name)
{
	return value->ref.family == family && strcmp(value->ref.option->name, name) == 0;
}

void options_unset(struct option_set *set, const struct option_family *family, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (is_named(&set->values[i], family, name))
			free(set->values[i].value);
		else
			set->values[kept++] = set->values[i];
	}
	set->count = kept;
}

static int add_one(struct option_set *set, struct option_ref ref, struct bytes value,
		   struct error *err)
{
	struct text canonical = {};
	int result = option_parse_value(ref.option, value, &canonical, err);

	if (result == 0 && !option_is_list(ref.option))
		options_unset(set, ref.family, ref.option->name);
	if (result < 0 || !canonical.size) {
		text_fini(&canonical);
		return result;
	}

	struct option_value *grown = set->count < MAX_VALUES
					     ? array_grow(set->values, set->count, sizeof(*grown))
					     : nullptr;

	if (!grown) {
		text_fini(&canonical);
		return set->count < MAX_VALUES
			       ? FAIL_NO_MEMORY(err)
			       : FAIL(err, JITD_LIMIT, "an option set may have %d values at most",
				      MAX_VALUES);
	}
	set->values = grown;
	set->values[set->count++] = (struct option_value){ ref, canonical.data };
	return 0;
}

/* Reads flags that are the value of an option. The assembler's may come several to a word. */
static int add_nested(struct option_set *set, const struct option_info *option, struct bytes value,
		      struct error *err)
{
	struct text words = {};

	if (set->depth > 2)
		return FAIL(err, JITD_INVALID, "option %s is nested too deeply", option->name);
	for (size_t i = 0; i < value.size; i++) {
		bool parts = option->nested && (value.data[i] == ' ' ||
						(value.data[i] == ',' &&
						 bytes_start_with(bytes_after(value, i + 1), "-")));

		text_add_bytes(&words, (struct bytes){ parts ? "" : &value.data[i], 1 });
	}
	set->only = option->nested;
	set->depth++;

	int result = words.failed ? FAIL_NO_MEMORY(err)
				  : options_add_flags(set, text_bytes(&words), err);

	set->depth--;
	set->only = nullptr;
	text_fini(&words);
	return result;
}

/* Takes an option that stands for another, or hands its value on to one. */
static int add_indirect(struct option_set *set, struct option_ref ref, struct bytes value,
			struct error *err)
{
	struct option_ref lower;

	if (add_one(set, ref, value, err) < 0)
		return -1;

	const char *canonical = set->values[set->count - 1].value;

	if (ref.option->lowers_to)
		return options_find_lowered(set, ref, &lower)
			       ? options_add(set, lower,
					     bytes_of(strcmp(canonical, "none") == 0 ? "false"
										     : canonical),
					     err)
			       : 0;

	const bool is_on = strcmp(canonical, "true") == 0;

	if (ref.option->use == USE_COMPILER)
		options_unset(set, ref.family, ref.option->name);
	return is_on ? options_add_flags(set, bytes_of(ref.option->means), err) : 0;
}

int options_add(struct option_set *set, struct option_ref ref, struct bytes value,
		struct error *err)
{
	if (ref.option->use == USE_REFUSED)
		return FAIL(err, JITD_INVALID, "option %s is not for a request: %s",
			    ref.option->name, ref.option->help);
	if (ref.option->type == OPTION_FLAGS)
		return add_nested(set, ref.option, value, err);
	if (ref.option->use == USE_IGNORED)
		return 0;
	if (ref.option->means || ref.option->lowers_to)
		return add_indirect(set, ref, value, err);
	if (!option_has_commas(ref.option) || !value.size)
		return add_one(set, ref, value, err);
	for (struct bytes item; bytes_split(&value, ',', &item);)
		if (add_one(set, ref, item, err) < 0)
			return -1;
	return 0;
}

int options_put(struct option_set *set, const struct option_family *family, const char *name,
		const char *value, struct error *err)
{
	size_t at = 0;

	while (at < family->count && strcmp(family->options[at].name, name) != 0)
		at++;
	assert(at < family->count);
	return options_add(set, (struct option_ref){ family, &family->options[at] },
			   bytes_of(value), err);
}

const char *options_next(const struct option_set *set, const struct option_family *family,
			 const char *name, size_t *at)
{
	while (*at < set->count)
		if (is_named(&set->values[(*at)++], family, name))
			return set->values[*at - 1].value;
	return nullptr;
}

const char *options_get(const struct option_set *set, const struct option_family *family,
			const char *name)
{
	return options_next(set, family, name, &(size_t){});
}

bool options_is(const struct option_set *set, const struct option_family *family, const char *name,
		const char *value)
{
	const char *given = options_get(set, family, name);

	return given && strcmp(given, value) == 0;
}

unsigned options_number(const struct option_set *set, const struct option_family *family,
			const char *name, unsigned if_absent)
{
	const char *given = options_get(set, family, name);

	return given ? (unsigned)strtoul(given, nullptr, 10) : if_absent;
}
