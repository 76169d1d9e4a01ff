/* jitctl build-tvm */
#include <errno.h>
#include <sysexits.h>
#include <unistd.h>

#include "client/jitctl/cmake/cmake.h"

static void print_variables(struct bytes variables, bool json)
{
	struct text out = {};

	for (struct bytes word; bytes_split(&variables, '\0', &word);) {
		const bool is_plain = !word.data[strspn(
			word.data,
			"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=/.:,+")];

		if (json) {
			text_add_comma(&out);
			text_add_json(&out, word);
		} else {
			text_add(&out, is_plain ? "" : "'");
			text_add_replacing(&out, word, "'", "'\\''");
			text_add(&out, is_plain ? "\n" : "'\n");
		}
	}
	printf(json ? "{\"cmake\":[%s]}\n" : "%s", text_string(&out));
	text_fini(&out);
}

/* As CMake spells a prefix: with no "." or "..", and no slash at its end. */
static bool settle_path(const char *path, struct path *out)
{
	struct path whole;
	char *end = out->text;

	if (!path_absolute(path, &whole))
		return false;
	for (struct bytes rest = bytes_of(whole.text), part; bytes_split(&rest, '/', &part);) {
		if (bytes_are(part, "..") && end > out->text)
			end = memrchr(out->text, '/', (size_t)(end - out->text));
		else if (part.size && !bytes_are(part, ".") && !bytes_are(part, ".."))
			end = mempcpy(mempcpy(end, "/", 1), part.data, part.size);
	}
	*end = 0;
	return end > out->text;
}

static int find_folders(const struct arguments *arguments, struct cmake_build *build,
			struct error *err)
{
	struct path list;
	struct path real;

	if (!arguments->operand || !arguments->output)
		return FAIL(err, JITD_INVALID, "usage: jitctl build-tvm %s",
			    build_tvm_command.synopsis);
	if (!realpath(arguments->operand, build->source.text) ||
	    !path_format(&list, "%s/CMakeLists.txt", build->source.text) ||
	    access(list.text, R_OK) < 0) {
		exit_status_override = EX_NOINPUT;
		return FAIL(err, JITD_INVALID, "cannot read %s/CMakeLists.txt: %s",
			    arguments->operand, strerror(errno));
	}
	if (!settle_path(arguments->output, &build->out) ||
	    (realpath(build->out.text, real.text) && strcmp(real.text, build->source.text) == 0))
		return FAIL(err, JITD_INVALID,
			    "-o needs a folder other than the source's and the root");
	return 0;
}

static void report(const struct arguments *arguments, const struct cmake_build *build, size_t count)
{
	const char *cache =
		cache_names[build->has_run ? JITD_CACHE_MISS : jitd_result_cache(build->result)];
	struct text unread = {};

	for (struct bytes rest = build->unread, name; bytes_split(&rest, '\n', &name);) {
		text_add_comma(&unread);
		text_add_json(&unread, name);
	}
	if (unread.size) {
		fputs("jitctl: this tree does not read ", stderr);
		print_text(stderr, unread.data);
		fputc('\n', stderr);
	}
	if (build->unshared.status) {
		fputs("jitctl: the build was not cached: ", stderr);
		print_text(stderr, build->unshared.message);
		fputc('\n', stderr);
	}
	if (arguments->json) {
		printf("{\"cache\":\"%s\",\"files\":%zu,\"unread\":[%s]}\n", cache, count,
		       text_string(&unread));
	} else {
		print_cell(arguments->output, 0);
		printf(": %zu file%s, %s (%s)\n", count, count == 1 ? "" : "s",
		       size_in_words((long long)build->tree.size).text, cache);
	}
	text_fini(&unread);
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct cmake_build build = { .target = argument(arguments, "target") };
	int status = settings_write_cmake(arguments, &build.variables, err);
	size_t count = 0;

	if (status == 0 && argument(arguments, "print-cmake"))
		print_variables(text_bytes(&build.variables), arguments->json);
	else if (status == 0 && (status = find_folders(arguments, &build, err)) == 0 &&
		 (status = cmake_build(&build, session, err)) == 0 &&
		 (status = tree_install(build.tree, build.out.text, &count, err)) == 0)
		report(arguments, &build, count);
	cmake_build_fini(&build);
	return status > 0 ? FAIL(err, JITD_FAILED, "the build failed, and %s is as it was",
				 arguments->output)
			  : status;
}

const struct command build_tvm_command = {
	"build-tvm",
	"DIR [--options SET] -o OUT [OPTION]...",
	"Build and install a CMake source tree once for each set of TVM's settings",
	"  --options SET      the settings: 'use_cuda=on, use_llvm=off', JSON, or flags\n"
	"  --use-cuda on      each setting is also a flag; `jitctl options tvm` lists them\n"
	"  -D NAME=VALUE      a setting, or any other CMake variable\n"
	"  -o, --output OUT   the folder to install into\n"
	"  --build-type T     CMAKE_BUILD_TYPE (default: Release)\n"
	"  --target T         the CMake target to build before installing (default: all)\n"
	"  --print-cmake      print the -D arguments, and build nothing\n",
	OPTIONAL_OPERAND,
	false,
	run,
	" options output build-type target print-cmake ",
	true,
};
