#include "daemon/headers/warm_sets.h"

#include <unistd.h>
#include <utlist.h>

#include "daemon/log.h"
#include "daemon/settings.h"
#include "protocol/io.h"

constexpr int MAX_SETS = 256;

struct warm *warm_sets;
uint64_t warm_readied;

static struct path folder;

uint64_t warm_max_size(void)
{
	return settings.cache_warm_headers < settings.cache_max_size ? settings.cache_warm_headers
								     : settings.cache_max_size;
}

const char *warm_folder(uid_t user)
{
	static struct path path;

	path_format(&path, "%s/%u", folder.text, user);
	if (access(path.text, F_OK) < 0)
		io_make_folder(path.text, 0700);
	return path.text;
}

struct path warm_path(const struct warm *warm)
{
	struct path path;

	path_format(&path, "%s/%u/%lu.pch", folder.text, warm->user, warm->serial);
	return path;
}

void warm_empty(struct warm *warm)
{
	const struct path path = warm_path(warm);

	run_fini(&warm->run);
	answers_free(warm->answers);
	warm->answers = nullptr;
	warm->stamp.size = 0;
	warm->state = IMPOSSIBLE;
	unlink(path.text);
}

void warm_drop(struct warm *warm)
{
	warm_empty(warm);
	task_forget(&warm->task);
	DL_DELETE(warm_sets, warm);
	blob_unref(warm->prefix);
	free(warm);
}

void warm_start(const char *cache_folder)
{
	path_format(&folder, "%s/warm", cache_folder);
	io_remove_tree(folder.text);
}

void warm_stop(void)
{
	while (warm_sets)
		warm_drop(warm_sets);
}

void warm_make_room(void)
{
	struct warm *warm;
	struct warm *next;
	uint64_t size = 0;
	size_t count = 0;

	DL_FOREACH(warm_sets, warm) {
		size += warm->stamp.size;
		count++;
	}
	DL_FOREACH_SAFE(warm_sets, warm, next) {
		if (warm->state != MAKING &&
		    (count > MAX_SETS || (size > warm_max_size() && warm->stamp.size))) {
			size -= warm->stamp.size;
			/* That it was made in vain still counts against making more. */
			if (count <= MAX_SETS && !warm->used) {
				warm_empty(warm);
				continue;
			}
			count--;
			warm_drop(warm);
		}
	}
}

struct warm *warm_find(uint64_t serial)
{
	struct warm *warm = nullptr;

	if (serial)
		DL_SEARCH_SCALAR(warm_sets, warm, serial, serial);
	return warm;
}

struct warm *warm_add(const struct digest *key, struct blob *prefix, uid_t user)
{
	static uint64_t last_serial;
	struct warm *warm = allocate(sizeof(*warm));

	warm_make_room();
	warm->key = *key;
	warm->prefix = prefix;
	warm->user = user;
	warm->serial = ++last_serial;
	warm->created_at = loop_now();
	DL_APPEND(warm_sets, warm);
	return warm;
}

void warm_write_status(struct text *out)
{
	uint64_t in_state[IMPOSSIBLE + 1] = {};
	const struct warm *warm;
	uint64_t size = 0;

	DL_FOREACH(warm_sets, warm) {
		in_state[warm->state]++;
		size += warm->stamp.size;
	}
	text_add_number_member(out, "ready", in_state[READY]);
	text_add_number_member(out, "making", in_state[MAKING]);
	text_add_number_member(out, "bytes", size);
}
