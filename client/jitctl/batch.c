/* jitctl batch */
#include "client/jitctl/batch.h"

#include <errno.h>
#include <malloc.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/lib/record.h"
#include "protocol/io.h"

constexpr int MOST_OPEN = 512;
constexpr int MOST_BYTES = 64 << 20;
constexpr int SENT_AT_ONCE = 16;
constexpr int MOST_TOOLS = 64;

struct batch {
	const char *path, *arch;
	struct session *session;
	bool requires_hit, is_hopeless;
	uint64_t requests, hits, misses, failures, expected;
	size_t held; /* bytes of the open requests' sources */
	int status;
	struct {
		pid_t pid;
		uint64_t number;
	} tools[MOST_TOOLS];
	size_t tool_count;
};

struct item {
	struct batch *batch;
	uint64_t number;
	bool has_added_nvrtc;
	struct batch_line line;
};

static void complain(struct batch *batch, uint64_t number, int status, const char *name,
		     const char *message)
{
	progress_end();
	print_text(stderr, batch->path);
	fprintf(stderr, ":%lu: ", number);
	print_text(stderr, name ? name : "");
	fputs(name && *name ? ": " : "", stderr);
	print_text(stderr, message);
	fputs(*message && message[strlen(message) - 1] == '\n' ? "" : "\n", stderr);
	batch->status = status > batch->status ? status : batch->status;
}

static void count(struct batch *batch, uint64_t number, const char *name, enum jitd_status status,
		  bool is_hit, const char *message)
{
	if (status != JITD_OK) {
		batch->failures++;
		complain(batch, number, status_info(status)->exit_code, name, message);
	} else if (is_hit) {
		batch->hits++;
	} else {
		batch->misses++;
		if (batch->requires_hit)
			complain(batch, number, 1, name, "was not in the cache");
	}
	progress("Compiling", batch->hits + batch->misses + batch->failures, batch->expected);
}

static void free_item(struct item *item)
{
	item->batch->held -= item->line.request.source_size;
	batch_line_fini(&item->line);
	free(item);
}

static jitd_callback take_result, take_addition;

static void submit(struct item *item, const char *method, jitd_callback *callback)
{
	const struct batch_line *line = &item->line;
	const bool compiles = callback == take_result;
	struct text members = {};

	if (line->libraries.size)
		text_format(&members, "\"libraries\":%.*s%s", BYTES_ARGS(line->libraries),
			    compiles ? ",\"background\":true" : "");

	const struct call_spec spec = { method, compiles ? &line->request : nullptr,
					.no_output = true,
					.members =
						members.size ? members.data : "\"background\":true",
					.working_folder = line->folder };

	if (members.failed || !session_submit(item->batch->session, &spec, callback, item))
		take_result(nullptr, item);
	text_fini(&members);
}

static void take_addition(struct jitd_result *result, void *item)
{
	if (jitd_result_status(result) != JITD_OK) {
		take_result(result, item);
		return;
	}
	jitd_result_free(result);
	submit(item, "nvrtc", take_result);
}

static void take_result(struct jitd_result *result, void *context)
{
	struct item *item = context;
	struct batch *batch = item->batch;
	const enum jitd_status status = jitd_result_status(result);
	const char *message = status == JITD_OK ? "" : jitd_result_message(result);

	if (bytes_start_with(bytes_of(message), OTHER_COMPILER) && !item->has_added_nvrtc) {
		item->has_added_nvrtc = true;
		submit(item, "add_nvrtc", take_addition);
	} else {
		if (!batch->is_hopeless)
			count(batch, item->number, item->line.request.name, status,
			      jitd_result_cache(result) == JITD_CACHE_HIT, message);
		batch->is_hopeless |= status == JITD_UNAVAILABLE && batch->session->wire.fd < 0;
		free_item(item);
	}
	jitd_result_free(result);
}

static void await_tools(struct batch *batch, size_t most)
{
	while (batch->tool_count > most) {
		int status = -1;

		/* Files that the daemon asks about must not wait for a tool. */
		session_finish(batch->session, 0);
		waitpid(batch->tools[0].pid, &status, 0);
		status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
		count(batch, batch->tools[0].number, nullptr,
		      status == TOOL_COMPILED || status == TOOL_WAS_SERVED ? JITD_OK : JITD_FAILED,
		      status == TOOL_WAS_SERVED, "the tool failed");
		memmove(batch->tools, batch->tools + 1,
			--batch->tool_count * sizeof(*batch->tools));
	}
}

static void start_tool(struct batch *batch, const struct item *item)
{
	await_tools(batch, MOST_TOOLS - 1);

	const pid_t pid = batch_tool_start(&item->line, batch->session->socket);

	if (pid < 0) {
		count(batch, item->number, nullptr, JITD_LIMIT, false, strerror(errno));
		return;
	}
	batch->tools[batch->tool_count].pid = pid;
	batch->tools[batch->tool_count++].number = item->number;
}

