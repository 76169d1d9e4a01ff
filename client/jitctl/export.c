/* jitctl export */
#include <errno.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "client/jitctl/entries.h"
#include "protocol/bundle.h"
#include "protocol/places.h"

struct export {
	struct walk walk;
	struct bundle bundle;
	const char *path;
	struct path draft; /* empty if the bundle goes straight to its place */
};

static int cannot_write(const struct export *export, struct error *err)
{
	exit_status_override = EX_CANTCREAT;
	return FAIL(err, JITD_INVALID, "cannot write %s: %s", export->path, strerror(errno));
}

static int visit(struct walk *walk, struct bytes row, struct bytes packed, struct error *err)
{
	struct export *export = CONTAINER(walk, struct export, walk);
	struct bundle_record record = { .about = span_member(row, "about"), .packed = packed };

	if (packed.size && digest_parse(span_unquote(span_member(row, "key")), &record.key))
		bundle_write(&export->bundle, &record);
	return ferror(export->bundle.file) ? cannot_write(export, err) : 0;
}

/* An older bundle stays whole until the new one is. */
static FILE *open_output(struct export *export)
{
	struct stat info;

	if (strcmp(export->path, "-") == 0)
		return open_copy(STDOUT_FILENO, "w");
	if (lstat(export->path, &info) == 0 && !S_ISREG(info.st_mode))
		return fopen(export->path, "we");
	return path_format(&export->draft, "%s.%d.part", export->path, getpid())
		       ? fopen(export->draft.text, "wxe")
		       : nullptr;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct export export = { { .with_contents = true, .activity = "Exporting", .visit = visit },
				 .path = arguments->operand };
	const bool is_piped = strcmp(export.path, "-") == 0;

	if (is_piped && (arguments->json || isatty(STDOUT_FILENO)))
		return FAIL(
			err, JITD_INVALID,
			"a bundle cannot go to a terminal, or share standard output with --json");
	if (!(export.bundle.file = open_output(&export)))
		return cannot_write(&export, err);
	bundle_write_start(&export.bundle);

	int status = walk_entries(arguments, session, &export.walk, err);

	if (status == 0) {
		bundle_write_end(&export.bundle);
		if (fflush(export.bundle.file) != 0 ||
		    (*export.draft.text && (fsync(fileno(export.bundle.file)) < 0 ||
					    rename(export.draft.text, export.path) < 0)))
			status = cannot_write(&export, err);
	}
	if (status < 0 && *export.draft.text)
		unlink(export.draft.text);
	if (status == 0 && !is_piped)
		printf(arguments->json ? "{\"exported\":%lu}\n" : "Entries exported: %lu\n",
		       export.bundle.count);
	bundle_fini(&export.bundle);
	return status;
}

const struct command export_command = {
	"export",
	"FILE [FILTER]...",
	"Write entries to a bundle, for `jitctl import` or the setting cache.read_only",
	"FILE may be -, for standard output.\n\n" FILTER_HELP,
	NEEDS_OPERAND,
	false,
	run,
	FILTER_OPTIONS,
};
