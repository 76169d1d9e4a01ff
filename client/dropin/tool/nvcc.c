/*
 * Reads nvcc's arguments. Only the few flags below need to be understood: any other goes into the
 * key as it is, and the trace shows whatever it makes the tools read or write.
 */
#include <stdio.h>
#include <unistd.h>

#include "client/dropin/tool/tool.h"
#include "protocol/message.h"
#include "protocol/options/set.h"
#include "protocol/places.h"

enum role {
	MODE,
	OTHER_MODE,
	MAKES_DEPFILE,
	/* These take a value. */
	OUTPUT,
	DEPFILE,
	TARGET,
	FOLDERS,
	HEADER,
	LANGUAGE,
	OPAQUE,
};

static const struct flag {
	const char *spellings;
	enum role role;
	const char *extension; /* of the output, unless -o names it */
} flags[] = {
	{ " -c --compile -dc --device-c -dw --device-w ", MODE, "o" },
	{ " -cubin --cubin ", MODE, "cubin" },
	{ " -ptx --ptx ", MODE, "ptx" },
	{ " -fatbin --fatbin ", MODE, "fatbin" },
	{ " -E --preprocess -M --generate-dependencies -MM --generate-nonsystem-dependencies "
	  "-dlink "
	  "--device-link -lib --lib -link --link -run --run -cuda --cuda -v --verbose -dryrun "
	  "--dryrun "
	  "-h --help -V --version -time --time -keep --keep -save-temps --save-temps -odir "
	  "--output-directory -clean --clean-targets - ",
	  OTHER_MODE },
	{ " -MD --generate-dependencies-with-compile -MMD "
	  "--generate-nonsystem-dependencies-with-compile ",
	  MAKES_DEPFILE },
	{ " -o --output-file ", OUTPUT },
	{ " -MF --dependency-output ", DEPFILE },
	{ " -MT --dependency-target-name ", TARGET },
	{ " -I --include-path -isystem --system-include ", FOLDERS },
	{ " -include --pre-include ", HEADER },
	{ " -x --x ", LANGUAGE },
	{ " -Xcompiler --compiler-options -Xptxas --ptxas-options -Xlinker --linker-options "
	  "-Xnvlink "
	  "--nvlink-options -Xarchive --archive-options -Xfatbin --fatbin-options -Xcudafe -Xcicc "
	  "-ccbin --compiler-bindir -D --define-macro -U "
	  "--undefine-macro ",
	  OPAQUE },
};

struct reading {
	struct tool_call *call;
	const char *extension, *target;
	unsigned modes, sources;
	bool has_language, makes_depfile;
};

static const struct flag *find_flag(struct bytes name)
{
	char wanted[64];

	if (snprintf(wanted, sizeof(wanted), " %.*s ", BYTES_ARGS(name)) < (int)sizeof(wanted) &&
	    !bytes_find(name, " "))
		for (size_t i = 0; i < COUNT(flags); i++)
			if (strstr(flags[i].spellings, wanted))
				return &flags[i];
	return nullptr;
}

bool tool_takes_target(const char *word)
{
	const struct flag *flag = find_flag(bytes_of(word));

	return flag && flag->role == TARGET;
}

/* gcc searches these anyway, and at its own place in the order whatever -I says. */
static bool holds_default_headers(struct bytes folder)
{
	static const char *const defaults[] = { "/usr/include/", "/usr/local/include/" };

	for (size_t i = 0; i < COUNT(defaults); i++)
		if (strncmp(defaults[i], folder.data, folder.size) == 0)
			return true;
	return false;
}

/* An absolute folder may move, unless nvcc's shell or a depfile would spell it specially. */
static void add_place(struct tool_call *call, struct bytes folder, struct bytes rest)
{
	bool moves = bytes_start_with(folder, "/") && !holds_default_headers(folder);

	for (size_t i = 0; i < folder.size && moves; i++)
		moves = (unsigned char)folder.data[i] >= ' ' &&
			!strchr("\"#$%&'()*,:;<=>?[\\]^`{|}", folder.data[i]);
	call->fixed.failed |= moves && !folders_add(&call->folders, folder);
	text_add_word(&call->fixed, bytes_of(moves ? "\1place" : "\1fixed"));
	text_add_word(&call->fixed,
		      moves ? bytes_of(folder.data[folder.size - 1] == '/' ? "/" : "") : folder);
	text_add_word(&call->fixed, rest);
}

static void add_file(struct tool_call *call, const char *path)
{
	add_place(call, path_folder(path), bytes_of(path_base(path)));
}

static bool is_source(const struct reading *reading, const char *word)
{
	static const char *const extensions[] = { "cu", "c", "cc", "cpp", "cxx", "ptx", nullptr };
	const char *dot = strrchr(path_base(word), '.');

	return (reading->has_language || (dot && name_index(extensions, bytes_of(dot + 1)) >= 0)) &&
	       is_regular_file(word);
}

