/* Configures, builds and installs under the tracer, in a scratch folder. */
#include <signal.h>
#include <unistd.h>

#include "client/dropin/preload/preload.h"
#include "client/jitctl/cmake/cmake.h"
#include "protocol/io.h"

constexpr int LEASE_MS = 60 * RENEW_MS;

struct job {
	struct cmake_build *build;
	struct path cmake;
	struct folders folders;
	struct traced traced;
	struct error error; /* has a status if the run failed for another cause than CMake's */
};

/* make prints "[ 42%]", and ninja "[3/10]". */
static void watch(struct traced *, int fd, struct bytes printed)
{
	const char *bracket = memrchr(printed.data, '[', printed.size);
	char line[32];
	char *end;

	if (fd != STDOUT_FILENO || !bracket)
		return;
	snprintf(line, sizeof(line), "%.*s", (int)(printed.data + printed.size - bracket - 1),
		 bracket + 1);

	const uint64_t done = strtoul(line, &end, 10);

	if (end > line && (*end == '%' || *end == '/'))
		progress("Building", done, *end == '%' ? 100 : strtoul(end + 1, nullptr, 10));
}

/* Runs cmake with `words`, each of which ends with a NUL, and empties them. */
static bool run_step(struct job *job, struct jitd_claim *claim, struct text *words)
{
	char **argv = calloc(words->size + 2, sizeof(*argv));
	struct obstacle obstacle;
	size_t count = 0;

	for (struct bytes rest = text_bytes(words), word; argv && bytes_split(&rest, '\0', &word);)
		argv[++count] = (char *)word.data;
	if (!argv || words->failed) {
		(void)FAIL_NO_MEMORY(&job->error);
	} else {
		argv[0] = job->cmake.text;
		if (traced_run(&job->traced, argv, claim, &obstacle) < 0)
			job->error = obstacle.error;
	}
	free(argv);
	text_fini(words);
	return !job->error.status && !job->traced.status && !job->traced.signal;
}

/* These come first, so that the user's can replace them. */
static const char own_variables[] =
	"-DCMAKE_FIND_NO_INSTALL_PREFIX=ON\0-DFETCHCONTENT_FULLY_DISCONNECTED=ON";

static void find_unread(struct bytes warnings, struct text *out)
{
	const char *start = bytes_find(warnings, "Manually-specified variables were not used");
	struct bytes rest =
		start ? bytes_between(start, warnings.data + warnings.size) : bytes_of("");
	struct bytes line;

	bytes_split(&rest, '\n', &line);
	while (bytes_split(&rest, '\n', &line) && (!line.size || *line.data == ' '))
		if (line.size &&
		    !bytes_find_bytes((struct bytes){ own_variables, sizeof(own_variables) },
				      bytes_trim(line)))
			text_format(out, "%.*s\n", BYTES_ARGS(bytes_trim(line)));
}

static bool run_steps(struct job *job, struct jitd_claim *claim)
{
	struct cmake_build *build = job->build;
	const char *scratch = job->traced.trace->scratch;
	struct text words = {};

	text_format(&words, "-S%s%c-B%s/build%c-DCMAKE_INSTALL_PREFIX=%s%c", build->source.text, 0,
		    scratch, 0, build->out.text, 0);
	text_add_bytes(&words, (struct bytes){ own_variables, sizeof(own_variables) });
	text_add_bytes(&words, text_bytes(&build->variables));
	if (!run_step(job, claim, &words))
		return false;
	find_unread(text_bytes(&job->traced.err), &build->own_unread);
	text_format(&words, "--build%c%s/build%c", 0, scratch, 0);
	if (!environment("CMAKE_BUILD_PARALLEL_LEVEL"))
		text_format(&words, "-j%ld%c", sysconf(_SC_NPROCESSORS_ONLN), 0);
	if (build->target)
		text_format(&words, "--target%c%s%c", 0, build->target, 0);
	if (!run_step(job, claim, &words))
		return false;
	text_format(&words, "-E%cenv%cDESTDIR=%s/stage%c%s%c--install%c%s/build%c", 0, 0, scratch,
		    0, job->cmake.text, 0, 0, scratch, 0);
	return run_step(job, claim, &words);
}

/* Packs what lies under OUT in the staging folder. What is then left was meant for elsewhere. */
static int collect(struct job *job, struct jitd_claim *claim)
{
	struct path stage, installed, apart;
	struct text outside = {};
	const char *scratch = job->traced.trace->scratch;

	path_format(&stage, "%s/stage", scratch);
	path_format(&installed, "%s%s", stage.text, job->build->out.text);
	path_format(&apart, "%s/tree", scratch);
	if (rename(installed.text, apart.text) < 0)
		return FAIL(&job->error, JITD_INVALID, "the project installs nothing into OUT");

	int result = tree_pack(stage.text, claim, &outside, &job->error);

	for (struct bytes rest = text_bytes(&outside), header;
	     result == 0 && bytes_split(&rest, '\0', &header);)
		if (!S_ISDIR(strtoul(header.data, nullptr, 8)))
			result = FAIL(&job->error, JITD_INVALID,
				      "the project installs /%s, which is outside OUT",
				      strchr(strchr(header.data, ' ') + 1, ' ') + 1);
	text_fini(&outside);
	return result < 0 ? -1 : tree_pack(apart.text, claim, &job->build->own_tree, &job->error);
}

