/* jitctl import */
#include <sys/stat.h>

#include "client/jitctl/command.h"
#include "protocol/bundle.h"

constexpr int MOST_OPEN = 64;
constexpr int LARGE_ENTRY = 256 << 10;

struct import {
	uint64_t imported;
	bool is_shared, has_failed;
	struct error error;
};

struct sent {
	struct import *import;
	uint64_t number;
};

static void take_reply(struct jitd_result *result, void *context)
{
	struct sent *sent = context;
	struct import *import = sent->import;

	if (jitd_result_status(result) == JITD_OK) {
		import->imported++;
		import->is_shared = bytes_are(span_member(result_span(result), "shared"), "true");
	} else if (!import->has_failed) {
		import->has_failed = true;
		error_set(&import->error, jitd_result_status(result), "entry %lu: %s", sent->number,
			  jitd_result_message(result));
	}
	jitd_result_free(result);
	free(sent);
}

static int send_record(struct session *session, struct import *import,
		       const struct bundle_record *record, uint64_t number)
{
	json_t *about = span_parse(record->about, nullptr);
	struct sent *sent = malloc(sizeof(*sent));
	struct text members = {};

	text_add_digest_member(&members, "key", &record->key);
	text_add_key(&members, "about");
	text_add_tree(&members, about);
	if (sent)
		*sent = (struct sent){ import, number };

	const bool ok = sent && !members.failed &&
			session_submit(session,
				       &(struct call_spec){ "import", .members = members.data,
							    .attachment = record->packed },
				       take_reply, sent);

	if (!ok)
		free(sent);
	json_decref(about);
	text_fini(&members);
	return ok ? 0 : FAIL_NO_MEMORY(&import->error);
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	const char *path = arguments->operand;
	struct bundle bundle = { open_input(path, err) };
	struct import import = {};
	struct bundle_record record;
	struct stat info = {};
	int status = 0;

	if (!bundle.file)
		return -1;
	fstat(fileno(bundle.file), &info);
	while (!import.has_failed && (status = bundle_read(&bundle, false, &record, err)) > 0) {
		import.has_failed = send_record(session, &import, &record, bundle.count) < 0;
		while (session->count >= (record.packed.size < LARGE_ENTRY ? MOST_OPEN : 2))
			session_wait(session, 0);
		progress("Importing", import.imported,
			 (uint64_t)((double)bundle.count * (double)info.st_size /
				    (double)bundle.offset));
	}
	session_finish(session, 0);
	bundle_fini(&bundle);
	progress_end();
	if (status < 0 || import.has_failed) {
		const struct error cause = import.has_failed ? import.error : *err;

		return FAIL(err, cause.status, "%s: %s (sound entries imported: %lu)", path,
			    cause.message, import.imported);
	}
	if (arguments->json)
		printf("{\"imported\":%lu,\"shared\":%s}\n", import.imported,
		       import.is_shared ? "true" : "false");
	else
		printf("Entries imported%s: %lu\n",
		       import.is_shared || !import.imported ? "" : ", for your user alone",
		       import.imported);
	return 0;
}

const struct command import_command = {
	"import",
	"FILE",
	"Add a bundle's entries to the cache",
	"FILE may be -, for standard input. What the daemon's owner imports serves all users; what "
	"anyone\nelse imports serves only that user.\n",
	NEEDS_OPERAND,
	false,
	run,
};
