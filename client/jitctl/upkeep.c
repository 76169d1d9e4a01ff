/* jitctl gc and jitctl verify. The daemon does a page of the work for each call, and hits between.
 */
#include "client/jitctl/entries.h"

struct totals {
	long long checked, removed;
	bool ruined;
};

static int page_through(struct session *session, const char *method, struct text *members,
			struct totals *totals, struct error *err)
{
	const bool checks = strcmp(method, "verify") == 0;
	const uint64_t total = checks ? count_entries(session) : 0;
	const size_t size = members->size;
	long long after = 0;

	do {
		text_truncate(members, size);
		text_add_number_member(members, "after", (uint64_t)after);

		struct jitd_result *result = ask_method(session, method, text_string(members), err);

		if (!result)
			return -1;
		totals->checked += json_int(result_tree(result), "checked");
		totals->removed += json_int(result_tree(result), "removed");
		totals->ruined |= json_flag(result_tree(result), "ruined");
		after = json_int(result_tree(result), "next");
		jitd_result_free(result);
		progress(checks ? "Checking" : "Removing",
			 (uint64_t)(checks ? totals->checked : totals->removed), total);
	} while (after);
	progress_end();
	return 0;
}

static int collect(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct text members = {};
	struct totals totals = {};
	const bool ok = argument_quantity(arguments, "max-size", &quantity_size, "max_bytes", 1,
					  &members, err) == 0 &&
			argument_quantity(arguments, "unused-for", &quantity_duration, "unused_s",
					  1000, &members, err) == 0 &&
			page_through(session, "gc", &members, &totals, err) == 0;

	if (ok)
		printf(arguments->json ? "{\"removed\":%lld}\n" : "Entries removed: %lld\n",
		       totals.removed);
	text_fini(&members);
	return ok ? 0 : -1;
}

const struct command gc_command = {
	"gc",
	"[--max-size SIZE] [--unused-for TIME]",
	"Give the cache's free space back to the disk, after removing old entries",
	"Only the daemon's owner may do this.\n\n"
	"  --max-size SIZE    remove the least recently used down to this size, as in 2G\n"
	"  --unused-for TIME  remove what nobody has used for so long, as in 30d\n",
	NO_OPERAND,
	false,
	collect,
	" max-size unused-for ",
};

static int verify(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct text members = {};
	struct totals totals = {};
	const int status = page_through(session, "verify", &members, &totals, err);

	text_fini(&members);
	if (status < 0)
		return -1;
	if (arguments->json)
		printf("{\"checked\":%lld,\"removed\":%lld,\"ruined\":%s}\n", totals.checked,
		       totals.removed, totals.ruined ? "true" : "false");
	else
		printf("Entries checked: %lld; damaged, and now removed: %lld\n%s", totals.checked,
		       totals.removed,
		       totals.ruined
			       ? "The database itself is damaged, and the daemon replaces it.\n"
			       : "");
	return totals.removed || totals.ruined;
}

const struct command verify_command = {
	"verify",
	"",
	"Check every entry against its checksum, and remove the damaged ones",
	"Only the daemon's owner may do this. The exit status is 1 if anything was damaged.\n",
	NO_OPERAND,
	false,
	verify,
};
