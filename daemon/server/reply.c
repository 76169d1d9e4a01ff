#include "daemon/server/reply.h"

#include "daemon/counters.h"
#include "protocol/io.h"

constexpr int AWAKE_US = 1000;

const char *const output_names[] = { "base64", "attachment", "none", nullptr };

void reply_write_origin(struct text *out, enum origin origin)
{
	static const char *const members[] = {
		[FROM_MEMORY] = ",\"cache\":\"hit\",\"tier\":\"memory\"",
		[FROM_DISK] = ",\"cache\":\"hit\",\"tier\":\"disk\"",
		[FROM_FARM] = ",\"cache\":\"hit\",\"tier\":\"farm\"",
		[FROM_JOINED] = ",\"cache\":\"joined\"",
		[FROM_RUN] = ",\"cache\":\"miss\"",
	};

	/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it has each origin. */
	text_add(out, members[origin]);
}

/* A program loads its kernels one after another, and waking up costs more than a hit. */
static void expect_next_hit(void)
{
	static uint64_t last_hit;
	const uint64_t now = clock_us();

	if (now - last_hit < (uint64_t)2 * AWAKE_US)
		loop_stay_awake(AWAKE_US);
	last_hit = now;
}

void reply_begin(struct call *call, bool ok, enum origin origin)
{
	counters.hits += origin <= FROM_FARM;
	counters.farm_hits += origin == FROM_FARM;
	counters.memory_hits += origin == FROM_MEMORY;
	counters.disk_hits += origin == FROM_DISK;
	counters.joined += origin == FROM_JOINED;
	counters.misses += origin == FROM_RUN;
	if (origin <= FROM_FARM)
		expect_next_hit();
	text_add(&call->reply, ok ? "{\"ok\":true" : "{\"ok\":false");
	reply_write_origin(&call->reply, origin);
}

void reply_add_output(struct call *call, const struct entry *entry, enum output_form form)
{
	const struct bytes output = entry->parts[PART_OUTPUT];
	struct text *out = &call->reply;

	if (!entry->ok)
		return;
	text_add_number_member(out, "size", output.size);
	if (form == OUTPUT_ATTACHMENT) {
		text_add(out, ",\"output\":{\"attachment\":0}");
		call_attach(call, entry_slice(entry, PART_OUTPUT));
	} else if (form == OUTPUT_BASE64) {
		text_add_key(out, "output");
		text_add_base64(out, output);
	}
}

void reply_add_outputs(struct call *call, const struct entry *entry)
{
	text_format(&call->reply, ",\"outputs\":%.*s", BYTES_ARGS(entry->parts[PART_INDEX]));
	call_attach(call, entry_slice(entry, PART_OUTPUT));
}
