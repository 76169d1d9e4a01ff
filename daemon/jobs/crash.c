#include "daemon/jobs/crash.h"

#include <unistd.h>

#include "daemon/log.h"
#include "protocol/facts.h"
#include "protocol/io.h"
#include "protocol/places.h"

constexpr int MOST_KEPT = 8;
constexpr int MOST_INPUTS = 16;
constexpr int MOST_BYTES = 16 << 20;

struct saving {
	uv_work_t request;
	struct text job;
	struct slice inputs[MOST_INPUTS];
};

static bool is_saving;

static void save_file(unsigned folder, const char *name, size_t number, const struct bytes *content)
{
	struct path path;

	path_format(&path, number == SIZE_MAX ? "crashes/%u/%s" : "crashes/%u/%s-%zu", folder, name,
		    number);
	unlink(path.text);
	if (content->data)
		io_write_file(path.text, *content);
}

/* The oldest gives way. */
static void save(uv_work_t *request)
{
	const struct saving *saving = (struct saving *)request;
	const struct bytes job = text_bytes(&saving->job);
	uint64_t oldest = UINT64_MAX;
	unsigned folder = 0;
	struct path path;

	for (unsigned i = 0; i < MOST_KEPT; i++) {
		struct stamp stamp = {};

		path_format(&path, "crashes/%u/job.json", i);
		stamp_take(path.text, &stamp);
		folder = stamp.mtime < oldest ? i : folder;
		oldest = stamp.mtime < oldest ? stamp.mtime : oldest;
	}
	path_format(&path, "crashes/%u", folder);
	io_make_folder(path.text, 0700);
	for (size_t i = 0; i < MOST_INPUTS; i++)
		save_file(folder, "input", i, &saving->inputs[i].bytes);
	save_file(folder, "job.json", SIZE_MAX, &job);
	log_at(LOG_NOTICE, "the job that crashed is in %s of the cache folder", path.text);
}

static void after_saving(uv_work_t *request, int)
{
	struct saving *saving = (struct saving *)request;

	for (size_t i = 0; i < MOST_INPUTS; i++)
		blob_unref(saving->inputs[i].owner);
	text_fini(&saving->job);
	free(saving);
	is_saving = false;
}

void crash_save(const struct work *work, const char *cause)
{
	size_t size = work->params.size;
	size_t kept = 0;

	if (is_saving || size > MOST_BYTES)
		return;

	struct saving *saving = allocate(sizeof(*saving));

	for (; kept < work->input_count && kept < MOST_INPUTS &&
	       (size += work->inputs[kept].bytes.size) <= MOST_BYTES;
	     kept++) {
		saving->inputs[kept] = work->inputs[kept];
		blob_ref(work->inputs[kept].owner);
	}
	text_add(&saving->job, "{");
	text_add_string_member(&saving->job, "cause", cause);
	text_add_string_member(&saving->job, "tool", work->tool->title);
	text_add_string_member(&saving->job, "version", json_text(work->tool->about, "version"));
	text_add_number_member(&saving->job, "user", work->user);
	text_add_number_member(&saving->job, "inputs_left_out", work->input_count - kept);
	text_format(&saving->job, ",\"params\":{%s}}\n", text_string(&work->params));
	is_saving = true;
	uv_queue_work(uv_default_loop(), &saving->request, save, after_saving);
}
