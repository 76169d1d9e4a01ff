#include "daemon/worker/frontend.h"

#include <unistd.h>

#include "daemon/headers/prefix.h"
#include "daemon/worker/files.h"
#include "daemon/worker/host.h"
#include "daemon/worker/reach.h"
#include "daemon/worker/source_text.h"
#include "daemon/worker/toolkit.h"
#include "daemon/worker/translate.h"

static bool read_folders(struct program *program)
{
	const json_t *each;
	size_t i;

	if (!folders_add(&program->folders, path_folder(program->name)))
		return false;
	json_array_foreach(json_object_get(program->job->params, "folders"), i, each)
		if (!folders_add(&program->folders, json_bytes(each)))
			return false;
	folders_settle(&program->folders, program->is_exact ? NO_TOOLKIT : toolkit.headers.text);
	return true;
}

/* Says what to include instead of a header of the host's C or C++ library. */
static void explain_missing_header(struct text *log)
{
	static const char complaint[] = "cannot open source file \"";
	const char *at = bytes_find(text_bytes(log), complaint);
	struct path candidate;
	struct path file;

	if (!at)
		return;
	at += strlen(complaint);

	const int size = (int)strcspn(at, "\"./\n");
	const bool is_c = strncmp(at + size, ".h\"", 3) == 0;

	if ((!is_c && at[size] != '"') ||
	    !path_format(&candidate, "cuda/std/%s%.*s", is_c ? "c" : "", size, at))
		return;
	if (path_format(&file, "%scccl/%s", toolkit.headers.text, candidate.text) &&
	    access(file.text, F_OK) == 0)
		text_format(log,
			    "jitd note: NVRTC has none of the host's standard headers. Include "
			    "<%s> instead, whose names are in cuda::std.\n",
			    candidate.text);
	else
		text_add(log, "jitd note: NVRTC searches only the source's folder, -I and the "
			      "toolkit. Add the folder with -I, or, for a header of the host, "
			      "guard it with #ifndef __CUDACC_RTC__.\n");
}

static size_t inline_size(const struct program *program)
{
	const char *name;
	json_t *index;
	size_t total = 0;

	json_object_foreach((json_t *)program->headers, name, index)
		total += program_attachment(program, index).size;
	return total;
}

static int hide_declarations(struct program *program, struct error *err)
{
	const size_t most = program->makes_warm_headers
				    ? SIZE_MAX
				    : (size_t)json_int(program->warm_notes, "declarations");

	if (most)
		program->hidden_count = prefix_hide_declarations(
			program->source, most, &program->hidden_source, &program->hidden_headers);
	return program->hidden_source.failed || program->hidden_headers.failed ? FAIL_NO_MEMORY(err)
									       : 0;
}

struct attempt {
	struct translation translation;
	struct reach reach;
};

static void attempt_fini(struct attempt *attempt)
{
	translation_fini(&attempt->translation);
	reach_fini(&attempt->reach);
	*attempt = (struct attempt){};
	files_end();
}

static int try_once(const struct program *program, struct attempt *attempt, struct error *err)
{
	const json_t *params = program->job->params;
	const char *working_folder = json_text(params, "cwd");

	attempt_fini(attempt);
	files_begin(&(struct files_setup){ .folders = &program->folders,
					   .name = program->name,
					   .working_folder =
						   *working_folder == '/' ? working_folder : "/",
					   .inline_names = program->headers,
					   .may_ask = json_flag(params, "files"),
					   .is_exact = program->is_exact,
					   .adds_working_folder = toolkit.adds_working_folder,
					   .warm_path = program->warm_path,
					   .warm_name = json_text(program->warm_notes, "name"),
					   .warm_manifest = program->warm_manifest,
					   .may_warm = json_flag(params, "may_warm"),
					   .inline_size = inline_size(program) });

	int result = nvrtc_translate(program, &attempt->translation, err);

	if (files_trouble()->failed) {
		*err = files_trouble()->error;
		return -1;
	}
	if (result == 0)
		reach_find(program, bytes_of(text_string(&attempt->translation.output)),
			   &attempt->reach);
	return result;
}

static bool saw_clock(const struct attempt *attempt)
{
	return attempt->reach.clock ||
	       bytes_find(text_bytes(&attempt->translation.log), CLOCK_POISON) ||
	       (!attempt->translation.ok &&
		bytes_find(text_bytes(&attempt->translation.log), "unrecognized token"));
}

static void go_cold(struct program *program)
{
	program->warm_path = nullptr;
	program->warm_manifest = program->warm_macros = bytes_of("");
	program->warm_notes = nullptr;
	program->hidden_count = 0;
}

/* If the clock was used, or may have been, compiles again with the real one. */
static int settle_clock(struct program *program, struct attempt *attempt, bool *timely,
			struct error *err)
{
	*timely = saw_clock(attempt);
	if (!*timely && !attempt->reach.pastes_clock)
		return 0;

	const struct digest poisoned = digest_of(text_bytes(&attempt->translation.output));

	go_cold(program);
	host_show_clock(true);

	const int result = try_once(program, attempt, err);
	const struct digest real = digest_of(text_bytes(&attempt->translation.output));

	host_show_clock(false);
	*timely |= !digest_equal(&poisoned, &real);
	return result;
}

static int translate(struct program *program, struct attempt *attempt, struct outcome *outcome,
		     struct error *err)
{
	struct text *fields = &outcome->parts[PART_FIELDS];
	int result = try_once(program, attempt, err);
	const bool warm_failed =
		program->warm_path &&
		(result < 0 || files_trouble()->outdated ||
		 bytes_find(text_bytes(&attempt->translation.log), "precompiled header"));
	bool timely;

