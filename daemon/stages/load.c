#include "daemon/stages/load.h"

#include "daemon/cache/key.h"
#include "daemon/counters.h"

void load_skip(struct load *load, const char *reason)
{
	if (!load->reason.size)
		text_add(&load->reason, reason);
}

static bool can_run(const json_t *gpu, struct arch target)
{
	return !target.number || arch_runs_on(target, (unsigned)json_int(gpu, "capability"));
}

static bool find_gpu(struct load *load, struct arch target)
{
	const json_t *first = json_array_get(load->gpus.list, 0);
	const json_t *gpu;
	size_t i;

	json_array_foreach(load->gpus.list, i, gpu)
		if (can_run(gpu, target))
			return true;
	if (first) {
		const struct arch_name name = arch_name(target);

		text_format(&load->reason, "code for %s does not run on the local %s (sm_%lld)",
			    name.text, json_text(first, "name"), json_int(first, "capability"));
	} else {
		text_format(&load->reason, "there is no GPU: %s", load->gpus.reason);
	}
	return false;
}

enum progress load_look_up(struct load *load, struct context *context, const struct digest *binary,
			   struct arch target)
{
	struct error err;

	if (load->mode == JITD_LOAD_NEVER || load->reason.size)
		return DONE;
	if (load->ticket.state == TICKET_NEW) {
		struct hasher hasher;

		AWAIT(gpus_find(&load->gpus, context));
		if (!find_gpu(load, target))
			return DONE;
		key_begin(&hasher, "load", &load->gpus.identity);
		hasher_add(&hasher, "mode", bytes_of(load_names[load->mode]));
		hasher_add(&hasher, "input", digest_bytes(binary));

		struct digest key = hasher_finish(&hasher);

		ticket_open_here(&load->ticket, &key, &context->task);
	}
	if (ticket_result(&load->ticket, &err) == FAILED) {
		gpus_forget();
		load_skip(load, err.message);
	}
	return load->ticket.state == TICKET_WAITING ? WAITING : DONE;
}

void load_submit(struct load *load, struct context *context, struct slice binary,
		 struct arch target)
{
	struct work work = { .tool = &loader_tool,
			     .identity = loader_tool.identity,
			     .method = "load",
			     .counter = &counters.loads,
			     .user = context->peer->user };
	const json_t *gpu;
	size_t i;

	text_add_digest_member(&work.params, "gpus", &load->gpus.identity);
	text_add_bool_member(&work.params, "only_if_free", load->mode == JITD_LOAD_AUTO);
	text_add(&work.params, ",\"devices\":[");
	json_array_foreach(load->gpus.list, i, gpu) {
		if (can_run(gpu, target)) {
			text_add_comma(&work.params);
			text_add_number(&work.params, i);
		}
	}
	text_add(&work.params, "]");
	work_add_input(&work, binary);
	ticket_submit(&load->ticket, &work);
}

bool load_ok(const struct load *load)
{
	return load->ticket.entry.blob ? load->ticket.entry.ok : load->mode != JITD_LOAD_ALWAYS;
}

void load_write(const struct load *load, struct text *out)
{
	text_add(out, ",\"load\":{");
	if (load->ticket.entry.blob) {
		text_add_bytes(out, load->ticket.entry.parts[PART_FIELDS]);
		text_add_bool_member(out, "cached", load->ticket.origin <= FROM_DISK);
	} else {
		text_add(out, "\"loaded\":false");
		text_add_string_member(out, "reason",
				       load->mode == JITD_LOAD_NEVER ? "no load was asked for"
								     : text_string(&load->reason));
	}
	text_add(out, "}");
}

void load_fini(struct load *load, bool cancel)
{
	ticket_close(&load->ticket, cancel);
	gpus_fini(&load->gpus);
	text_fini(&load->reason);
}