static void take_value(struct reading *reading, const struct flag *flag, const char *value)
{
	struct tool_call *call = reading->call;

	if (flag->role == OUTPUT)
		call->output = value;
	else if (flag->role == DEPFILE)
		call->depfile = value;
	else if (flag->role == TARGET && !reading->target)
		reading->target = value;
	else if (flag->role == FOLDERS)
		add_place(call, bytes_of(value), bytes_of(""));
	else if (flag->role == HEADER)
		add_file(call, value);
	else
		text_add_word(&call->fixed, bytes_of(value));
}

/* Where nvcc finds no GPU it takes a default, and nothing in the trace shows why. */
static bool asks_for_the_gpu(struct bytes word)
{
	static const char *const words[] = { "-arch=native", "--gpu-architecture=native", "native",
					     nullptr };

	return name_index(words, word) >= 0;
}

static int take_word(struct reading *reading, struct bytes word, struct bytes *rest)
{
	struct bytes name = { word.data, strcspn(word.data, "=") };
	const struct flag *flag = find_flag(name);
	const char *value = name.size < word.size ? word.data + name.size + 1 : nullptr;
	struct bytes next;

	if (!flag && bytes_start_with(word, "-I")) {
		name.size = 2;
		flag = find_flag(name);
		value = word.data + 2;
	}
	if (!flag && *word.data != '-' && is_source(reading, word.data)) {
		reading->call->source = word.data;
		reading->sources++;
		add_file(reading->call, word.data);
		return 0;
	}
	if ((flag && flag->role == OTHER_MODE) || asks_for_the_gpu(word))
		return -1;
	/* -MT only takes the place of the output's name, so that a replay has the same key. */
	if (!flag || flag->role != TARGET || reading->target || (!value && !rest->size))
		text_add_word(&reading->call->fixed, flag && flag->role >= OUTPUT ? name : word);
	if (flag && flag->role == MODE) {
		reading->modes += reading->extension != flag->extension;
		reading->extension = flag->extension;
	} else if (flag && flag->role == MAKES_DEPFILE) {
		reading->makes_depfile = true;
	} else if (flag && (value || bytes_split(rest, '\0', &next))) {
		take_value(reading, flag, value ? value : next.data);
	}
	return 0;
}

/* The arguments as nvcc sees them: between those of its variables, and with response files read. */
static int list_words(struct tool_call *call, struct error *err)
{
	const struct jitd_request request = { .options = environment("NVCC_PREPEND_FLAGS"),
					      .flags = (const char *const *)call->argv + 1 };

	if (request_flags(&request, &call->words, err) < 0)
		return -1;
	return environment("NVCC_APPEND_FLAGS")
		       ? split_words(bytes_of(environment("NVCC_APPEND_FLAGS")), &call->words, err)
		       : 0;
}

static const char *with_extension(const char *path, const char *extension, struct path *out)
{
	const char *dot = strrchr(path_base(path), '.');

	path_format(out, "%.*s.%s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path,
		    extension);
	return out->text;
}

static int read_call(struct tool_call *call, struct obstacle *obstacle)
{
	static struct path output, depfile, here;
	struct reading reading = { call };
	int result = 0;

	obstacle->reason = BYPASS_FLAG;
	if (list_words(call, &obstacle->error) < 0)
		return -1;
	for (struct bytes rest = text_bytes(&call->words), word; bytes_split(&rest, '\0', &word);) {
		const struct flag *flag =
			find_flag((struct bytes){ word.data, strcspn(word.data, "=") });

		reading.has_language |= flag && flag->role == LANGUAGE;
	}
	for (struct bytes rest = text_bytes(&call->words), word;
	     result == 0 && bytes_split(&rest, '\0', &word);)
		result = take_word(&reading, word, &rest);
	if (result < 0 || reading.modes != 1 || reading.sources != 1)
		return OBSTRUCT(obstacle, BYPASS_MODE,
				"it does not compile one source for a named target");
	if (!call->output)
		call->output = with_extension(path_base(call->source), reading.extension, &output);
	call->unlinks_output = strcmp(reading.extension, "o") == 0;
	call->names_depfile = reading.makes_depfile && call->depfile;
	call->names_target = reading.target;
	if (!reading.makes_depfile)
		call->depfile = nullptr;
	else if (!call->depfile)
		call->depfile = with_extension(call->output, "d", &depfile);
	/* Only a depfile has the output's name in it, unless -MT gives another. */
	if (call->depfile || reading.target)
		add_file(call, reading.target ? reading.target : call->output);
	/* nvcc makes a relative source's path absolute. */
	if (*call->source != '/' && getcwd(here.text, sizeof(here.text)))
		add_place(call, bytes_of(here.text), bytes_of(""));
	return 0;
}

const struct tool nvcc_tool = { "nvcc", "JITD_NVCC", 1, read_call, .find_reach = nvcc_find_reach };
