/* Turns the arguments that compile, key and load share into a request. */
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "client/jitctl/command.h"
#include "protocol/fatbin.h"
#include "protocol/io.h"
#include "protocol/places.h"

/* No daemon can be set to take more. */
#define MAX_SOURCE_SIZE ((size_t)2 << 30)

const char kernel_options_help[] =
	"FILE holds CUDA C++ or PTX; - is standard input.\n\n"
	"  --arch ARCH        the target, such as sm_90 (default: the local GPU, or the PTX's "
	"own)\n"
	"  --emit KIND        cubin, ptx, ltoir, optixir or fatbin (default: as OUT ends, or "
	"cubin)\n"
	"  -x, --language L   cuda or ptx (default: as FILE ends, or by what it holds)\n"
	"  --arch A,B,...     the targets of a fatbin\n"
	"  --fallback-ptx     add PTX to a fatbin, for newer GPUs\n"
	"  --c-array NAME     write OUT as C source that defines NAME[] and NAME_size\n"
	"  -I DIR, -D NAME[=VALUE], -U NAME\n"
	"  --name-expression E  instantiate a template, and report its symbol\n"
	"  --depfile FILE     write the headers that OUT depends on, for make or ninja\n"
	"  -o, --output OUT   where to write the result; - is standard output\n"
	"  --options SET      an option set: 'maxrregcount=64, fmad=no', JSON, or flags\n"
	"  --load WHEN        auto (if the GPU can run it and is free; the default), always or "
	"never\n"
	"  -- FLAGS...        the compiler's own flags; `jitctl options` lists them\n";

static bool same_file(const char *a, const char *b)
{
	struct stat first;
	struct stat second;

	return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static int read_source(const char *path, struct blob **source, struct error *err)
{
	*source = strcmp(path, "-") == 0 ? io_read_all(STDIN_FILENO, MAX_SOURCE_SIZE)
					 : io_read_file(path, MAX_SOURCE_SIZE);
	if (*source)
		return 0;
	if (errno == EFBIG)
		return FAIL(err, JITD_LIMIT, "%s is larger than limits.request can be (2 GiB)",
			    path);
	exit_status_override = EX_NOINPUT;
	return FAIL(err, JITD_INVALID, "cannot read %s: %s", path, strerror(errno));
}

static int choose(const char *given, const char *const *names, const char *subject, int fallback,
		  struct error *err)
{
	return given ? name_parse(names, bytes_of(given), subject, err) : fallback;
}

static bool ends_in(const char *path, const char *extension)
{
	const char *dot = path ? strrchr(path_base(path), '.') : nullptr;

	return dot && strcasecmp(dot + 1, extension) == 0;
}

static int emit_of(const char *output)
{
	for (int emit = 0; emit_names[emit]; emit++)
		if (ends_in(output, emit_names[emit]))
			return emit;
	return JITD_EMIT_CUBIN;
}

static bool is_binary(struct bytes source)
{
	return is_fatbin(source) || bytes_start_with(source, "\177ELF") ||
	       bytes_start_with(source, "!<arch>\n") ||
	       bytes_start_with(source, "\xED\x43\x4E\x7F");
}

static bool is_c_name(const char *name)
{
	return *name && !(*name >= '0' && *name <= '9') &&
	       !name[strspn(name,
			    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

/* A PTX module starts with its version. */
enum jitd_language language_of(const char *name, struct bytes source)
{
	if (ends_in(name, "ptx"))
		return JITD_PTX;
	if (is_binary(source))
		return JITD_BINARY;
	return !ends_in(name, "cu") && ptx_header_value(source, ".version").size ? JITD_PTX
										 : JITD_CUDA;
}

int kernel_request(const struct arguments *arguments, struct jitd_request *request,
		   struct blob **source, struct error *err)
{
	int emit = choose(arguments->emit, emit_names, "--emit", emit_of(arguments->output), err);
	int language = choose(arguments->language, language_names, "--language", 0, err);
	int load = choose(arguments->load, load_names, "--load", JITD_LOAD_AUTO, err);

	*source = nullptr;
	if (emit < 0 || load < 0 || language < 0)
		return -1;
	if (arguments->c_array && (!arguments->output || !is_c_name(arguments->c_array)))
		return FAIL(err, JITD_INVALID, "--c-array needs -o, and a name that C takes");
	if (arguments->depfile && !arguments->output)
		return FAIL(err, JITD_INVALID, "--depfile needs -o, the target of its rule");
	if (same_file(arguments->operand, arguments->output) ||
	    same_file(arguments->operand, arguments->depfile))
		return FAIL(err, JITD_INVALID, "the output would overwrite the input, %s",
			    arguments->operand);
	if (arguments->operand && read_source(arguments->operand, source, err) < 0)
		return -1;
	*request = (struct jitd_request){
		.size = sizeof(*request),
		.source = *source ? (*source)->data : "",
		.source_size = *source ? (*source)->size : 0,
		.name = arguments->operand,
		.language = arguments->language || !*source
				    ? (enum jitd_language)language
				    : language_of(arguments->operand, blob_bytes(*source)),
		.name_expressions = arguments->expressions,
		.emit = (enum jitd_emit)emit,
		.load = (enum jitd_load)load,
		.options = arguments->options,
		.flags = arguments->flags,
	};
	return 0;
}
