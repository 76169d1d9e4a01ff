#include "daemon/farm/farm.h"

#include <stdio.h>

#include "daemon/counters.h"
#include "daemon/farm/room.h"
#include "daemon/farm/seal.h"
#include "daemon/log.h"
#include "daemon/settings.h"

#define LEASE_MS "3000"
#define RUN_MS "600000"

constexpr int LARGEST_VALUE = 256 << 20;
constexpr int PROBE_MS = 5000;

static struct address address;
static struct link server;
static bool is_read_only;
static size_t unsent;

struct name {
	char text[80];
};

static struct name name_of(char letter, const struct digest *key)
{
	struct name name = { "jitd:1:?:" };

	name.text[7] = letter;
	memcpy(name.text + 9, digest_hex(key).text, sizeof(struct digest_hex));
	return name;
}

static bool is_refusal(const redisReply *reply)
{
	if (reply && reply->type == REDIS_REPLY_ERROR)
		counters.farm_errors++;
	return !reply || reply->type == REDIS_REPLY_ERROR;
}

static void on_written(void *, const redisReply *reply)
{
	is_refusal(reply);
}

static void on_probed(void *, const redisReply *reply)
{
	if (reply)
		is_read_only = reply->type == REDIS_REPLY_ERROR &&
			       (bytes_start_with(W(reply->str), "NOPERM") ||
				bytes_start_with(W(reply->str), "READONLY"));
}

/* Also finds a server that has gone before a request has to. */
static void probe(uv_timer_t *)
{
	LINK_SEND(&server, on_probed, nullptr, W("SET"), W("jitd:probe"), W(""), W("PX"),
		  W("1000"));
}

static void on_changed(struct link *link)
{
	counters.farm_outages += !link->is_up;
	if (link->is_up)
		log_at(LOG_INFO, "the farm at %s is up", address.host);
	else
		log_line("the farm at %s is away, so this host compiles alone: %s", address.host,
			 link->trouble);
	probe(nullptr);
}

int farm_start(struct error *err)
{
	static uv_timer_t probe_timer;

	if (!*settings.farm_url && !*settings.farm_key_file)
		return 0;
	if (!*settings.farm_url || !*settings.farm_key_file)
		return FAIL(err, JITD_INVALID, "a farm needs both farm.url and farm.key_file");
	if (address_parse(settings.farm_url, &address, err) < 0 ||
	    seal_start(settings.farm_key_file, err) < 0)
		return -1;
	server = (struct link){ &address, .changed = on_changed };
	link_start(&server);
	timer_repeat(&probe_timer, probe, PROBE_MS);
	return 0;
}

const struct address *farm_address(void)
{
	return server.address;
}

struct link *farm_link(void)
{
	return &server;
}

bool farm_is_up(void)
{
	return server.is_up;
}

bool farm_may_write(void)
{
	return server.is_up && !is_read_only;
}

bool farm_is_idle(void)
{
	return !server.is_up || (!unsent && !server.pending);
}

void farm_write_status(struct text *out)
{
	char place[sizeof(address.host) + 16];

	snprintf(place, sizeof(place), "%s:%s", address.host, address.port);
	text_add_string_member(out, "state",
			       !server.address ? "off"
			       : !server.is_up ? "away"
			       : is_read_only  ? "read-only"
					       : "up");
	if (server.address)
		text_add_string_member(out, "server", place);
	if (server.address && !server.is_up)
		text_add_string_member(out, "trouble", server.trouble);
}

void farm_release(struct farm_op *op)
{
	if (op && !op->done) {
		op->waiter = nullptr;
	} else if (op) {
		if (op->lease == LEASE_OURS)
			farm_end_lease(&op->key);
		entry_fini(&op->entry);
		blob_unref(op->members);
		blob_unref(op->sealed);
		blob_unref(op->plain);
		free(op);
	}
}

static void finish(struct farm_op *op)
{
	op->done = true;
	if (op->waiter)
		task_wake(op->waiter);
	else
		farm_release(op);
}

static void open_value(struct chore *chore)
{
	struct farm_op *op = CONTAINER(chore, struct farm_op, chore);

	op->plain = unseal(name_of((char)op->key.kind, &op->key.digest).text, op->sealed);
}

static void finish_reading(struct task *task)
{
	struct farm_op *op = CONTAINER(task, struct farm_op, task);

	if (op->sealed && chore_run(&op->chore, task, op->sealed->size, open_value) == WAITING)
		return;
	if (op->plain)
		room_refill(op->plain->size);
	if (op->was_found && !(op->plain && entry_decode(op->plain, &op->entry)))
		counters.farm_rejected++;
	finish(op);
}

static void count_reply(struct farm_op *op)
{
	if (--op->replies == 0)
		task_wake(&op->task);
}

static void on_value(void *context, const redisReply *reply)
{
	struct farm_op *op = context;

	op->was_found = !is_refusal(reply) && reply->type == REDIS_REPLY_STRING;
	if (op->was_found)
		op->sealed = blob_copy((struct bytes){ reply->str, reply->len });
	count_reply(op);
}

static void on_leased(void *context, const redisReply *reply)
{
	struct farm_op *op = context;

	if (!is_refusal(reply))
		op->lease = reply->type == REDIS_REPLY_NIL ? LEASE_TAKEN : LEASE_OURS;
	count_reply(op);
}

