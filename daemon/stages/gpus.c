#include "daemon/stages/gpus.h"

#include <sys/stat.h>

#include "daemon/cache/key.h"

constexpr int RETRY_MS = 60 * 1000;

static struct {
	json_t *answer;
	struct digest identity;
	uint64_t asked_at;
	ino_t driver;
} known;

/* The kernel module's folder gets a new inode whenever a driver is loaded. */
static ino_t loaded_driver(void)
{
	struct stat info;

	return stat("/sys/module/nvidia", &info) == 0 ? info.st_ino : 0;
}

void gpus_forget(void)
{
	json_decref(known.answer);
	known.answer = nullptr;
}

static bool still_known(void)
{
	return known.answer && known.driver == loaded_driver() &&
	       (json_array_size(json_object_get(known.answer, "gpus")) ||
		loop_now() - known.asked_at < RETRY_MS);
}

static enum progress ask_loader(struct ticket *ticket, struct context *context, struct error *err)
{
	if (ticket->state == TICKET_NEW) {
		struct hasher hasher;

		AWAIT(tool_identify(&loader_tool, &context->task, err));
		key_begin(&hasher, "gpus", &loader_tool.identity);

		struct digest key = hasher_finish(&hasher);

		ticket_open_here(ticket, &key, &context->task);
	}
	if (ticket->state == TICKET_ASKED)
		ticket_submit(ticket, &(struct work){ .tool = &loader_tool,
						      .identity = loader_tool.identity,
						      .method = "gpus",
						      .user = context->peer->user });
	return ticket_result(ticket, err);
}

enum progress gpus_find(struct gpus *gpus, struct context *context)
{
	if (gpus->answer)
		return DONE;
	if (!still_known()) {
		struct error err;
		enum progress progress = ask_loader(&gpus->ticket, context, &err);

		if (progress == WAITING)
			return WAITING;
		gpus_forget();
		/* A broken driver must not stop compiles. */
		known.answer = progress == DONE
				       ? span_parse(gpus->ticket.entry.parts[PART_OUTPUT], nullptr)
				       : json_pack("{s:s}", "reason", err.message);
		known.identity = gpus->ticket.entry.output_digest;
		known.asked_at = loop_now();
		known.driver = loaded_driver();
	}
	ticket_close(&gpus->ticket, false);
	gpus->answer = json_incref(known.answer);
	gpus->identity = known.identity;
	gpus->list = json_object_get(gpus->answer, "gpus");
	gpus->reason = json_text(gpus->answer, "reason");
	return DONE;
}

void gpus_fini(struct gpus *gpus)
{
	ticket_close(&gpus->ticket, false);
	json_decref(gpus->answer);
}

enum progress gpus_choose_target(struct gpus *gpus, struct context *context, const char *wanted,
				 struct arch own, struct arch *out)
{
	AWAIT(gpus_find(gpus, context));

	unsigned local = (unsigned)json_int(json_array_get(gpus->list, 0), "capability");

	if (!local && wanted)
		return FAIL(
			&context->error, JITD_INVALID,
			"the architecture 'native' needs a GPU, and %s; name one, such as sm_90",
			gpus->reason);
	/* PTX for sm_90a compiles for nothing else, not even sm_90. */
	if (local && !(own.number == local && own.suffix == 'a'))
		*out = (struct arch){ local, 0 };
	else if (own.number)
		*out = own;
	return DONE;
}
