/* The container behind an option set. */
#include "protocol/options/set.h"

#include <assert.h>
#include <stdlib.h>

/* Bounds the work of every walk over a set. */
enum {
	MAX_VALUES = 4096
};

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
	struct text canonical = { 0 };
	int result = option_parse_value(ref.option, value, &canonical, err);

	if (result == 0 && !option_is_list(ref.option))
		options_unset(set, ref.family, ref.option->name);
	if (result < 0 || !canonical.size || ref.option->use == USE_IGNORED) {
		text_fini(&canonical);
		return result;
	}

	struct option_value *grown = set->count < MAX_VALUES
					     ? array_grow(set->values, set->count, sizeof(*grown))
					     : NULL;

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

int options_add(struct option_set *set, struct option_ref ref, struct bytes value,
		struct error *err)
{
	if (ref.option->use == USE_REFUSED)
		return FAIL(err, JITD_INVALID, "option %s is not for a request: %s",
			    ref.option->name, ref.option->help);
	if (ref.option->type != OPTION_NAMES || !value.size)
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

const char *options_get(const struct option_set *set, const struct option_family *family,
			const char *name)
{
	for (size_t i = 0; i < set->count; i++)
		if (is_named(&set->values[i], family, name))
			return set->values[i].value;
	return NULL;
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

	return given ? (unsigned)strtoul(given, NULL, 10) : if_absent;
}
