#include "client/lib/survey.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "protocol/span.h"

constexpr int MOST_HELPERS = 3;
constexpr int LONG_LIST = 8192; /* bytes; looking at so many takes longer than starting helpers */
constexpr int LONG_NAME = 200;  /* bytes; such a one may stand for many paths, so it ends its run */
constexpr int RUN = 32;         /* names in a row, which often lie in one folder */

struct run {
	struct text facts;
	struct run *next;
};

struct shared {
	const struct survey *survey;
	pthread_mutex_t lock; /* guards the rest */
	struct span_walk walk;
	struct run *runs, **end;
	bool failed;
};

/* The process's helpers. Each ends after one survey. */
static struct {
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_work, has_ended;
	struct shared *work;
	size_t waiting, working;
} crew = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER };

size_t survey_locate(const char *working_folder, struct bytes json, struct text *out)
{
	text_truncate(out, 0);
	if (!bytes_start_with(json, "\"/") && working_folder) {
		text_add(out, working_folder);
		text_add(out, "/");
	}

	const size_t added = out->size;

	span_string(json, out);
	return added;
}

/* Null when no name is left. */
static struct run *take_run(struct shared *shared, struct bytes names[RUN], size_t *count)
{
	struct run *run = nullptr;

	pthread_mutex_lock(&shared->lock);
	for (*count = 0; *count < RUN && span_next(&shared->walk, nullptr, &names[*count]);)
		if (names[(*count)++].size > LONG_NAME)
			break;
	if (*count && (run = calloc(1, sizeof(*run)))) {
		*shared->end = run;
		shared->end = &run->next;
	}
	shared->failed |= *count && !run;
	pthread_mutex_unlock(&shared->lock);
	return run;
}

static void look_at_runs(struct shared *shared)
{
	const struct survey *survey = shared->survey;
	struct looker looker = {};
	struct text path = {};
	struct bytes names[RUN];
	size_t count;

	for (struct run *run; (run = take_run(shared, names, &count));) {
		for (size_t i = 0; i < count; i++) {
			survey_locate(survey->working_folder, names[i], &path);

			const char *name = text_string(&path);
			const struct fact fact =
				survey->look ? survey->look(survey->context, &looker, name,
							    survey->with_digests)
					     : looker_fact_of(&looker, name, survey->with_digests);

			text_add_comma(&run->facts);
			fact_write(&fact, &run->facts);
		}
		run->facts.failed |= path.failed;
	}
	text_fini(&path);
	looker_fini(&looker);
}

static void *help(void *unused)
{
	pthread_mutex_lock(&crew.lock);
	while (!crew.work)
		pthread_cond_wait(&crew.has_work, &crew.lock);

	struct shared *work = crew.work;

	crew.waiting--;
	crew.working++;
	pthread_mutex_unlock(&crew.lock);
	look_at_runs(work);
	pthread_mutex_lock(&crew.lock);
	if (--crew.working == 0)
		pthread_cond_signal(&crew.has_ended);
	pthread_mutex_unlock(&crew.lock);
	return unused;
}

/* In a parallel build, helpers would only take time from other jobs. */
static bool has_idle_cores(void)
{
	const int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	/* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): not in /proc. */
	const char *slash = read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, '/') : nullptr;
	const char *running = slash ? memrchr(text, ' ', (size_t)(slash - text)) : nullptr;

	close(fd);
	/* This process and the daemon are among them. */
	return running && strtol(running, nullptr, 10) <= 1 + get_nprocs() / 2;
}

/*
 * A thread may be queued behind its parent for longer than a survey takes, so helpers are kept off
 * this core. Signals are left to the main thread.
 */
void survey_start_helpers(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	cpu_set_t cores;
	sigset_t all;

	pthread_mutex_lock(&crew.lock);
	if (!crew.waiting && has_idle_cores() && sched_getaffinity(0, sizeof(cores), &cores) == 0 &&
	    pthread_attr_init(&attributes) == 0) {
		CPU_CLR((size_t)sched_getcpu(), &cores);
		sigfillset(&all);
		if (pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
		    pthread_attr_setaffinity_np(&attributes, sizeof(cores), &cores) == 0 &&
		    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) == 0)
			while (crew.waiting < MOST_HELPERS &&
			       crew.waiting < (size_t)CPU_COUNT(&cores) &&
			       pthread_create(&thread, &attributes, help, nullptr) == 0)
				crew.waiting++;
		pthread_attr_destroy(&attributes);
	}
	pthread_mutex_unlock(&crew.lock);
}

/* A helper that has not begun by the end is not waited for. */
static void look_with_helpers(struct shared *shared)
{
	survey_start_helpers();
	pthread_mutex_lock(&crew.lock);
	crew.work = shared;
	pthread_mutex_unlock(&crew.lock);
	pthread_cond_broadcast(&crew.has_work);
	look_at_runs(shared);
	pthread_mutex_lock(&crew.lock);
	crew.work = nullptr;
	while (crew.working)
		pthread_cond_wait(&crew.has_ended, &crew.lock);
	pthread_mutex_unlock(&crew.lock);
}

void survey_write(const struct survey *survey, struct text *out)
{
	struct shared shared = { survey, PTHREAD_MUTEX_INITIALIZER, span_walk(survey->paths, '['),
				 .end = &shared.runs };

	if (survey->look && survey->paths.size >= LONG_LIST)
		look_with_helpers(&shared);
	else
		look_at_runs(&shared);
	out->failed |= shared.failed;
	for (struct run *run = shared.runs, *next; run; run = next) {
		next = run->next;
		text_add_comma(out);
		text_add_bytes(out, text_bytes(&run->facts));
		out->failed |= run->facts.failed;
		text_fini(&run->facts);
		free(run);
	}
}
