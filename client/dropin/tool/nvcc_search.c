/* What depends on the folders that nvcc's preprocessors searched, beyond the files in them. */
#include <stdlib.h>

#include "client/dropin/tool/tool.h"

static bool is_given_to_a_program(const struct traced *traced, const char *folder)
{
	for (const struct trace_event *event = nullptr; (event = traced_next(traced, event));) {
		const char *text = event->kind == TRACE_ARGUMENT ? event->text : nullptr;

		if (event->kind == TRACE_VARIABLE_READ &&
		    !names_ignore_variable(bytes_of(event->text)))
			text = getenv(event->text);
		for (; text && (text = strstr(text, folder)); text++)
			if (!text[strlen(folder)] || text[strlen(folder)] == ':')
				return true;
	}
	return false;
}

/* A preprocessor looks at each of its folders. A shell looks at the working folder too. */
static bool may_be_searched(const struct traced *traced, const struct trace_event *event)
{
	const char *folder = event->text;

	return event->kind == TRACE_LOOK && S_ISDIR(event->found.st_mode) &&
	       ((strcmp(folder, ".") != 0 && !evidence_is_working_folder(traced->trace, folder)) ||
		is_given_to_a_program(traced, folder));
}

/* What is found by way of a folder above a base, as with CPATH, would not move with the base. */
static pins bases_below(const struct folders *folders, const char *folder)
{
	const size_t size = strlen(folder) - (folder[strlen(folder) - 1] == '/');
	pins found = 0;

	for (unsigned i = 0; i < folders->count; i++) {
		const struct bytes base = folders_prefix(folders, i);

		if (folders->all[i].base == i && base.size > size + 1 && base.data[size] == '/' &&
		    memcmp(base.data, folder, size) == 0)
			found |= pin_of(i);
	}
	return found;
}

/* gcc's driver spells its folders of libraries so, and many of those are the same. */
static bool is_for_libraries(const struct folders *folders, const char *folder)
{
	return *folder == '/' && strcmp(strrchr(folder, '/'), "/.") == 0 &&
	       folders_base_of(folders, bytes_of(folder)) == BASE_NONE;
}

pins nvcc_take_searches(const struct tool_call *call, struct evidence *evidence)
{
	json_t *by_inode = json_object();
	pins found = 0;

	for (const struct trace_event *event = nullptr;
	     (event = traced_next(&call->traced, event));) {
		if (!may_be_searched(&call->traced, event) ||
		    is_for_libraries(&call->folders, event->text))
			continue;

		const uint64_t inode[] = { event->found.st_dev, event->found.st_ino };
		const char *twin = json_string_value(
			json_object_getn(by_inode, (const char *)inode, sizeof(inode)));

		found |= bases_below(&call->folders, event->text);
		/* Of two names for one folder gcc searches only one, so they must stay the same. */
		if (twin) {
			evidence_add_true_path(evidence, twin);
			evidence_add_true_path(evidence, event->text);
		} else if (json_object_setn_new_nocheck(by_inode, (const char *)inode,
							sizeof(inode),
							json_string_nocheck(event->text)) < 0) {
			evidence->claim->is_unsound = true;
		}
	}
	json_decref(by_inode);
	return found;
}
