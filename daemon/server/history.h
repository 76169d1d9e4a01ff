/* What each user has asked for: a description beside each entry that they used, and their recent
 * misses. */
#pragma once

#include "daemon/server/call.h"
#include "daemon/stages/product.h"

/* Appends the members that describe a request. */
typedef void describer(const void *subject, struct text *out);

describer describe_build, describe_exact;

/*
 * Notes that the call's user has had this ticket's entry. `list` is the key of its source, for a
 * result that has a manifest, and otherwise null.
 */
void history_note(const struct call *call, const struct ticket *ticket, const char *stage,
		  const struct digest *list, describer *describe, const void *subject);
/* `check` may be null. */
void history_note_miss(const struct call *call, const struct check *check, describer *describe,
		       const void *subject);
void history_note_product(const struct call *call, const struct product *product);
void history_note_bypass(const struct call *call, const char *reason, const char *detail);
/* One miss as JSON, with `at_us`, `request` and `files`. Null when out of memory. */
json_t *history_describe_miss(uint64_t at_us, const struct check *check, describer *describe,
			      const void *subject);
/* The user's, the newest first, as an array. */
json_t *history_recent(uid_t user, size_t most);
