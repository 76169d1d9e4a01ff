#include "client/dropin/tool/tool.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/dropin/preload/preload.h"
#include "client/dropin/which.h"
#include "protocol/io.h"
#include "protocol/places.h"

/* A holder that is stopped, as by Ctrl-Z, keeps others waiting this long. */
constexpr int LEASE_MS = 5 * RENEW_MS;

#define LARGEST_FILE ((size_t)2 << 30)

struct tool_replay tool_replay;

bool is_regular_file(const char *path)
{
	return fact_look(path).kind == FACT_FILE;
}

static bool find_real(const struct tool *tool, const char *given, char out[PATH_MAX])
{
	struct path places;

	given = given ? given : environment(tool->variable);
	path_format(&places, "%s/bin:/usr/local/cuda/bin",
		    environment("CUDA_HOME") ? environment("CUDA_HOME") : "/usr/local/cuda");
	return given ? which(given, getenv("PATH"), is_real_program, out)
		     : which(tool->name, getenv("PATH"), is_real_program, out) ||
			       which(tool->name, places.text, is_real_program, out);
}

/* `obstacle` may be null. */
static int run_untouched(struct tool_call *call, const struct obstacle *obstacle)
{
	if (obstacle && obstacle->reason != BYPASS_NONE)
		dropin_count(call->session, obstacle);
	execv(call->argv[0], call->argv);
	fprintf(stderr, "jitd-%s: cannot run %s: %s\n", call->tool->name, call->argv[0],
		strerror(errno));
	return 126;
}

static bool replay(const struct tool_call *call, const struct jitd_result *result)
{
	static const char *const names[] = { "depfile", "stdout", "stderr" };
	const struct bytes output = result_named_output(result, "output");
	struct text texts[COUNT(names)] = {};
	bool ok = output.data != nullptr;

	for (size_t i = 0; i < COUNT(names); i++) {
		const struct bytes stored = result_named_output(result, names[i]);

		if (stored.size)
			names_exchange(&call->folders, stored, false, i == 0, &texts[i]);
		ok &= !texts[i].failed;
	}
	/* The host's assembler keeps only an empty one. */
	if (ok && call->unlinks_output && fact_look(call->output).stamp.size)
		unlink(call->output);
	ok = ok && (!call->depfile || io_write_file(call->depfile, text_bytes(&texts[0]))) &&
	     io_write_file(call->output, output);
	for (size_t i = 0; i < COUNT(names); i++) {
		if (ok && i)
			io_write_all((int)i, text_bytes(&texts[i]));
		text_fini(&texts[i]);
	}
	return ok;
}

static void publish_text(const struct tool_call *call, struct jitd_claim *claim, const char *name,
			 struct bytes text)
{
	struct text marked = {};

	names_exchange(&call->folders, text, true, strcmp(name, "depfile") == 0, &marked);
	claim->is_unsound |= marked.failed || memchr(text.data, BASE_MARK, text.size);
	jitd_claim_output(claim, name, text_string(&marked), marked.size);
	text_fini(&marked);
}

static void publish_reach(const struct tool_call *call, struct evidence *evidence,
			  struct bytes output)
{
	struct reach reach = { evidence->pinned | bases_in(&call->folders, output) |
			       bases_in(&call->folders, text_bytes(&call->fixed)) };
	char name[16];

	if (call->tool->find_reach)
		call->tool->find_reach(call, evidence, &reach);
	for (unsigned i = 0; i < call->folders.count; i++) {
		snprintf(name, sizeof(name), "#%u", i);
		if (reach.pinned & pin_of(i) && call->folders.all[i].base == i)
			evidence_add(evidence, name);
	}
	if (reach.working_folder)
		evidence_add(evidence, "#.");
	if (reach.output)
		evidence_add(evidence, "&");
}

static bool has_written(const struct traced *traced, const char *path)
{
	for (const struct trace_event *event = nullptr; (event = traced_next(traced, event));)
		if (event->kind == TRACE_WRITE && strcmp(event->text, path) == 0)
			return true;
	return false;
}

