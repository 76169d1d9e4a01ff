#include "daemon/cache/store.h"

#include <stdlib.h>
#include <utlist.h>

#include "daemon/cache/filter.h"
#include "daemon/cache/shelf.h"
#include "daemon/log.h"
#include "daemon/settings.h"
#include "protocol/io.h"

constexpr int RESULT_MS = 1; /* a result that exists nowhere else is written soon */
constexpr int GATHER_MS = 50;
constexpr int MOST_GATHERED = 64; /* a read may have to wait for so many writes */
constexpr int READ_US = 100;

static struct database *database;
static uv_thread_t thread;
static uv_async_t signal_done;
static uv_timer_t gather_timer;
static struct store_op *gathered;
static unsigned gathered_count;

static uv_mutex_t lock; /* guards the rest */
static uv_cond_t signal_posted;
static struct store_op *posted, *finished;
static bool stopping;
static struct database_usage usage;

static void publish_usage(void)
{
	const struct database_usage now = database_usage(database);

	uv_mutex_lock(&lock);
	usage = now;
	uv_mutex_unlock(&lock);
}

struct database_usage store_usage(void)
{
	uv_mutex_lock(&lock);

	const struct database_usage now = usage;

	uv_mutex_unlock(&lock);
	return now;
}

static void perform(struct store_op *op)
{
	switch (op->kind) {
	case STORE_GET:
		if (!(op->blob = database_get(database, &op->key)))
			op->blob = shelf_get(&op->key);
		break;
	case STORE_CALL:
		op->call(database, op);
		break;
	case STORE_PUT:
	case STORE_PUT_IF_NEW:
		if (op->kind == STORE_PUT || !database_has(database, &op->key))
			database_put(database, &op->key, blob_bytes(op->blob));
		break;
	case STORE_TOUCH:
		for (size_t i = 0; op->blob && i < op->blob->size / sizeof(struct digest); i++)
			database_touch(database, (const struct digest *)op->blob->data + i);
		break;
	case STORE_RESIZE:
		database_resize(database, op->size);
		break;
	case STORE_USAGE:
		database_commit(database);
		publish_usage();
		break;
	}
}

/* Takes all that is posted, waiting for some. Null at the end. */
static struct store_op *take_batch(void)
{
	database_commit(database);
	publish_usage();
	uv_mutex_lock(&lock);
	while (!posted && !stopping)
		uv_cond_wait(&signal_posted, &lock);

	struct store_op *batch = posted;

	posted = nullptr;
	uv_mutex_unlock(&lock);
	return batch;
}

static void serve(void *)
{
	for (struct store_op *batch; (batch = take_batch());) {
		while (batch) {
			struct store_op *op = batch;

			DL_DELETE(batch, op);
			perform(op);
			uv_mutex_lock(&lock);
			DL_APPEND(finished, op);
			uv_mutex_unlock(&lock);
			uv_async_send(&signal_done);
		}
	}
}

static void on_done(uv_async_t *)
{
	struct store_op *op;
	struct store_op *next;

	uv_mutex_lock(&lock);

	struct store_op *batch = finished;

	finished = nullptr;
	uv_mutex_unlock(&lock);
	DL_FOREACH_SAFE(batch, op, next) {
		op->done = true;
		if (op->task)
			task_wake(op->task);
		else
			store_release(op);
	}
}

int store_start(const char *folder, void (*importer)(uid_t user), struct error *err)
{
	if (shelf_open(settings.cache_read_only, err) < 0 ||
	    database_open(folder, settings.cache_max_size, &database, err) < 0)
		return -1;
	for (sqlite3_stmt *row = database_query(database, false, "SELECT user FROM importers");
	     row && database_step(database, row);)
		importer((uid_t)sqlite3_column_int64(row, 0));
	usage = database_usage(database);
	uv_timer_init(uv_default_loop(), &gather_timer);
	if (uv_mutex_init(&lock) < 0 || uv_cond_init(&signal_posted) < 0 ||
	    uv_async_init(uv_default_loop(), &signal_done, on_done) < 0 ||
	    uv_thread_create(&thread, serve, nullptr) < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot start the store's thread");
	return 0;
}

static void hand_over(struct store_op *ops)
{
	uv_mutex_lock(&lock);
	DL_CONCAT(posted, ops);
	uv_mutex_unlock(&lock);
	uv_cond_signal(&signal_posted);
}

static void end_gathering(uv_timer_t *timer)
{
	uv_timer_stop(timer);
	hand_over(gathered);
	gathered = nullptr;
	gathered_count = 0;
}

void store_stop(void)
{
	end_gathering(&gather_timer);
	uv_mutex_lock(&lock);
	stopping = true;
	uv_cond_signal(&signal_posted);
	uv_mutex_unlock(&lock);
	uv_thread_join(&thread);
	on_done(&signal_done);
	database_close(database);
	shelf_close();
}

static bool may_overtake(const struct store_op *op)
{
	const struct store_op *earlier;

	if (op->kind != STORE_GET)
		return false;
	DL_FOREACH(gathered, earlier)
		if (digest_equal(&earlier->key, &op->key))
			return false;
	return true;
}

/* What nobody waits for starts after the reply, and shares a commit with what follows. */
static void gather(const struct store_op *op)
{
	const uint64_t most_ms = ++gathered_count >= MOST_GATHERED ? 0
				 : op->kind == STORE_PUT           ? RESULT_MS
								   : GATHER_MS;

	if (gathered_count == 1 || most_ms < uv_timer_get_due_in(&gather_timer))
		uv_timer_start(&gather_timer, end_gathering, most_ms, 0);
}

struct store_op *store_post(struct store_op op)
{
	struct store_op *copy = allocate(sizeof(*copy));
	struct store_op *alone = nullptr;

	*copy = op;
	copy->posted_us = wall_clock_us();
	if (may_overtake(copy)) {
		DL_APPEND(alone, copy);
		hand_over(alone);
	} else {
		DL_APPEND(gathered, copy);
		if (op.task)
			end_gathering(&gather_timer);
		else
			gather(copy);
	}
	if (op.kind == STORE_GET)
		loop_stay_awake(READ_US);
	/* Only now, so that a new filter's reading comes after the put. */
	if (op.kind == STORE_PUT || op.kind == STORE_PUT_IF_NEW)
		filter_add(&op.key);
	return copy;
}

void store_release(struct store_op *op)
{
	if (op && !op->done) {
		op->task = nullptr;
	} else if (op) {
		blob_unref(op->blob);
		json_decref(op->params);
		text_fini(&op->text);
		free(op);
	}
}
