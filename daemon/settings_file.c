#include "daemon/settings_file.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>

#include "protocol/io.h"
#include "protocol/text.h"

struct reading {
	setting_taker *take;
	void *context;
	struct error *err;
};

static int on_assignment(void *context, const char *section, const char *name, const char *value)
{
	const struct reading *reading = context;
	struct error *err = reading->err;
	struct bytes rest = bytes_of(value);
	char full_name[256];

	/* inih knows only ';' as a comment after a value. */
	for (size_t i = 0; i < rest.size; i++)
		if (value[i] == '#' && (!i || value[i - 1] == ' ' || value[i - 1] == '\t'))
			rest.size = i;
	snprintf(full_name, sizeof(full_name), "%s%s%s", section, *section ? "." : "", name);
	return err->status == JITD_OK &&
	       reading->take(reading->context, bytes_of(full_name), rest, err) == 0;
}

/* Drops comment lines, which may be longer than inih's buffer, and indents, which continue a line.
 */
static void simplify(struct bytes file, struct text *out)
{
	for (struct bytes line; bytes_split(&file, '\n', &line); text_add(out, "\n")) {
		line = bytes_trim(line);
		if (!bytes_start_with(line, "#") && !bytes_start_with(line, ";"))
			text_add_bytes(out, line);
	}
}

int settings_read_file(const char *path, setting_taker *take, void *context, struct error *err)
{
	struct blob *file = io_read_file(path, 1 << 20);
	struct text text = {};

	if (!file)
		return FAIL(err, JITD_INVALID, "cannot read %s: %s", path, strerror(errno));
	/* A line may end in a lone CR. */
	for (size_t i = 0; i < file->size; i++)
		if (file->data[i] == '\r' && file->data[i + 1] != '\n')
			file->data[i] = '\n';
	simplify(bytes_without_bom(blob_bytes(file)), &text);
	blob_unref(file);
	err->status = JITD_OK;
	if (strlen(text_string(&text)) < text.size) {
		text_fini(&text);
		return FAIL(err, JITD_INVALID, "%s holds NUL bytes: save it as UTF-8", path);
	}

	int line = text.failed ? -1
			       : ini_parse_string(text_string(&text), on_assignment,
						  &(struct reading){ take, context, err });

	if (line && err->status == JITD_OK)
		error_set(err, JITD_INVALID, "expected NAME = VALUE or [SECTION]");
	if (line) {
		text_truncate(&text, 0);
		text_format(&text, "%s, line %d", path, line);
		error_prefix(err, text_string(&text));
	}
	text_fini(&text);
	return line ? -1 : 0;
}
