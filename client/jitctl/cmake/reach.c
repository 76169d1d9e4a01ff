/* Works out whether the paths of a CMake build's source and of OUT reached what it installed. */
#include <strings.h>

#include "client/jitctl/cmake/cmake.h"
#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/words.h"

struct uses {
	bool parts; /* of some text, which may be a path */
	bool out;
};

static bool takes_text_apart(struct bytes command)
{
	static const char *const names[] = {
		"get_filename_component", "cmake_path",     "string",      "list",
		"separate_arguments",     "cmake_language", "exec_program"
	};

	for (size_t i = 0; i < COUNT(names); i++)
		if (command.size == strlen(names[i]) &&
		    strncasecmp(command.data, names[i], command.size) == 0)
			return true;
	return false;
}

/*
 * A part of a path, such as a folder's name for that of the project, shows in no search. Variables
 * are not followed, so any text may be a path.
 */
static void read_script(struct bytes rest, struct uses *uses)
{
	static const char *const keywords[] = { "COMMAND",   "MATCHES", "RELATIVE",
						"$<PATH:",   "$<LIST:", "$<STRING:",
						"$<FILTER:", "_CASE:",  "_IDENTIFIER:" };

	for (size_t i = 0; i < COUNT(keywords); i++)
		uses->parts |= bytes_find(rest, keywords[i]) != nullptr;
	uses->out |= bytes_find(rest, "INSTALL_PREFIX") || bytes_find(rest, "INSTALL_FULL_");
	for (struct bytes word; word_next(&rest, &word);)
		uses->parts |= takes_text_apart(word) && bytes_start_with(bytes_trim(rest), "(");
}

static struct uses read_scripts(const struct evidence *evidence)
{
	struct uses uses = {};

	for (struct bytes rest = text_bytes(&evidence->files), path;
	     bytes_split(&rest, '\0', &path);) {
		const char *name = path_base(path.data);

		if (folders_base_of(evidence->folders, path) == BASE_NONE ||
		    (strcmp(name, "CMakeLists.txt") != 0 && !strstr(name, ".cmake")))
			continue;

		struct blob *script = io_read_file(path.data, SIZE_MAX);

		if (script)
			read_script(blob_bytes(script), &uses);
		else
			uses = (struct uses){ true, true };
		blob_unref(script);
	}
	return uses;
}

void cmake_add_reach(const struct cmake_build *build, struct evidence *evidence)
{
	const struct bytes tree = text_bytes(&build->own_tree);
	const struct uses uses = read_scripts(evidence);

	/* Debugging information and LTO's code may hold paths in a compressed form. */
	if (uses.parts || evidence->pinned || bases_in(evidence->folders, tree) ||
	    bases_in(evidence->folders, text_bytes(&build->variables)) ||
	    bytes_find(tree, ".debug_info") || bytes_find(tree, ".gnu.lto_") ||
	    bytes_find(tree, ".nv_fatbin"))
		evidence_add(evidence, "#0");
	if ((uses.parts && uses.out) || bytes_find(tree, build->out.text))
		evidence_add(evidence, "=" PREFIX_VARIABLE);
}