static struct blob *read_back(const struct tool_call *call, const char *path)
{
	return path && has_written(&call->traced, path)
		       ? fact_read(path, LARGEST_FILE, &(struct fact){})
		       : nullptr;
}

static int publish(struct tool_call *call, struct jitd_claim *claim, struct obstacle *obstacle)
{
	struct evidence evidence = { &call->folders,
				     { call->output, call->depfile },
				     call->source };
	struct blob *output = read_back(call, call->output);
	struct blob *depfile = read_back(call, call->depfile);
	const struct fact source = fact_of(call->source, true);
	int result = evidence_gather(&evidence, &call->traced, claim, obstacle);

	if (result == 0 && !digest_equal(&source.digest, &call->source_digest)) {
		result =
			OBSTRUCT(obstacle, BYPASS_CHANGED, "the source changed while the tool ran");
	} else if (result == 0 && (!output || (call->depfile && !depfile))) {
		result = OBSTRUCT(obstacle, BYPASS_MODE, "the tool wrote no output");
	} else if (result == 0) {
		publish_reach(call, &evidence, blob_bytes(output));
		jitd_claim_output(claim, "output", output->data, output->size);
		publish_text(call, claim, "depfile", depfile ? blob_bytes(depfile) : bytes_of(""));
		publish_text(call, claim, "stdout", text_bytes(&call->traced.out));
		publish_text(call, claim, "stderr", text_bytes(&call->traced.err));
		if (claim->is_unsound || call->traced.out.failed || call->traced.err.failed)
			result = OBSTRUCT(obstacle, BYPASS_FLAG,
					  "a path that the tool used is not UTF-8, or its messages "
					  "cannot be stored");
	}
	blob_unref(output);
	blob_unref(depfile);
	evidence_fini(&evidence);
	return result;
}

static void echo(struct traced *, int fd, struct bytes printed)
{
	io_write_all(fd, printed);
}

static int run_for_claim(struct jitd_claim *claim, void *context)
{
	struct tool_call *call = context;
	struct traced *traced = &call->traced;
	int result = -1;

	if (call->has_run)
		return -1;
	if (traced_init(traced, &call->unshared) == 0) {
		traced->watch = echo;
		traced->trace->keeps_intermediates = call->tool->find_reach != nullptr;
		traced->trace->notes_arguments = true;
		call->has_run = traced_run(traced, call->argv, claim, &call->unshared) == 0;
	}
	if (call->has_run && !traced->status && !traced->signal)
		result = publish(call, claim, &call->unshared);
	traced_fini(traced);
	return result;
}

/* With the outputs in place, a daemon that has gone is not worth waiting for. */
static bool has_no_use(void *context)
{
	const struct tool_call *call = context;

	return call->has_run && call->session->wire.fd < 0;
}

static struct digest make_key(struct tool_call *call)
{
	struct hasher hasher;

	folders_settle(&call->folders, NO_TOOLKIT);
	hasher_init(&hasher);
	hasher_add(&hasher, "format", bytes_of("1"));
	hasher_add(&hasher, "program", bytes_of(call->argv[0]));
	hasher_add(&hasher, "words", text_bytes(&call->fixed));
	hasher_add(&hasher, "source", digest_bytes(&call->source_digest));
	folders_hash_layout(&call->folders, &hasher);
	evidence_hash_environment(&hasher);
	return hasher_finish(&hasher);
}

static int end_as_tool_did(const struct traced *traced)
{
	const int number = traced->signal                ? traced->signal
			   : WIFSIGNALED(traced->status) ? WTERMSIG(traced->status)
							 : 0;

	if (number) {
		signal(number, SIG_DFL);
		raise(number);
	}
	return number ? 128 + number : WEXITSTATUS(traced->status);
}

