/* The methods that look at the cache's entries, or remove some. Each reply is one page. */
#include "daemon/cache/cache.h"
#include "daemon/cache/catalog.h"
#include "daemon/cache/manifest.h"
#include "daemon/server/call.h"

struct paging {
	struct store_op *op, *read;
	struct entry entry;
};

static enum progress await_page(struct call *call, store_call *work)
{
	struct paging *paging = (struct paging *)call->state;

	if (!paging->op) {
		cache_report_use();
		paging->op = store_post((struct store_op){
			STORE_CALL, work, .user = call->context.peer->user,
			.sees_all = peer_is_owner(call->context.peer),
			.params = json_deep_copy(call->params), .task = &call->context.task });
	}
	if (!paging->op->done)
		return WAITING;
	return paging->op->text.failed ? FAIL_NO_MEMORY(&call->context.error) : DONE;
}

static enum progress list(struct call *call)
{
	const struct paging *paging = (struct paging *)call->state;

	AWAIT(await_page(call, catalog_list));
	text_format(&call->reply, "{%s}", text_string(&paging->op->text));
	if (json_flag(call->params, "contents"))
		call_attach(call, blob_slice(paging->op->blob));
	return DONE;
}

static void write_files(const struct entry *entry, struct text *out)
{
	struct manifest manifest = {};
	uint64_t absent = 0;

	manifest_open(entry->parts[PART_MANIFEST], &manifest);
	text_add(out, ",\"files\":[");
	for (struct manifest_item item; manifest_next(&manifest.items, &item);) {
		absent += item.kind != ITEM_FILE && item.kind != ITEM_FOLDER;
		if (item.kind == ITEM_FILE) {
			text_add_comma(out);
			text_add_json(out, item.path);
		}
	}
	text_add(out, "]");
	text_add_number_member(out, "absent_paths", absent);
}

/* The listing says whether the caller may see it. */
static enum progress show(struct call *call)
{
	struct paging *paging = (struct paging *)call->state;
	const struct entry *entry = &paging->entry;
	struct bytes row = {};
	struct bytes other;
	struct text log = {};
	struct digest key;

	AWAIT(await_page(call, catalog_list));

	struct span_walk walk =
		span_walk(bytes_after(text_bytes(&paging->op->text), strlen("\"entries\":")), '[');
	const bool is_one = span_next(&walk, nullptr, &row) && !span_next(&walk, nullptr, &other);

	if (is_one && digest_parse(span_unquote(span_member(row, "key")), &key))
		AWAIT(cache_read(&key, &call->context.task, &paging->read, &paging->entry));
	if (!entry->blob)
		return FAIL(&call->context.error, JITD_INVALID,
			    "%s of your entries has a key that starts with '%s'",
			    row.size && !is_one ? "more than one" : "none",
			    json_text(call->params, "key"));
	text_add_bytes(&call->reply, (struct bytes){ row.data, row.size - 1 });
	text_add_number_member(&call->reply, "output_bytes", entry->parts[PART_OUTPUT].size);
	text_add_number_member(&call->reply, "compile_ms", entry->spent_ms);
	folders_expand(
		&no_folders,
		entry->parts[entry->parts[PART_VERBOSE_LOG].size ? PART_VERBOSE_LOG : PART_LOG],
		&log);
	text_add_key(&call->reply, "log");
	text_add_json(&call->reply, text_bytes(&log));
	text_fini(&log);
	write_files(entry, &call->reply);
	text_add(&call->reply, "}");
	call_attach(call, entry_slice(entry, PART_OUTPUT));
	return DONE;
}

static enum progress drop(struct call *call, store_call *work)
{
	const struct paging *paging = (struct paging *)call->state;

	AWAIT(await_page(call, work));
	for (size_t i = 0; i < paging->op->blob->size / sizeof(struct digest); i++)
		cache_forget((const struct digest *)paging->op->blob->data + i);
	text_format(&call->reply, "{%s}", text_string(&paging->op->text));
	return DONE;
}

static enum progress remove_entries(struct call *call)
{
	return drop(call, catalog_remove);
}

static enum progress collect(struct call *call)
{
	return drop(call, catalog_collect);
}

static enum progress verify(struct call *call)
{
	return drop(call, catalog_verify);
}

static void release(struct call *call)
{
	struct paging *paging = (struct paging *)call->state;

	store_release(paging->op);
	store_release(paging->read);
	entry_fini(&paging->entry);
}

#define PARAMS(...)                                                                         \
	(const char *const[]){ __VA_ARGS__, nullptr }, .state_size = sizeof(struct paging), \
		.release = release

const struct method list_method = {
	"list", PARAMS("after", "key", "name", "stage", "arch", "user", "since_s", "contents"),
	.advance = list
};
const struct method show_method = { "show", PARAMS("key"), .advance = show };
const struct method remove_method = { "remove", PARAMS("keys"), .advance = remove_entries };
const struct method gc_method = { "gc", PARAMS("after", "max_bytes", "unused_s"),
				  .owner_only = true, .advance = collect };
const struct method verify_method = { "verify", PARAMS("after"), .owner_only = true,
				      .advance = verify };
