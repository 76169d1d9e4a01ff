#include "client/lib/survey.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "protocol/span.h"

enum {
	MOST_HELPERS = 3,
	BYTES_FOR_A_HELPER =
		8192, /* looking at so much of the list takes longer than starting one */
	RUN = 32      /* names in a row, which often lie in one folder */
};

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

struct helper {
	struct shared *shared;
	pthread_t thread;
	atomic_bool has_begun;
};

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

/* NULL when no name is left. */
static struct run *take_run(struct shared *shared, struct bytes names[RUN], size_t *count)
{
	struct run *run = NULL;

	pthread_mutex_lock(&shared->lock);
	for (*count = 0; *count < RUN && span_next(&shared->walk, NULL, &names[*count]);)
		++*count;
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
	struct looker looker = { 0 };
	struct text path = { 0 };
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

static void *help(void *context)
{
	struct helper *helper = context;

	helper->has_begun = true;
	look_at_runs(helper->shared);
	return NULL;
}

/*
 * A new thread may be queued behind its parent for longer than the whole survey takes, so helpers
 * are kept off this core. Signals are left to the main thread.
 */
static size_t start_helpers(struct shared *shared, struct helper *helpers)
{
	const size_t wanted =
		shared->survey->look ? shared->survey->paths.size / BYTES_FOR_A_HELPER : 0;
	size_t count = 0;
	pthread_attr_t attributes;
	cpu_set_t cores;
	sigset_t all;

	if (!wanted || sched_getaffinity(0, sizeof(cores), &cores) < 0 ||
	    pthread_attr_init(&attributes) != 0)
		return 0;
	CPU_CLR((size_t)sched_getcpu(), &cores);
	sigfillset(&all);
	if (pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
	    pthread_attr_setaffinity_np(&attributes, sizeof(cores), &cores) == 0)
		for (; count < wanted && count < MOST_HELPERS && count < (size_t)CPU_COUNT(&cores);
		     count++) {
			helpers[count] = (struct helper){ shared };
			if (pthread_create(&helpers[count].thread, &attributes, help,
					   &helpers[count]) != 0)
				break;
		}
	pthread_attr_destroy(&attributes);
	return count;
}

/* One that still waits for a busy core gets this one. */
static void end_helper(struct helper *helper)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET((size_t)sched_getcpu(), &here);
	if (!helper->has_begun)
		pthread_setaffinity_np(helper->thread, sizeof(here), &here);
	pthread_join(helper->thread, NULL);
}

void survey_write(const struct survey *survey, struct text *out)
{
	struct shared shared = { survey, PTHREAD_MUTEX_INITIALIZER, span_walk(survey->paths, '['),
				 .end = &shared.runs };
	struct helper helpers[MOST_HELPERS];
	size_t helper_count = start_helpers(&shared, helpers);

	look_at_runs(&shared);
	while (helper_count)
		end_helper(&helpers[--helper_count]);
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
