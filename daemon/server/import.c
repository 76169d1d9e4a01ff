/* The method import: one entry of a bundle. It is for all if the owner imports it, and otherwise
 * for its user alone. */
#include "daemon/cache/cache.h"
#include "daemon/cache/catalog.h"
#include "daemon/cache/key.h"
#include "daemon/cache/manifest.h"
#include "daemon/cache/packing.h"
#include "daemon/headers/results.h"
#include "daemon/server/call.h"
#include "daemon/settings.h"
#include "protocol/places.h"

struct import {
	struct digest packed_key;
	struct bytes packed;
	uint64_t most;
	struct chore chore;
	struct entry entry;
	struct results results;
	struct store_op *op;
};

/* A later stage is keyed on the output's digest, and the daemon itself looks at the toolkit's
 * paths. */
static bool is_honest(const struct entry *entry)
{
	const struct digest digest = digest_of(entry->parts[PART_OUTPUT]);
	struct manifest manifest = {};

	manifest_open(entry->parts[PART_MANIFEST], &manifest);
	for (struct manifest_item item; manifest_next(&manifest.items, &item);)
		if (item.base == BASE_TOOLKIT && path_climbs_out(item.path))
			return false;
	return entry->ok && digest_equal(&digest, &entry->output_digest);
}

static void unpack(struct chore *chore)
{
	struct import *import = CONTAINER(chore, struct import, chore);
	struct packer packer = { .most = import->most };
	struct blob *value = nullptr;

	if (packer_unpack(&packer, &import->packed_key, import->packed, &value) && value &&
	    entry_decode(value, &import->entry) && !is_honest(&import->entry))
		entry_fini(&import->entry);
	blob_unref(value);
	packer_fini(&packer);
}

static enum progress store(struct call *call, struct import *import, const json_t *about)
{
	const uid_t user = call->context.peer->user;
	const bool is_shared = peer_is_owner(call->context.peer);
	const bool has_list = json_object_get(about, "list");
	struct text description = {};
	struct digest key;

	if (!digest_parse(bytes_of(json_text(about, has_list ? "list" : "key")), &key))
		return FAIL(&call->context.error, JITD_INVALID,
			    "the entry's description has no key");
	key = is_shared ? key : key_for_user(&key, user);
	if (has_list) {
		import->results.key = key;
		AWAIT(results_load(&import->results, &call->context.task));

		const struct digest manifest = results_manifest_digest(&import->entry);

		key = results_add(&import->results, user, &import->entry, &manifest, KEEP_ALWAYS);
	} else {
		store_post((struct store_op){ STORE_PUT_IF_NEW, .key = key,
					      .blob = blob_ref(import->entry.blob) });
	}
	if (!is_shared)
		cache_add_importer(user);
	text_add_tree(&description, about);
	import->op = store_post((struct store_op){
		STORE_CALL, catalog_note, key, blob_copy(text_bytes(&description)),
		is_shared ? NOT_PRIVATE : PRIVATE_IMPORT, user, .task = &call->context.task });
	text_fini(&description);
	return DONE;
}

static enum progress advance(struct call *call)
{
	struct import *import = (struct import *)call->state;
	const struct message *message = call->context.message;
	const json_t *about = json_object_get(call->params, "about");

	if (import->chore.state == CHORE_NEW) {
		if (message->attachment_count != 1 || message->line->size > 1 << 20 ||
		    !digest_parse(bytes_of(json_text(call->params, "key")), &import->packed_key))
			return FAIL(
				&call->context.error, JITD_INVALID,
				"an import needs a key, a short description and one attachment");
		import->packed = blob_bytes(message->attachments[0]);
		import->most = settings.limits_request;
	}
	AWAIT(chore_run(&import->chore, &call->context.task, SIZE_MAX, unpack));
	if (!import->entry.blob)
		return FAIL(&call->context.error, JITD_INVALID,
			    "the entry is damaged, or larger than limits.request");
	if (!import->op)
		AWAIT(store(call, import, about));
	if (!import->op->done)
		return WAITING;
	text_add(&call->reply,
		 peer_is_owner(call->context.peer) ? "{\"shared\":true}" : "{\"shared\":false}");
	return DONE;
}

static void release(struct call *call)
{
	struct import *import = (struct import *)call->state;

	store_release(import->op);
	results_fini(&import->results);
	entry_fini(&import->entry);
}

const struct method import_method = { "import", (const char *const[]){ "key", "about", nullptr },
				      .state_size = sizeof(struct import), .advance = advance,
				      .release = release };
