#include "daemon/jobs/run.h"

#include <stdlib.h>

#include "daemon/jobs/pool.h"

void work_add_input(struct work *work, struct slice input)
{
	struct slice *grown = array_grow(work->inputs, work->input_count, sizeof(*grown));

	if (!grown) {
		work->params.failed = true;
		return;
	}
	blob_ref(input.owner);
	work->inputs = grown;
	work->inputs[work->input_count++] = input;
}

void work_fini(struct work *work)
{
	for (size_t i = 0; i < work->input_count; i++)
		blob_unref(work->inputs[i].owner);
	free(work->inputs);
	text_fini(&work->params);
	*work = (struct work){};
}

void run_fini(struct run *run)
{
	pool_cancel(run);
	work_fini(&run->work);
	entry_fini(&run->entry);
	*run = (struct run){};
}
