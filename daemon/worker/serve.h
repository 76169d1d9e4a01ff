/* The life of a tool's processes: a parent that forks on order, and workers that take jobs. */
#pragma once

#include "daemon/cache/entry.h"
#include "protocol/message.h"

/* What a job gives. The handler appends to the parts. */
struct outcome {
	bool ok;
	enum keep keep;
	bool retire;        /* the process must not be used again */
	const char *remark; /* a word for the daemon, which is not cached; may be null */
	struct text parts[PART_COUNT];
};

struct job_request {
	const struct message *message;
	const json_t *params;
};

typedef int job_handler(const struct job_request *job, struct outcome *outcome, struct error *err);

/* A tool may set these before it serves. */
extern int (*worker_before_job)(const struct job_request *job, struct error *err);
extern const char *parent_sandbox;

/* Greets the daemon with the members `about`, and serves until it goes. Returns an exit status. */
int parent_serve(const struct text *about, job_handler *handler);

/* Tells the daemon why the tool cannot start. Returns an exit status. */
int parent_refuse(const struct error *err);

/* In a worker: takes jobs from `fd`, and then exits. */
[[noreturn]] void worker_serve(int fd, job_handler *handler);

/* In a job: asks the daemon, and waits for its answer. `params` are members. */
struct message *worker_ask(const char *method, const struct text *params);

/* Appends the end of what was written to the file `fd`, which is a worker's standard error. */
void add_last_words(int fd, struct text *out);

/* A job's array of strings as C strings, which live as long as the job. The caller frees it. */
const char **job_strings(const struct job_request *job, const char *member, size_t spare,
			 size_t *count);
