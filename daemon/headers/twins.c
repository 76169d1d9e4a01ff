#include "daemon/headers/twins.h"

#include <stdlib.h>

static int by_file(const void *left, const void *right)
{
	const struct fact *a = ((const struct sighting *)left)->fact;
	const struct fact *b = ((const struct sighting *)right)->fact;

	if (a->stamp.inode != b->stamp.inode)
		return a->stamp.inode < b->stamp.inode ? -1 : 1;
	if (a->stamp.device != b->stamp.device)
		return a->stamp.device < b->stamp.device ? -1 : 1;
	return memcmp(&a->digest, &b->digest, sizeof(a->digest));
}

void twins_find(struct sighting *files, size_t count)
{
	if (count)
		qsort(files, count, sizeof(*files), by_file);
	for (size_t start = 0, end = 0; start < count; start = end) {
		unsigned first = files[start].index;

		for (; end < count && by_file(&files[start], &files[end]) == 0; end++)
			first = files[end].index < first ? files[end].index : first;
		for (size_t i = start; i < end; i++)
			files[i].first = first;
	}
}
