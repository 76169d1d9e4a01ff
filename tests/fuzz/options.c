/* An option set in any spelling is refused with a message, or has a canonical form that is JSON. */
#include "protocol/options/set.h"
#include "protocol/span.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct blob *text = blob_copy((struct bytes){ (const char *)data, size });

	for (int kind = 0; kind < 3 && is_utf8(blob_bytes(text)); kind++) {
		struct text canonical = {};
		struct error err = {};
		struct option_set set;

		options_init(&set, kind ? JITD_CUDA : JITD_PTX);
		set.linking = kind == 2;
		if (options_add_string(&set, blob_bytes(text), &err) == 0 &&
		    options_resolve(&set, &err) == 0) {
			text_add(&canonical, "{");
			options_write_canonical(&set, &canonical);
			text_add(&canonical, "}");

			json_t *json = span_parse(text_bytes(&canonical), nullptr);

			EXPECT(json != nullptr);
			json_decref(json);
		} else {
			EXPECT(err.status != JITD_OK && *err.message);
		}
		text_fini(&canonical);
		options_fini(&set);
	}
	blob_unref(text);
	return 0;
}