	/*
	 * A message must not name the header that stood in for a line of the source, and two
	 * outputs can be compared only if both are cold.
	 */
	if (warm_failed || (program->warm_path && attempt->reach.pastes_clock) ||
	    (program->hidden_count &&
	     bytes_find(text_bytes(&attempt->translation.log), DECLARATION_HEADER))) {
		go_cold(program);
		result = try_once(program, attempt, err);
	}
	if (result < 0 || settle_clock(program, attempt, &timely, err) < 0)
		return -1;
	outcome->ok = attempt->translation.ok;
	outcome->keep = timely ? KEEP_NEVER : outcome->ok ? KEEP_ALWAYS : KEEP_MINUTE;
	if (program->warm_path)
		outcome->remark = "warm";
	else if (warm_failed)
		outcome->remark = "spoiled";
	if (program->is_exact)
		text_format(&outcome->parts[PART_INDEX], "{%s}",
			    text_string(&attempt->translation.index));
	else if (!outcome->ok)
		explain_missing_header(&attempt->translation.log);
	text_format(fields, "{%s}", text_string(&attempt->translation.lowered_names));
	text_add_bytes(&outcome->parts[PART_OUTPUT], text_bytes(&attempt->translation.output));
	reach_mark_log(program, text_bytes(&attempt->translation.log), &outcome->parts[PART_LOG]);
	files_write_manifest(attempt->reach.pinned, &outcome->parts[PART_MANIFEST]);
	return 0;
}

static bool has_warnings(struct bytes log)
{
	for (struct bytes line; bytes_split(&log, '\n', &line);)
		if (line.size && !bytes_start_with(line, "ptxas"))
			return true;
	return false;
}

/* A program that uses warm headers would not repeat their warnings, so they must have none. */
static int make_warm_headers(struct program *program, struct attempt *attempt,
			     struct outcome *outcome, struct error *err)
{
	outcome->retire = true;
	if (try_once(program, attempt, err) < 0)
		return -1;
	outcome->ok = attempt->translation.ok &&
		      !has_warnings(bytes_of(text_string(&attempt->translation.log))) &&
		      !saw_clock(attempt) && !attempt->reach.pastes_clock &&
		      !attempt->reach.main_name && !attempt->reach.includes.macros.failed &&
		      !files_trouble()->outdated && !attempt->reach.shows_hiding;
	text_add_bytes(&outcome->parts[PART_OUTPUT], text_bytes(&attempt->reach.includes.macros));
	reach_write_notes(&attempt->reach, &outcome->parts[PART_FIELDS]);
	text_add_string_member(&outcome->parts[PART_FIELDS], "name", program->name);
	text_add_number_member(&outcome->parts[PART_FIELDS], "declarations", program->hidden_count);
	files_write_manifest(attempt->reach.pinned, &outcome->parts[PART_MANIFEST]);
	return 0;
}

static int check_inline_headers(const struct program *program, struct error *err)
{
	const char *name;
	json_t *index;

	json_object_foreach((json_t *)program->headers, name, index)
		if (header_check(name, program_attachment(program, index), err) < 0)
			return -1;
	return 0;
}

static int handle(const struct job_request *job, struct outcome *outcome, struct error *err)
{
	const json_t *warm = json_object_get(job->params, "warm");
	struct attempt attempt = {};
	struct program program = {
		.job = job,
		.name = json_text(job->params, "name"),
		.headers = json_object_get(job->params, "headers"),
		.expressions = json_object_get(job->params, "expressions"),
		.emit = (enum jitd_emit)json_int(job->params, "emit"),
		.is_exact = json_flag(job->params, "exact"),
		.source = blob_bytes(job->message->attachments[0]),
		.makes_warm_headers = bytes_are(job->message->method, "warm"),
		.warm_path = json_string_value(json_object_get(warm, "path")),
		.warm_notes = json_object_get(warm, "notes"),
	};
	int result = 0;

	program.warm_manifest = program_attachment(&program, json_object_get(warm, "manifest"));
	program.warm_macros = program_attachment(&program, json_object_get(warm, "macros"));
	if (!read_folders(&program)) {
		result = FAIL_NO_MEMORY(err);
	} else if (!program.is_exact && check_inline_headers(&program, err) < 0) {
		result = -1;
	} else if (!program.is_exact &&
		   !source_text(program.source, &program.source, &outcome->parts[PART_LOG])) {
		manifest_begin(&outcome->parts[PART_MANIFEST], &program.folders, 0);
		outcome->keep = KEEP_MINUTE;
	} else if ((result = hide_declarations(&program, err)) == 0) {
		result = (program.makes_warm_headers ? make_warm_headers
						     : translate)(&program, &attempt, outcome, err);
	}
	attempt_fini(&attempt);
	folders_fini(&program.folders);
	text_fini(&program.hidden_source);
	text_fini(&program.hidden_headers);
	return result;
}

static int serve(int opened, struct text *about, const struct error *err)
{
	if (opened == 0) {
		toolkit_probe(about);
		host_shed_pages();
	}

	const int status = opened == 0 ? parent_serve(about, handle) : parent_refuse(err);

	text_fini(about);
	return status;
}

int cuda_main(const char *root)
{
	struct text about = {};
	struct error err;

	return serve(toolkit_open(root, &about, &err), &about, &err);
}

int nvrtc_main(const char *library, const char *builtins)
{
	struct text about = {};
	struct error err;

	return serve(toolkit_open_nvrtc(library, builtins, &about, &err), &about, &err);
}
