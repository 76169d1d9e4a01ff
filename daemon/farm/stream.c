#include "daemon/farm/stream.h"

#include "config.h"
#include "daemon/counters.h"
#include "daemon/farm/farm.h"
#include "daemon/farm/seal.h"

/* Only hosts with the same toolkit and the same workers meet on one stream. */
#define STREAM "jitd:1:offers:" JITD_VERSION ":" PTX_COMPILER_SHA256
#define GROUP "hosts"

constexpr int BLOCK_MS = 5000;
constexpr int LOOK_MS = 20;
constexpr int PAUSE_MS = 1000;

static struct link listener;
static bool is_listening;
static uint64_t paused_until;
static bool (*host_is_idle)(void);
static void (*take_offer)(struct bytes offer);

static bool post(struct bytes sealed)
{
	return LINK_SEND(farm_link(), nullptr, nullptr, W("XADD"), W(STREAM), W("NOMKSTREAM"),
			 W("MAXLEN"), W("1000"), W("*"), W("offer"), sealed);
}

bool stream_post(struct bytes offer)
{
	struct blob *sealed = seal(STREAM, offer, EFFORT_LOW);
	const bool sent = sealed && post(blob_bytes(sealed));

	blob_unref(sealed);
	return sent;
}

static void open_offer(struct bytes value)
{
	struct blob *sealed = value.size <= 2 * LARGEST_OFFER ? blob_copy(value) : nullptr;
	struct blob *plain = sealed ? unseal(STREAM, sealed) : nullptr;

	counters.farm_rejected += !plain;
	if (plain)
		take_offer(blob_bytes(plain));
	blob_unref(sealed);
	blob_unref(plain);
}

static const redisReply *item(const redisReply *reply, size_t index)
{
	return reply && reply->type == REDIS_REPLY_ARRAY && index < reply->elements
		       ? reply->element[index]
		       : nullptr;
}

/* The reply is [[STREAM, [[ID, [FIELD, VALUE]]]]]. */
static void on_offer(void *, const redisReply *reply)
{
	const redisReply *entry = item(item(item(reply, 0), 1), 0);
	const redisReply *id = item(entry, 0);
	const redisReply *value = item(item(entry, 1), 1);

	is_listening = false;
	if (reply && reply->type == REDIS_REPLY_ERROR) {
		LINK_SEND(&listener, nullptr, nullptr, W("XGROUP"), W("CREATE"), W(STREAM),
			  W(GROUP), W("0"), W("MKSTREAM"));
		paused_until = paused_until && loop_now() - paused_until < PAUSE_MS
				       ? loop_now() + PAUSE_MS
				       : loop_now();
	} else if (id && value && id->type == REDIS_REPLY_STRING &&
		   value->type == REDIS_REPLY_STRING) {
		LINK_SEND(&listener, nullptr, nullptr, W("XDEL"), W(STREAM), { id->str, id->len });
		/* This host may have become busy while it listened, and the offer may be its own.
		 */
		if (host_is_idle())
			open_offer((struct bytes){ value->str, value->len });
		else
			post((struct bytes){ value->str, value->len });
	}
	stream_listen();
}

void stream_listen(void)
{
	if (!is_listening && farm_may_write() && loop_now() >= paused_until && host_is_idle())
		is_listening = LINK_SEND(&listener, on_offer, nullptr, W("XREADGROUP"), W("GROUP"),
					 W(GROUP), W("any"), W("COUNT"), W("1"), W("BLOCK"),
					 W("5000"), W("NOACK"), W("STREAMS"), W(STREAM), W(">"));
}

static void on_timer(uv_timer_t *)
{
	stream_listen();
}

void stream_start(bool (*is_idle)(void), void (*take)(struct bytes offer))
{
	static uv_timer_t timer;

	if (!farm_address())
		return;
	host_is_idle = is_idle;
	take_offer = take;
	listener = (struct link){ farm_address(), 2 * BLOCK_MS };
	link_start(&listener);
	timer_repeat(&timer, on_timer, LOOK_MS);
}
