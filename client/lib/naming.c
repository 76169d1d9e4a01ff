#include "client/lib/naming.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "protocol/message.h"

constexpr int GLIMPSE_SIZE = 128;

/* Judges by the size and the end alone. */
static bool seems_new(struct naming *naming, struct bytes source)
{
	const uint64_t hash = XXH3_64bits_withSeed(source.data + source.size - GLIMPSE_SIZE,
						   GLIMPSE_SIZE, source.size);
	uint32_t *place = &naming->glimpses[hash % COUNT(naming->glimpses)];
	const uint32_t was = *place;

	*place = (uint32_t)(hash >> 32);
	return *place != was;
}

struct source_name naming_choose(struct naming *naming, struct bytes source, bool is_alone)
{
	const bool is_new = seems_new(naming, source);
	const bool has_secret = naming->has_secret == SECRET_KNOWN;

	if (has_secret && !(is_new && is_alone && naming->is_in_run))
		return (struct source_name){ "umac", fingerprint_of(&naming->secret, source),
					     is_new };

	const struct digest digest = digest_of(source);

	return (struct source_name){ "sha256", digest_hex(&digest), is_new, has_secret };
}

void naming_write_fingerprint(const struct naming *naming, const struct source_name *name,
			      struct bytes source, struct text *line)
{
	const struct digest_hex fingerprint = fingerprint_of(&naming->secret, source);

	message_begin_request(line, 0, "fingerprint");
	text_format(line, "{\"umac\":\"%s\",\"sha256\":\"%s\"}", fingerprint.text, name->hex.text);
	message_end(line, nullptr, 0);
}

/* The daemon has mostly been told the fingerprints of what it has in memory. */
void naming_learn(struct naming *naming, const struct source_name *name, struct bytes result)
{
	if (name->is_new)
		naming->is_in_run = !bytes_are(span_member(result, "tier"), "\"memory\"");
}