static int serve(struct tool_call *call)
{
	const struct client_job job = { .tool = call->tool->name,
					.key = make_key(call),
					.lease_ms = LEASE_MS,
					.no_echo = true,
					.run = run_for_claim,
					.context = call,
					.look = names_look,
					.look_context = &call->folders,
					.has_many_files = call->tool == &nvcc_tool };
	struct obstacle obstacle;
	struct text about = {};

	tool_describe(call, &about);
	text_add_bool_member(&about, "background", tool_replay.is_background);

	struct jitd_result *result =
		dropin_call(call->session,
			    &(struct call_spec){ "claim", .job = &job,
						 .members = about.failed ? nullptr : about.data },
			    has_no_use, call, &obstacle);
	const bool replayed =
		!call->has_run && jitd_result_status(result) == JITD_OK && replay(call, result);

	jitd_result_free(result);
	text_fini(&about);
	tool_replay.was_served = replayed;
	if (replayed)
		return 0;
	if (result)
		obstacle = call->unshared;
	if (call->has_run) {
		if (obstacle.reason != BYPASS_NONE && obstacle.error.status != JITD_CANCELLED)
			dropin_count(call->session, &obstacle);
		return end_as_tool_did(&call->traced);
	}
	if (obstacle.reason == BYPASS_NONE || !dropin_is_strict())
		return run_untouched(call, &obstacle);
	fprintf(stderr, "jitd-%s: %s (JITD_STRICT is set)\n", call->tool->name,
		obstacle.error.message);
	return call->tool->failure;
}

static bool is_special(const char *path)
{
	struct stat info;

	return (stat(path, &info) == 0 && !S_ISREG(info.st_mode)) ||
	       bytes_start_with(bytes_of(path), "/dev/std") ||
	       bytes_start_with(bytes_of(path), "/dev/fd/");
}

static int decide(struct tool_call *call)
{
	struct obstacle obstacle;

	session_connect_ahead(call->session);
	if (call->tool->read(call, &obstacle) < 0)
		return run_untouched(call, &obstacle);
	if (call->tool->shortcut && call->tool->shortcut(call))
		return 0;

	const struct fact source = fact_of(call->source, true);

	if (!source.has_digest || call->fixed.failed || call->words.failed)
		return run_untouched(call, nullptr);
	if (is_special(call->output) || (call->depfile && is_special(call->depfile))) {
		(void)OBSTRUCT(&obstacle, BYPASS_EFFECT, "an output is not a regular file");
		return run_untouched(call, &obstacle);
	}
	call->source_digest = source.digest;
	names_output_path = call->output;
	if (call->session->record)
		tool_record(call, call->session->record);
	return serve(call);
}

int tool_main(const struct tool *tool, char **arguments, const char *socket)
{
	const bool is_inside = environment(INSIDE_VARIABLE);
	const bool is_launcher = *arguments &&
				 bytes_start_with(bytes_of(path_base(*arguments)), tool->name) &&
				 !strchr(path_base(*arguments), '.');
	struct tool_call call = { .tool = tool,
				  .argv = arguments - !is_launcher,
				  .unshared.reason = BYPASS_NONE };

	/* CMake's launcher may be given the drop-in itself. */
	if (!find_real(tool, is_launcher ? *arguments : nullptr, call.program) &&
	    !(is_launcher && find_program(*arguments, call.program) &&
	      find_real(tool, nullptr, call.program))) {
		fprintf(stderr, "jitd-%s: cannot find the real %s; put it on PATH, or set %s\n",
			tool->name, is_launcher ? *arguments : tool->name, tool->variable);
		return 127;
	}
	call.argv[0] = call.program;
	setenv(INSIDE_VARIABLE, "1", 1);
	call.session =
		is_inside ? nullptr : session_new(socket ? socket : environment("JITD_SOCKET"));

	const int status = call.session ? decide(&call) : run_untouched(&call, nullptr);

	session_free(call.session);
	folders_fini(&call.folders);
	text_fini(&call.words);
	text_fini(&call.fixed);
	return status;
}
