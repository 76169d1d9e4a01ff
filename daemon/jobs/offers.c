#include "daemon/jobs/offers.h"

#include <utlist.h>

#include "daemon/counters.h"
#include "daemon/farm/stream.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/pool.h"
#include "daemon/log.h"
#include "protocol/reader.h"

static struct tool *const tools[] = { &ptx_tool, &cuda_tool, &link_tool };
static const char *const methods[] = { "assemble", "translate", "link", nullptr };

struct taken {
	struct task task;
	struct ticket ticket;
	struct farm_key key;
	struct work work;
	bool is_submitted;
	struct taken *prev, *next;
};

static struct taken *all_taken;
static bool is_stopped;

static bool is_idle(void)
{
	const struct taken *taken;
	size_t coming = 0;

	DL_FOREACH(all_taken, taken)
		coming += !taken->is_submitted;
	return !is_stopped && pool_free_slots() > coming;
}

bool offers_post(const struct farm_key *key, const struct work *work)
{
	struct text offer = {};
	size_t size = work->params.size;

	for (size_t i = 0; i < work->input_count; i++)
		size += work->inputs[i].bytes.size;
	if (size > LARGEST_OFFER || !work->is_portable)
		return false;
	message_begin_request(&offer, 0, work->method);
	text_add(&offer, "{");
	text_add_digest_member(&offer, "key", &key->digest);
	text_add_bool_member(&offer, "is_run", key->kind == FARM_RUN);
	text_add_digest_member(&offer, "identity", &work->identity);
	text_add_digest_member(&offer, "mode", &work->mode);
	text_add_number_member(&offer, "user", work->user);
	text_format(&offer, ",\"work\":{%s}}", text_string(&work->params));
	message_end(&offer, work->inputs, work->input_count);
	for (size_t i = 0; i < work->input_count; i++)
		text_add_bytes(&offer, work->inputs[i].bytes);

	const bool sent = !offer.failed && stream_post(text_bytes(&offer));

	counters.farm_offered += sent;
	text_fini(&offer);
	return sent;
}

static void drop(struct taken *taken)
{
	ticket_close(&taken->ticket, true);
	if (!taken->is_submitted)
		work_fini(&taken->work);
	task_forget(&taken->task);
	DL_DELETE(all_taken, taken);
	free(taken);
}

/* Here no client has any file. The manifest says so, and the host that has the client checks it. */
static void advance(struct task *task)
{
	struct taken *taken = CONTAINER(task, struct taken, task);
	struct ticket *ticket = &taken->ticket;
	struct error err;
	const enum progress known = tool_identify(taken->work.tool, task, &err);
	const bool fits =
		known == DONE && digest_equal(&taken->work.identity, &taken->work.tool->identity);

	if (known == WAITING)
		return;
	if (fits && ticket->state == TICKET_NEW)
		ticket_borrow(ticket, &taken->key, task);
	if (fits && ticket->state == TICKET_ASKED && !taken->is_submitted) {
		taken->is_submitted = true;
		ticket_submit(ticket, &taken->work);
	}
	counters.farm_taken += ticket->supplied;
	if (!fits || ticket->state != TICKET_WAITING)
		drop(taken);
	else if (ticket_question(ticket))
		ticket_answer(ticket,
			      &(struct message){ .result = bytes_of("{\"missing_folder\":0}") });
	stream_listen();
}

static bool read_digest(const struct message *offer, const char *name, struct digest *out)
{
	return digest_parse(span_unquote(span_member(offer->params, name)), out);
}

static void take(const struct message *offer)
{
	const int method = name_index(methods, offer->method);
	const struct bytes params = span_member(offer->params, "work");
	struct taken *taken = allocate(sizeof(*taken));
	struct work *work = &taken->work;
	uint64_t user = 0;

	DL_APPEND(all_taken, taken);
	if (method < 0 || params.size < 2 || !read_digest(offer, "key", &taken->key.digest) ||
	    !read_digest(offer, "identity", &work->identity) ||
	    !read_digest(offer, "mode", &work->mode) ||
	    !span_number(span_member(offer->params, "user"), &user)) {
		drop(taken);
		return;
	}
	taken->key.kind =
		bytes_are(span_member(offer->params, "is_run"), "true") ? FARM_RUN : FARM_ENTRY;
	taken->task.run = advance;
	work->tool = tools[method];
	work->method = methods[method];
	work->counter = &counters.compiles;
	work->user = FARM_USER;
	/* Here too, a worker serves one user. */
	for (size_t i = 0; i < sizeof(uid_t); i++)
		work->mode.bytes[i] ^= (uint8_t)(user >> 8 * i);
	text_add_bytes(&work->params, (struct bytes){ params.data + 1, params.size - 2 });
	for (size_t i = 0; i < offer->attachment_count; i++)
		work_add_input(work, blob_slice(offer->attachments[i]));
	task_wake(&taken->task);
}

static void read_offer(struct bytes bytes)
{
	struct message *offer = reader_read_whole(bytes);

	if (offer)
		take(offer);
	message_free(offer);
}

void offers_start(void)
{
	stream_start(is_idle, read_offer);
}

void offers_stop(void)
{
	is_stopped = true;
	while (all_taken)
		drop(all_taken);
}
