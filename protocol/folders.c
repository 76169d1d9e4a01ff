#include "protocol/folders.h"

#include <stdlib.h>

#include "protocol/span.h"

const struct folders no_folders = { .toolkit = NO_TOOLKIT };

static bool add(struct folders *folders, struct bytes path, bool lacks_slash)
{
	struct folder *grown = array_grow(folders->all, folders->count, sizeof(*grown));
	struct blob *copy = grown ? blob_new(path.size + lacks_slash) : nullptr;

	folders->all = grown ? grown : folders->all;
	if (!copy)
		return false;
	memcpy(copy->data, path.data, path.size);
	if (lacks_slash)
		copy->data[path.size] = '/';
	folders->all[folders->count++] = (struct folder){ .path = copy };
	return true;
}

bool folders_add(struct folders *folders, struct bytes path)
{
	return add(folders, path, path.size && path.data[path.size - 1] != '/');
}

bool folders_add_file(struct folders *folders, struct bytes path)
{
	return add(folders, path, false);
}

static bool lies_in(struct bytes path, const struct blob *folder)
{
	return folder->size ? bytes_start_with(path, folder->data) : !bytes_start_with(path, "/");
}

/* Of the folders that hold a path, the outermost. */
static unsigned outermost(const struct folders *folders, struct bytes path)
{
	unsigned best = BASE_NONE;

	for (unsigned i = 0; i < folders->count; i++)
		if ((best == BASE_NONE ||
		     folders->all[i].path->size < folders->all[best].path->size) &&
		    lies_in(path, folders->all[i].path))
			best = i;
	return best;
}

void folders_settle(struct folders *folders, const char *toolkit)
{
	folders->toolkit = toolkit;
	for (unsigned i = 0; i < folders->count; i++)
		folders->all[i].base = outermost(folders, blob_bytes(folders->all[i].path));
}

void folders_fini(struct folders *folders)
{
	for (unsigned i = 0; i < folders->count; i++)
		blob_unref(folders->all[i].path);
	free(folders->all);
	*folders = (struct folders){};
}

unsigned folders_base_of(const struct folders *folders, struct bytes path)
{
	return bytes_start_with(path, folders->toolkit) ? BASE_TOOLKIT : outermost(folders, path);
}

struct bytes folders_prefix(const struct folders *folders, unsigned base)
{
	if (base < folders->count)
		return blob_bytes(folders->all[base].path);
	return bytes_of(base == BASE_TOOLKIT ? folders->toolkit : "");
}

void folders_hash_layout(const struct folders *folders, struct hasher *hasher)
{
	hasher_add(hasher, "toolkit", bytes_of(folders->toolkit));
	for (const struct folder *at = folders->all; at < folders->all + folders->count; at++) {
		/* A folder that is spelled like the toolkit's is the toolkit's, wherever the rest
		 * lie. */
		bool fixed = bytes_start_with(blob_bytes(at->path), folders->toolkit);

		hasher_add(hasher, "base",
			   (struct bytes){ (const char *)&at->base, fixed ? 0 : sizeof(at->base) });
		hasher_add(hasher, "within",
			   bytes_after(blob_bytes(at->path),
				       fixed ? 0 : folders_prefix(folders, at->base).size));
	}
}

struct digest folders_digest(const struct folders *folders, pins pinned)
{
	struct hasher hasher;

	hasher_init(&hasher);
	for (unsigned i = 0; i < folders->count; i++)
		if (pinned & pin_of(i))
			hasher_add(&hasher, "folder", folders_prefix(folders, i));
	return hasher_finish(&hasher);
}

void folders_expand(const struct folders *folders, struct bytes log, struct text *out)
{
	uint64_t base;

	for (struct bytes part; bytes_split(&log, BASE_MARK, &part);) {
		text_add_bytes(out, part);
		if (bytes_split(&log, BASE_MARK, &part) && span_number(part, &base))
			text_add_bytes(out, folders_prefix(folders, (unsigned)base));
	}
}
