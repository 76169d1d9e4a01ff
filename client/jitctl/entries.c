#include "client/jitctl/entries.h"

#include <pwd.h>

static const char *const patterns[] = { "name", "stage", "arch" };

bool has_filter(const struct arguments *arguments)
{
	bool has = argument(arguments, "user") || argument(arguments, "since");

	for (size_t i = 0; i < COUNT(patterns); i++)
		has |= argument(arguments, patterns[i]) != nullptr;
	return has;
}

static int write_filters(const struct arguments *arguments, const struct walk *walk,
			 struct text *out, struct error *err)
{
	const char *user = argument(arguments, "user");
	const struct passwd *account = user ? getpwnam(user) : nullptr;
	uint64_t id = account ? account->pw_uid : 0;

	if (user && !account && !span_number(bytes_of(user), &id))
		return FAIL(err, JITD_INVALID, "there is no user '%s'", user);
	if (user)
		text_add_number_member(out, "user", id);
	if (walk->key)
		text_add_string_member(out, "key", walk->key);
	for (size_t i = 0; i < COUNT(patterns); i++)
		if (argument(arguments, patterns[i]))
			text_add_string_member(out, patterns[i], argument(arguments, patterns[i]));
	text_add_bool_member(out, "contents", walk->with_contents);
	return argument_quantity(arguments, "since", &quantity_duration, "since_s", 1000, out, err);
}

uint64_t count_entries(struct session *session)
{
	struct jitd_result *stats = ask_method(session, "stats", nullptr, &(struct error){});
	const long long count = stats ? json_int(result_tree(stats), "disk_entries") : 0;

	jitd_result_free(stats);
	return (uint64_t)count;
}

static int visit_page(struct walk *walk, struct bytes rows, struct bytes contents,
		      struct error *err)
{
	struct span_walk each = span_walk(rows, '[');

	for (struct bytes row; span_next(&each, nullptr, &row); walk->count++) {
		uint64_t size = 0;

		if (walk->with_contents &&
		    (!span_number(span_member(row, "size"), &size) || size > contents.size))
			return FAIL(err, JITD_UNAVAILABLE, "the daemon's listing is damaged");
		if (walk->visit(walk, row, (struct bytes){ contents.data, size }, err) < 0)
			return -1;
		if (size)
			contents = bytes_after(contents, size);
	}
	return 0;
}

int walk_entries(const struct arguments *arguments, struct session *session, struct walk *walk,
		 struct error *err)
{
	struct text members = {};
	int status = write_filters(arguments, walk, &members, err);
	const size_t filters_size = members.size;
	const uint64_t total =
		walk->activity && !has_filter(arguments) ? count_entries(session) : 0;

	for (uint64_t after = 0, more = true; status == 0 && more;) {
		text_truncate(&members, filters_size);
		text_add_number_member(&members, "after", after);

		struct jitd_result *page = ask_method(session, "list", text_string(&members), err);

		status = page ? visit_page(walk, span_member(result_span(page), "entries"),
					   result_attachment(page, 0), err)
			      : -1;
		more = page && span_number(span_member(result_span(page), "next"), &after);
		jitd_result_free(page);
		if (walk->activity)
			progress(walk->activity, walk->count, total);
	}
	progress_end();
	text_fini(&members);
	return status;
}
