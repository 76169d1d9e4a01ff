/* A worker's loop: one job at a time, each answered with an encoded entry or an error. */
#include "daemon/worker/serve.h"

#include <errno.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "protocol/io.h"
#include "protocol/reader.h"

static struct reader reader;
static int daemon_fd;

int (*worker_before_job)(const struct job_request *job, struct error *err);

static struct message *receive(void)
{
	struct message *message;
	struct error err;
	int status;

	while ((status = reader_next(&reader, &message, &err)) == 0)
		if (TEMP_FAILURE_RETRY(reader_receive(&reader, daemon_fd, 0)) <= 0)
			_exit(0);
	if (status < 0) {
		dprintf(STDERR_FILENO, "%s", err.message);
		_exit(EX_OSERR);
	}
	return message;
}

static void send_line(struct text *line, const struct blob *attachment)
{
	if (line->failed || io_write_all(daemon_fd, text_bytes(line)) < 0 ||
	    (attachment && io_write_all(daemon_fd, blob_bytes(attachment)) < 0))
		_exit(EX_IOERR);
	text_fini(line);
}

struct message *worker_ask(const char *method, const struct text *params)
{
	struct text line = { .failed = params->failed };

	message_begin_request(&line, 1, method);
	text_format(&line, "{%s}", text_string(params));
	message_end(&line, nullptr, 0);
	send_line(&line, nullptr);
	return receive();
}

static int send_outcome(const struct message *job, const struct outcome *outcome, uint64_t began_us,
			struct error *err)
{
	struct entry entry = { .ok = outcome->ok,
			       .spent_ms = (clock_us() - began_us + 500) / 1000 };
	struct text line = {};

	for (int i = 0; i < PART_COUNT; i++) {
		if (outcome->parts[i].failed)
			return FAIL_NO_MEMORY(err);
		entry.parts[i] = text_bytes(&outcome->parts[i]);
	}

	struct blob *encoded = entry_encode(&entry);

	if (!encoded)
		return FAIL_NO_MEMORY(err);

	const struct slice attachment = blob_slice(encoded);

	message_begin_result(&line, job->id);
	text_format(&line, "{\"keep\":%d,\"remark\":\"%s\"%s}", outcome->keep,
		    outcome->remark ? outcome->remark : "",
		    outcome->retire ? ",\"retire\":true" : "");
	message_end(&line, &attachment, 1);
	send_line(&line, encoded);
	blob_unref(encoded);
	return 0;
}

void worker_serve(int fd, job_handler *handler)
{
	daemon_fd = fd;
	reader_init(&reader, SIZE_MAX, SIZE_MAX);
	for (;;) {
		struct message *message = receive();
		json_t *params = span_parse(message->params, nullptr);
		struct outcome outcome = {};
		struct error err;

		const struct job_request job = { message, params };
		const uint64_t began_us = clock_us();

		if ((worker_before_job && worker_before_job(&job, &err) < 0) ||
		    handler(&job, &outcome, &err) < 0 ||
		    send_outcome(message, &outcome, began_us, &err) < 0) {
			struct text line = {};

			message_write_error(&line, message->id, status_info(err.status)->rpc_code,
					    &err);
			send_line(&line, nullptr);
		}
		for (int i = 0; i < PART_COUNT; i++)
			text_fini(&outcome.parts[i]);

		json_decref(params);
		message_free(message);
		if (lseek(STDERR_FILENO, 0, SEEK_CUR) > 0 && ftruncate(STDERR_FILENO, 0) == 0)
			lseek(STDERR_FILENO, 0, SEEK_SET);
	}
}

void add_last_words(int fd, struct text *out)
{
	char tail[600];
	off_t size = lseek(fd, 0, SEEK_END);
	ssize_t count = pread(fd, tail, sizeof(tail),
			      size > (off_t)sizeof(tail) ? size - (off_t)sizeof(tail) : 0);

	if (count > 0)
		text_add_bytes(out, bytes_trim((struct bytes){ tail, (size_t)count }));
}

const char **job_strings(const struct job_request *job, const char *member, size_t spare,
			 size_t *count)
{
	const json_t *array = json_object_get(job->params, member);
	const char **strings = calloc(json_array_size(array) + spare + 1, sizeof(char *));

	*count = json_array_size(array);
	for (size_t i = 0; strings && i < *count; i++)
		strings[i] = json_bytes(json_array_get(array, i)).data;
	return strings;
}
