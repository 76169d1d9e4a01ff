#include "client/lib/survey.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

enum {
	MOST_HELPERS = 3,
	NAMES_FOR_A_HELPER = 400, /* looking at so many takes longer than starting it */
	RUN = 32                  /* names in a row, which often lie in one folder */
};

struct item {
	const char *name;
	struct fact fact;
};

struct shared {
	const struct survey *survey;
	struct item *items;
	atomic_size_t next;
};

static void *look_at_runs(void *context)
{
	struct shared *shared = context;
	const struct survey *survey = shared->survey;
	struct looker looker = { 0 };

	for (size_t start; (start = atomic_fetch_add(&shared->next, RUN)) < survey->count;)
		for (size_t i = start; i < start + RUN && i < survey->count; i++) {
			struct item *item = &shared->items[i];

			item->fact = survey->look ? survey->look(survey->context, &looker,
								 item->name, survey->with_digests)
						  : looker_fact_of(&looker, item->name,
								   survey->with_digests);
		}
	looker_fini(&looker);
	return NULL;
}

/* Signals are left to the main thread. */
static size_t start_helpers(struct shared *shared, pthread_t *helpers)
{
	const size_t wanted = shared->survey->look ? shared->survey->count / NAMES_FOR_A_HELPER : 0;
	size_t count = 0;
	cpu_set_t cores;
	sigset_t all;
	sigset_t before;

	if (!wanted || sched_getaffinity(0, sizeof(cores), &cores) < 0)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (count < wanted && count < MOST_HELPERS && count + 1 < (size_t)CPU_COUNT(&cores) &&
	       pthread_create(&helpers[count], NULL, look_at_runs, shared) == 0)
		count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return count;
}

void survey_write(const struct survey *survey, struct text *out)
{
	struct shared shared = { survey,
				 reallocarray(NULL, survey->count + 1, sizeof(struct item)) };
	const char *name = survey->names.data;
	pthread_t helpers[MOST_HELPERS];

	if (!shared.items) {
		out->failed = true;
		return;
	}
	for (size_t i = 0; i < survey->count; i++, name += strlen(name) + 1)
		shared.items[i].name = name;

	size_t helper_count = start_helpers(&shared, helpers);

	look_at_runs(&shared);
	while (helper_count)
		pthread_join(helpers[--helper_count], NULL);
	for (size_t i = 0; i < survey->count; i++) {
		text_add_comma(out);
		fact_write(&shared.items[i].fact, out);
	}
	free(shared.items);
}