static void on_lease_seen(void *context, const redisReply *reply)
{
	struct farm_op *op = context;

	if (!is_refusal(reply))
		op->lease = reply->type == REDIS_REPLY_NIL ? LEASE_FREE : LEASE_TAKEN;
	count_reply(op);
}

static void on_members(void *context, const redisReply *reply)
{
	struct farm_op *op = context;
	const size_t count =
		!is_refusal(reply) && reply->type == REDIS_REPLY_ARRAY ? reply->elements : 0;

	if (count && (op->members = blob_new(count * op->member_size)))
		op->members->size = 0;
	for (size_t i = 0; op->members && i < count; i++) {
		if (reply->element[i]->type == REDIS_REPLY_STRING &&
		    reply->element[i]->len == op->member_size) {
			memcpy(op->members->data + op->members->size, reply->element[i]->str,
			       op->member_size);
			op->members->size += op->member_size;
		}
	}
	count_reply(op);
}

static struct farm_op *op_new(const struct farm_key *key, struct task *waiter,
			      void (*run)(struct task *task))
{
	struct farm_op *op = allocate(sizeof(*op));

	*op = (struct farm_op){ .waiter = waiter, .task.run = run, .key = *key };
	return op;
}

static struct farm_op *ask_value(struct farm_op *op)
{
	op->replies += LINK_SEND(&server, on_value, op, W("GET"),
				 W(name_of((char)op->key.kind, &op->key.digest).text));
	op->done = !op->replies;
	return op;
}

struct farm_op *farm_get(const struct farm_key *key, struct task *waiter)
{
	struct farm_op *op = ask_value(op_new(key, waiter, finish_reading));

	link_hurry(&server);
	return op;
}

/* A holder stores the value before it ends its lease, so in this order no result is missed. */
struct farm_op *farm_get_or_lease(const struct farm_key *key, bool takes, struct task *waiter)
{
	struct farm_op *op = op_new(key, waiter, finish_reading);
	const struct name lease = name_of('l', &key->digest);

	op->replies = takes ? LINK_SEND(&server, on_leased, op, W("SET"), W(lease.text), W(""),
					W("NX"), W("PX"), W(LEASE_MS))
			    : LINK_SEND(&server, on_lease_seen, op, W("GET"), W(lease.text));
	return ask_value(op);
}

struct farm_op *farm_get_set(const struct digest *key, size_t member_size, struct task *waiter)
{
	struct farm_op *op = op_new(&(struct farm_key){ FARM_NONE, *key }, waiter, finish_reading);

	op->member_size = member_size;
	op->replies = LINK_SEND(&server, on_members, op, W("ZRANGE"), W(name_of('m', key).text),
				W("0"), W("63"), W("REV"));
	op->done = !op->replies;
	link_hurry(&server);
	return op;
}

static void seal_value(struct chore *chore)
{
	struct farm_op *op = CONTAINER(chore, struct farm_op, chore);

	op->sealed = seal(name_of((char)op->key.kind, &op->key.digest).text, blob_bytes(op->plain),
			  EFFORT_HIGH);
}

static void finish_writing(struct task *task)
{
	struct farm_op *op = CONTAINER(task, struct farm_op, task);
	const struct name name = name_of((char)op->key.kind, &op->key.digest);

	/* Sealing a byte takes as long as hashing sixteen. */
	if (chore_run(&op->chore, task, 16 * op->plain->size, seal_value) == WAITING)
		return;
	if (op->sealed && op->sealed->size <= LARGEST_VALUE)
		counters.farm_puts +=
			link_send(&server, on_written, nullptr,
				  (struct bytes[]){ W("SET"), W(name.text), blob_bytes(op->sealed),
						    W("PX"), W(RUN_MS) },
				  op->key.kind == FARM_RUN ? 5 : 3);
	unsent--;
	finish(op);
}

void farm_put(const struct farm_key *key, const struct entry *entry, bool ends_lease)
{
	if (!farm_may_write())
		return;

	struct farm_op *op = op_new(key, nullptr, finish_writing);

	op->plain = blob_ref(entry->blob);
	op->lease = ends_lease ? LEASE_OURS : LEASE_UNKNOWN;
	unsent++;
	task_wake(&op->task);
}

void farm_add_to_set(const struct digest *key, struct bytes member, unsigned most)
{
	const struct name name = name_of('m', key);
	char score[32];
	char last[32];
	uv_timeval64_t now;

	uv_gettimeofday(&now);
	snprintf(score, sizeof(score), "%ld.%06d", now.tv_sec, now.tv_usec);
	snprintf(last, sizeof(last), "-%u", most + 1);
	if (farm_may_write() &&
	    LINK_SEND(&server, on_written, nullptr, W("ZADD"), W(name.text), W(score), member))
		LINK_SEND(&server, on_written, nullptr, W("ZREMRANGEBYRANK"), W(name.text), W("0"),
			  W(last));
}

/* If the lease has lapsed and is another's by now, the worst that these do is a second compile. */
void farm_renew_lease(const struct farm_key *key)
{
	LINK_SEND(&server, on_written, nullptr, W("SET"), W(name_of('l', &key->digest).text), W(""),
		  W("PX"), W(LEASE_MS));
}

void farm_end_lease(const struct farm_key *key)
{
	LINK_SEND(&server, on_written, nullptr, W("DEL"), W(name_of('l', &key->digest).text));
}
