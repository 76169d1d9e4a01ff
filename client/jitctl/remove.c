/* jitctl remove */
#include "client/jitctl/entries.h"

constexpr int KEYS_AT_ONCE = 400;

struct removal {
	struct walk walk;
	struct session *session;
	struct text members;
	long long removed;
};

static int flush(struct removal *removal, struct error *err)
{
	if (!removal->members.size)
		return 0;
	text_add(&removal->members, "]");

	struct jitd_result *result =
		ask_method(removal->session, "remove", text_string(&removal->members), err);
	const int status = result ? 0 : -1;

	removal->removed += result ? json_int(result_tree(result), "removed") : 0;
	text_truncate(&removal->members, 0);
	jitd_result_free(result);
	return status;
}

static int visit(struct walk *walk, struct bytes row, struct bytes, struct error *err)
{
	struct removal *removal = CONTAINER(walk, struct removal, walk);

	if (walk->key && walk->count)
		return FAIL(err, JITD_INVALID,
			    "more than one of your entries has a key that starts with '%s'",
			    walk->key);
	text_format(&removal->members, "%s%.*s", removal->members.size ? "," : "\"keys\":[",
		    BYTES_ARGS(span_member(row, "key")));
	return walk->count % KEYS_AT_ONCE == KEYS_AT_ONCE - 1 ? flush(removal, err) : 0;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct removal removal = {
		{ .key = arguments->operand, .activity = "Removing", .visit = visit }, session
	};

	if (arguments->operand ? !*arguments->operand
			       : !has_filter(arguments) && !argument(arguments, "all"))
		return FAIL(err, JITD_INVALID, "remove needs a key, a filter or --all");

	int status = walk_entries(arguments, session, &removal.walk, err) < 0
			     ? -1
			     : flush(&removal, err);

	if (status == 0 && arguments->operand && !removal.removed)
		status = FAIL(err, JITD_INVALID,
			      "none of your entries has a key that starts with '%s'",
			      arguments->operand);
	if (status == 0)
		printf(arguments->json ? "{\"removed\":%lld}\n" : "Entries removed: %lld\n",
		       removal.removed);
	text_fini(&removal.members);
	return status;
}

const struct command remove_command = {
	"remove",
	"KEY | FILTER... | --all",
	"Remove entries that `jitctl list` shows",
	"The start of a key is enough.\n\n" FILTER_HELP "  --all              every one\n",
	OPTIONAL_OPERAND,
	false,
	run,
	FILTER_OPTIONS "all ",
};