static int publish(struct job *job, struct jitd_claim *claim)
{
	struct cmake_build *build = job->build;
	const struct bytes tree = text_bytes(&build->own_tree);
	struct evidence evidence = { &job->folders, .ignores_clock = true, .minds_modes = true };
	struct obstacle obstacle;
	const int result = evidence_gather(&evidence, &job->traced, claim, &obstacle);

	if (result < 0) {
		build->unshared = obstacle.error;
	} else {
		cmake_add_reach(build, &evidence);
		jitd_claim_output(claim, "tree", tree.data, tree.size);
		jitd_claim_output(claim, "unread", text_string(&build->own_unread),
				  build->own_unread.size);
	}
	evidence_fini(&evidence);
	return result;
}

static int run_for_claim(struct jitd_claim *claim, void *context)
{
	struct job *job = context;
	struct obstacle obstacle;
	int result = -1;

	if (job->build->has_run)
		return -1;
	job->build->has_run = true;
	if (traced_init(&job->traced, &obstacle) < 0) {
		job->error = obstacle.error;
	} else {
		job->traced.watch = watch;
		job->traced.trace->notes_arguments = true;
		if (run_steps(job, claim) && collect(job, claim) == 0)
			result = publish(job, claim);
	}
	progress_end();
	if (job->traced.status && !job->traced.signal) {
		print_text(stderr, text_string(&job->traced.out));
		print_text(stderr, text_string(&job->traced.err));
	}
	traced_fini(&job->traced);
	return result;
}

/* GNUInstallDirs lays these out in their own ways. */
static bool is_system_prefix(const char *path)
{
	return strcmp(path, "/") == 0 || strcmp(path, "/usr") == 0 ||
	       bytes_start_with(bytes_of(path), "/opt/");
}

static struct digest make_key(const struct job *job)
{
	const struct cmake_build *build = job->build;
	const mode_t mask = umask(0);
	struct hasher hasher;

	umask(mask);
	hasher_init(&hasher);
	hasher_add(&hasher, "format", bytes_of("1"));
	hasher_add(&hasher, "program", bytes_of(job->cmake.text));
	hasher_add(&hasher, "variables", text_bytes(&build->variables));
	hasher_add(&hasher, "target", bytes_of(build->target ? build->target : ""));
	hasher_add(&hasher, "prefix",
		   bytes_of(is_system_prefix(build->out.text) ? build->out.text : ""));
	hasher_add(&hasher, "umask", (struct bytes){ (const char *)&mask, sizeof(mask) });
	evidence_hash_environment(&hasher);
	return hasher_finish(&hasher);
}

static void describe(const struct job *job, struct text *out)
{
	struct text name = {};

	text_add(out, "\"about\":{");
	text_add_string_member(out, "name", job->build->source.text);
	text_add_string_member(out, "compiler", job->cmake.text);
	names_describe(&job->folders, out);
	text_add(out, ",\"options\":{");
	for (struct bytes rest = text_bytes(&job->build->variables), value, define;
	     bytes_split(&rest, '\0', &value) && bytes_split(&value, '=', &define);) {
		text_truncate(&name, 0);
		text_add_bytes(&name, bytes_after(define, 2));
		text_add_key(out, text_string(&name));
		text_add_json(out, value);
	}
	text_add(out, "}}");
	text_fini(&name);
}

static void claim_build(struct job *job, struct session *session)
{
	const struct client_job claim = { "cmake",       make_key(job), LEASE_MS,   true,
					  run_for_claim, job,           names_look, &job->folders };
	struct text about = {};

	describe(job, &about);
	job->build->result =
		session_call(session,
			     &(struct call_spec){ "claim", .job = &claim,
						  .members = about.failed ? nullptr : about.data },
			     0);
	text_fini(&about);
}

int cmake_build(struct cmake_build *build, struct session *session, struct error *err)
{
	struct job job = { build };

	if (!find_program("cmake", job.cmake.text))
		return FAIL(err, JITD_UNAVAILABLE, "cmake is not on PATH");
	if (!folders_add(&job.folders, bytes_of(build->source.text)))
		return FAIL_NO_MEMORY(err);
	folders_settle(&job.folders, NO_TOOLKIT);
	/* The tools run as they are, and leave the source tree alone. */
	setenv(INSIDE_VARIABLE, "1", 1);
	setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
	setenv("GIT_OPTIONAL_LOCKS", "0", 1);
	setenv("CCACHE_DISABLE", "1", 1);
	setenv(PREFIX_VARIABLE, build->out.text, 1);
	unsetenv("DESTDIR");
	claim_build(&job, session);
	folders_fini(&job.folders);
	if (job.traced.signal) {
		signal(job.traced.signal, SIG_DFL);
		raise(job.traced.signal);
	}
	if (job.error.status) {
		*err = job.error;
		return -1;
	}
	if (!build->has_run && jitd_result_status(build->result) != JITD_OK)
		return FAIL(err, jitd_result_status(build->result), "%s",
			    jitd_result_message(build->result));
	if (!build->unshared.status && jitd_result_status(build->result) != JITD_OK)
		error_set(&build->unshared, JITD_FAILED, "%s", jitd_result_message(build->result));
	build->tree = build->has_run ? text_bytes(&build->own_tree)
				     : result_named_output(build->result, "tree");
	build->unread = build->has_run ? text_bytes(&build->own_unread)
				       : result_named_output(build->result, "unread");
	return job.traced.status != 0;
}

void cmake_build_fini(struct cmake_build *build)
{
	jitd_result_free(build->result);
	text_fini(&build->variables);
	text_fini(&build->own_tree);
	text_fini(&build->own_unread);
}
