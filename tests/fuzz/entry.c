/* An entry that decodes has the same parts when it is encoded again, and a row unpacks or is
 * refused. */
#include "daemon/cache/entry.h"

#include "daemon/cache/packing.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct blob *blob = blob_copy((struct bytes){ (const char *)data, size });
	struct packer packer = {};
	struct blob *unpacked;
	struct entry entry;
	struct entry again;

	if (entry_decode(blob, &entry)) {
		struct blob *encoded = entry_encode(&entry);

		EXPECT(entry_decode(encoded, &again) && again.ok == entry.ok);
		for (int i = 0; i < PART_COUNT; i++)
			EXPECT(same_bytes(entry.parts[i], again.parts[i]));
		entry_fini(&entry);
		entry_fini(&again);
		blob_unref(encoded);
	}
	if (packer_unpack(&packer, &(struct digest){}, blob_bytes(blob), &unpacked)) {
		EXPECT(unpacked != nullptr);
		blob_unref(unpacked);
	}
	packer_fini(&packer);
	blob_unref(blob);
	return 0;
}
