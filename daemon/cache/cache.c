#include "daemon/cache/cache.h"

#include <malloc.h>

#include "daemon/cache/filter.h"
#include "daemon/cache/memo.h"
#include "daemon/cache/shelf.h"
#include "daemon/settings.h"

constexpr int MINUTE_MS = 60 * 1000;
constexpr int REPORT_USE_MS = 5000;

static struct memory memory;
static uv_timer_t report_timer;
static struct text importers; /* ids */

/* Hits in memory must count as use on disk too, or the busiest entries would be evicted first. */
void cache_report_use(void)
{
	struct blob *keys = memory_take_used(&memory);

	if (keys)
		store_post((struct store_op){ .kind = STORE_TOUCH, .blob = keys });
}

static void on_report_timer(uv_timer_t *timer)
{
	uv_timer_stop(timer);
	cache_report_use();
}

int cache_start(const char *folder, struct error *err)
{
	memory.max_size = settings.cache_memory;
	memo_start(folder);
	if (store_start(folder, cache_add_importer, err) < 0)
		return -1;
	/* Elsewhere a compile follows each miss, beside which the trip to the disk is nothing. */
	if (*settings.farm_url)
		filter_start();
	return 0;
}

void cache_resize(void)
{
	cache_report_use();
	memory_resize(&memory, settings.cache_memory);
	store_post((struct store_op){ .kind = STORE_RESIZE, .size = settings.cache_max_size });
}

static void rest(struct database *database, struct store_op *)
{
	database_rest(database);
	malloc_trim(0);
}

void cache_rest(void)
{
	store_post((struct store_op){ STORE_CALL, rest });
}

void cache_stop(void)
{
	cache_report_use();
	filter_stop();
	store_stop();
	memory_fini(&memory);
	memo_stop();
	text_fini(&importers);
}

const struct entry *cache_find(const struct digest *key)
{
	const struct entry *entry = memory_get(&memory, key, loop_now());

	if (entry)
		timer_repeat(&report_timer, on_report_timer, REPORT_USE_MS);
	return entry;
}

static void remember(const struct digest *key, const struct entry *entry, uint64_t expires)
{
	cache_report_use();
	memory_put(&memory, key, entry, expires);
}

enum progress cache_read(const struct digest *key, struct task *task, struct store_op **op,
			 struct entry *out)
{
	if (!*op && filter_rules_out(key) && !shelf_has(key))
		return DONE;
	if (!*op)
		*op = store_post((struct store_op){ .kind = STORE_GET, .key = *key, .task = task });
	if (!(*op)->done)
		return WAITING;
	if ((*op)->blob && entry_decode((*op)->blob, out)) {
		/* Something newer may have been put under the key meanwhile. */
		if (!cache_find(key))
			remember(key, out, UINT64_MAX);
		if (!cache_find(key))
			store_post((struct store_op){ .kind = STORE_TOUCH,
						      .blob = blob_copy(digest_bytes(key)) });
	}
	store_release(*op);
	*op = nullptr;
	return DONE;
}

void cache_put(const struct digest *key, const struct entry *entry, enum keep keep)
{
	if (keep == KEEP_NEVER)
		return;
	remember(key, entry, keep == KEEP_MINUTE ? loop_now() + MINUTE_MS : UINT64_MAX);
	if (keep == KEEP_ALWAYS)
		store_post((struct store_op){
			.kind = STORE_PUT, .key = *key, .blob = blob_ref(entry->blob) });
}

void cache_put_copy(const struct digest *key, const struct entry *entry)
{
	remember(key, entry, UINT64_MAX);
	store_post((struct store_op){
		.kind = STORE_PUT_IF_NEW, .key = *key, .blob = blob_ref(entry->blob) });
}

const struct memory *cache_memory(void)
{
	return &memory;
}

void cache_forget(const struct digest *key)
{
	memory_remove(&memory, key);
	filter_count_removal();
}

bool cache_is_new_to(const struct digest *key, uid_t user)
{
	return memory_add_user(&memory, key, user);
}

bool cache_has_importer(uid_t user)
{
	for (size_t i = 0; i < importers.size / sizeof(user); i++)
		if (((const uid_t *)importers.data)[i] == user)
			return true;
	return false;
}

void cache_add_importer(uid_t user)
{
	if (!cache_has_importer(user))
		text_add_bytes(&importers, (struct bytes){ (const char *)&user, sizeof(user) });
}
