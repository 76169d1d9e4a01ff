/* The items that are read from a manifest are written as the same bytes again. */
#include "daemon/cache/manifest.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct manifest manifest;
	struct text again = {};

	if (!manifest_open((struct bytes){ (const char *)data, size }, &manifest))
		return 0;

	const struct bytes items = manifest.items;

	for (struct manifest_item item; manifest_next(&manifest.items, &item);)
		manifest_add(&again, &item);
	EXPECT(again.size <= items.size &&
	       same_bytes(text_bytes(&again), (struct bytes){ items.data, again.size }));
	text_fini(&again);
	return 0;
}
