/* Finds the option that a name or a flag means, or the nearest one. */
#include <strings.h>

#include "protocol/options/set.h"

constexpr int LONGEST_NAME = 64;

struct search {
	struct bytes wanted;
	bool by_flag;
	bool loosely; /* as the driver's names are matched */
	const struct option_family *only;
	/* When set, nothing matches, and the nearest spelling is noted. */
	bool suggesting;
	size_t best_distance;
	struct bytes best;
	const char *best_dashes;
};

bool options_have_family(const struct option_set *set, const struct option_family *family)
{
	if (set->only == &tvm_family || family == &tvm_family)
		return set->only == family;
	return family == &link_family ? set->linking
				      : family != &cuda_family || set->language == JITD_CUDA;
}

static bool is_searched(const struct option_set *set, const struct search *search,
			const struct option_family *family)
{
	const struct option_family *only = search->only ? search->only : set->only;

	return only ? family == only : options_have_family(set, family);
}

static char fold(char c)
{
	if (c >= 'A' && c <= 'Z')
		return (char)(c | 0x20);
	return (char)(c == '-' ? '_' : c);
}

static size_t edit_distance(struct bytes a, struct bytes b)
{
	size_t row[LONGEST_NAME + 1];

	a.size = a.size < LONGEST_NAME ? a.size : LONGEST_NAME;
	for (size_t i = 0; i <= a.size; i++)
		row[i] = i;
	for (size_t j = 0; j < b.size; j++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= a.size; i++) {
			size_t change = diagonal + (fold(a.data[i - 1]) != fold(b.data[j]));
			size_t gap = (row[i] < row[i - 1] ? row[i] : row[i - 1]) + 1;

			diagonal = row[i];
			row[i] = change < gap ? change : gap;
		}
	}
	return row[a.size];
}

/* `spellings` are separated by spaces, and may be null. */
static bool matches(struct search *search, const char *spellings, const char *dashes)
{
	const struct bytes wanted = search->wanted;

	for (const char *at = spellings; at; at = strchr(at, ' ') ? strchr(at, ' ') + 1 : nullptr) {
		size_t same = 0;

		if (search->suggesting) {
			struct bytes spelling = { at, strcspn(at, " ") };
			size_t distance = edit_distance(wanted, spelling);

			if (distance < search->best_distance) {
				search->best_distance = distance;
				search->best = spelling;
				search->best_dashes = dashes;
			}
			continue;
		}
		if (search->loosely && same_word((struct bytes){ at, strcspn(at, " ") }, wanted))
			return true;
		while (same < wanted.size && at[same] > ' ' &&
		       at[same] == (search->by_flag ? wanted.data[same] : fold(wanted.data[same])))
			same++;
		if (same == wanted.size && at[same] <= ' ')
			return true;
	}
	return false;
}

static bool find(const struct option_set *set, struct search *search, struct option_ref *out)
{
	for (const struct option_family *const *family = option_families; *family; family++) {
		const size_t count = is_searched(set, search, *family) ? (*family)->count : 0;

		search->loosely = *family == &driver_family;
		for (size_t i = 0; i < count; i++) {
			const struct option_info *option = &(*family)->options[i];

			if (search->suggesting && option->use == USE_REFUSED)
				continue;
			if (search->by_flag ? matches(search, option->flag, "--") ||
						      matches(search, option->short_flag, "-")
					    : matches(search, option->name, "") ||
						      matches(search, option->aliases, "")) {
				*out = (struct option_ref){ *family, option };
				return true;
			}
		}
	}
	return false;
}

static int refuse(const struct option_set *set, struct search *search, struct bytes given,
		  struct error *err)
{
	struct option_ref unused;

	if (!err)
		return -1;
	search->suggesting = true;
	search->best_distance = SIZE_MAX;
	find(set, search, &unused);
	given.size = given.size < 200 ? given.size : 200;
	return FAIL(
		err, JITD_INVALID,
		"unknown option '%.*s'; the nearest is '%s%.*s', and `jitctl options` lists all",
		BYTES_ARGS(given), search->best_dashes, BYTES_ARGS(search->best));
}

int options_find_name(const struct option_set *set, struct bytes name, struct option_ref *out,
		      struct error *err)
{
	static const char prefix[] = "ptxas.";
	struct search search = { .wanted = name };

	if (name.size > strlen(prefix) && strncasecmp(name.data, prefix, strlen(prefix)) == 0)
		search = (struct search){ .wanted = bytes_after(name, strlen(prefix)),
					  .only = &ptx_family };

	return find(set, &search, out) ? 0 : refuse(set, &search, name, err);
}

int options_find_flag(const struct option_set *set, struct bytes flag, struct option_ref *out,
		      struct error *err)
{
	bool is_long = bytes_start_with(flag, "--");
	struct search search = { .wanted = bytes_after(flag, is_long ? 2 : 1), .by_flag = true };

	if (find(set, &search, out))
		return 0;
	/* A long flag may also be any name, which gives a flag to those that no compiler knows. */
	search.by_flag = false;
	if (is_long && find(set, &search, out))
		return 0;
	search.by_flag = true;
	return refuse(set, &search, flag, err);
}

bool options_find_lowered(const struct option_set *set, struct option_ref ref,
			  struct option_ref *out)
{
	for (const struct option_family *const *family = option_families; *family; family++) {
		struct search search = { .wanted = bytes_of(ref.option->lowers_to),
					 .only = *family };

		if (*family != ref.family && *family != &driver_family &&
		    options_have_family(set, *family) && find(set, &search, out))
			return true;
	}
	return false;
}