static void start(struct batch *batch, uint64_t number, struct bytes json, const char *arch)
{
	struct item *item = malloc(sizeof(*item));
	struct error err;

	batch->requests++;
	if (!item) {
		count(batch, number, nullptr, JITD_NO_MEMORY, false, "out of memory");
		return;
	}
	*item = (struct item){ batch, number };

	const bool is_good = batch_line_read(&item->line, json, arch, &err) == 0;

	batch->held += item->line.request.source_size;
	if (is_good && !item->line.tool) {
		submit(item, item->line.libraries.size ? "nvrtc" : "compile", take_result);
	} else {
		if (is_good)
			start_tool(batch, item);
		else
			count(batch, number, nullptr, err.status, false, err.message);
		free_item(item);
	}
	if (batch->requests % SENT_AT_ONCE == 0) {
		session_advance(batch->session, true);
		session_run_callbacks(batch->session);
	}
	while (batch->session->count >= MOST_OPEN || batch->held > MOST_BYTES)
		session_wait(batch->session, 0);
}

static void start_for_each_target(struct batch *batch, uint64_t number, struct bytes json)
{
	struct bytes rest = bytes_of(batch->arch ? batch->arch : "");
	char arch[32];

	if (!batch->arch)
		start(batch, number, json, nullptr);
	for (struct bytes each; bytes_split(&rest, ',', &each);) {
		snprintf(arch, sizeof(arch), "%.*s", BYTES_ARGS(each));
		start(batch, number, json, arch);
	}
}

static int read_lines(struct batch *batch, FILE *file, struct error *err)
{
	struct stat info = {};
	char *line = nullptr;
	size_t room = 0;
	ssize_t size;

	fstat(fileno(file), &info);
	for (uint64_t number = 1, offset = 0;
	     !batch->is_hopeless && (size = getline(&line, &room, file)) > 0; number++) {
		const struct bytes json =
			bytes_trim(bytes_without_bom((struct bytes){ line, (size_t)size }));

		offset += (uint64_t)size;
		if (memchr(line, 0, (size_t)size)) {
			free(line);
			return FAIL(err, JITD_INVALID,
				    "%s:%lu: it holds a NUL byte: a batch file is UTF-8 text",
				    batch->path, number);
		}
		if (json.size && *json.data != '#')
			start_for_each_target(batch, number, json);
		batch->expected =
			(uint64_t)((double)batch->requests * (double)info.st_size / (double)offset);
	}
	free(line);
	return ferror(file)
		       ? FAIL(err, JITD_INVALID, "cannot read %s: %s", batch->path, strerror(errno))
		       : 0;
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct batch batch = { arguments->operand, argument(arguments, "arch"), session,
			       argument(arguments, "require-hit") };

	for (struct bytes rest = bytes_of(batch.arch ? batch.arch : ""), each;
	     bytes_split(&rest, ',', &each);)
		if (!bytes_start_with(each, "sm_"))
			return FAIL(err, JITD_INVALID,
				    "--arch takes targets such as sm_90, not '%.*s'",
				    BYTES_ARGS(each));

	/* Sources come and go, and memory that was given back would have to be faulted in again. */
	mallopt(M_TOP_PAD, 16 << 20);
	/* A replay that was recorded into its own file would never end. */
	unsetenv(RECORD_VARIABLE);
	free(session->record);
	session->record = nullptr;

	FILE *file = open_input(batch.path, err);

	if (!file)
		return -1;

	const int result = read_lines(&batch, file, err);

	fclose(file);
	while (session->count)
		session_wait(session, 0);
	await_tools(&batch, 0);
	progress_end();
	if (result == 0)
		printf(arguments->json ? "{\"hits\":%lu,\"misses\":%lu,\"failures\":%lu}\n"
				       : "Hits: %lu, misses: %lu, failed: %lu\n",
		       batch.hits, batch.misses, batch.failures);
	return result < 0 ? -1 : batch.status;
}

const struct command batch_command = {
	"batch",
	"FILE [--arch A,B,...] [--require-hit]",
	"Compile many requests into the cache, behind those of waiting callers",
	"FILE, or - for standard input, has one request on each line, as `jitctl run --record` "
	"writes them:\n"
	"  {\"file\": \"saxpy.cu\", \"options\": \"arch=sm_90, maxrregcount=64\"}\n\n"
	"  --arch A,B,...     compile each request for these targets instead of its own\n"
	"  --require-hit      exit with 1 if anything was not in the cache\n",
	NEEDS_OPERAND,
	false,
	run,
	" arch require-hit ",
};
