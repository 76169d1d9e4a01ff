#define TABLE_BUCKETS_LOG2 10U
#include "daemon/headers/known.h"

#include "daemon/cache/manifest.h"
#include "daemon/cache/memo.h"
#include "daemon/headers/twins.h"

constexpr int BLOCK_SIZE = 32 << 10;

/* A request learns of thousands of paths, and forgets them all at once. */
struct block {
	struct block *next;
	size_t used, size;
	char data[];
};

/* Room that stays free until it is counted as used. */
static struct known *room_for(struct knowledge *knowledge, size_t size)
{
	struct block *block = knowledge->blocks;

	if (!block || block->size - block->used < size) {
		if (!(block = malloc(sizeof(*block) + BLOCK_SIZE + size)))
			return nullptr;
		*block = (struct block){ knowledge->blocks, 0, BLOCK_SIZE + size };
		knowledge->blocks = block;
	}
	return (struct known *)(block->data + block->used);
}

struct known *knowledge_of(struct knowledge *knowledge, unsigned base, struct bytes prefix,
			   struct bytes rest)
{
	const size_t length = prefix.size + rest.size;
	const size_t size =
		(sizeof(struct known) + length + alignof(struct known)) & -alignof(struct known);
	struct known *added = room_for(knowledge, size);
	struct known *found;
	unsigned hash;

	if (!added)
		return nullptr;
	*added = (struct known){ .base = base };
	*(char *)mempcpy(mempcpy(added->path, prefix.data, prefix.size), rest.data, rest.size) =
		'\0';
	HASH_VALUE(added->path, length, hash);
	HASH_FIND_BYHASHVALUE(hh, knowledge->first, added->path, length, hash, found);
	if (found)
		return found;
	HASH_ADD_BYHASHVALUE(hh, knowledge->first, path, length, hash, added);
	knowledge->blocks->used += size;
	return added;
}

void known_absorb(struct known *known, uid_t user)
{
	struct fact *fact = &known->fact;
	const struct bytes stamp = { (const char *)&fact->stamp, sizeof(fact->stamp) };

	if (fact->kind == FACT_FILE && fact->stamp.ctime && fact->has_digest)
		memo_put(user, stamp, &fact->digest, true);
	else if (fact->kind == FACT_FILE && fact->stamp.ctime)
		fact->has_digest = memo_get(user, stamp, &fact->digest);
	known->state = fact->kind != FACT_FILE || fact->has_digest ? COMPLETE : STAMPED;
}

static int by_folder(const struct known *a, const struct known *b)
{
	const struct bytes first = path_folder(a->path);
	const struct bytes second = path_folder(b->path);

	return first.size == second.size  ? strcmp(a->path, b->path)
	       : first.size < second.size ? -1
					  : 1;
}

void knowledge_write_manifest(struct knowledge *knowledge, const struct folders *folders,
			      struct text *out)
{
	/* A client looks at the files of one folder more quickly in a row. */
	HASH_SORT(knowledge->first, by_folder);
	const size_t count = HASH_COUNT(knowledge->first);
	struct sighting *files = calloc(count + 1, sizeof(*files));
	unsigned *twins = calloc(count + 1, sizeof(*twins));
	size_t file_count = 0;
	unsigned index = 0;

	out->failed |= !files || !twins;
	for (const struct known *at = files && twins ? knowledge->first : nullptr; at;
	     at = at->hh.next, index++)
		if (at->fact.kind == FACT_FILE)
			files[file_count++] = (struct sighting){ &at->fact, index };
	twins_find(files, file_count);
	for (size_t i = 0; i < file_count; i++)
		twins[files[i].index] = files[i].first;
	manifest_begin(out, folders, 0);
	index = 0;
	for (const struct known *at = twins ? knowledge->first : nullptr; at; at = at->hh.next)
		manifest_add(out,
			     &(struct manifest_item){ at->fact.kind == FACT_FILE     ? ITEM_FILE
						      : at->fact.kind == FACT_FOLDER ? ITEM_FOLDER
										     : ITEM_NOTHING,
						      BASE_NONE, bytes_of(at->path), twins[index++],
						      at->fact.digest });
	free(files);
	free(twins);
}

void knowledge_hash(const struct knowledge *knowledge, const struct folders *folders,
		    struct hasher *hasher)
{
	for (const struct known *known = knowledge->first; known; known = known->hh.next) {
		if (known->state != COMPLETE)
			continue;
		hasher_add(hasher, "path",
			   bytes_of(known->path + folders_prefix(folders, known->base).size));
		hasher_add(hasher, known->fact.kind == FACT_FOLDER ? "folder" : "file",
			   digest_bytes(&known->fact.digest));
	}
}

void knowledge_fini(struct knowledge *knowledge)
{
	HASH_CLEAR(hh, knowledge->first);
	for (struct block *block; (block = knowledge->blocks);) {
		knowledge->blocks = block->next;
		free(block);
	}
}
