/*
 * Most of what a compiler looks for is not there. A folder whose stamp is as before has gained no
 * entry, so one look at it answers for all that was missing in it.
 */
#pragma once

#include "protocol/facts.h"

/*
 * Whether `folder` has none of `entries`, which have a slash between each two. The fact is a file,
 * with the digest of `name` if so. It has the folder's stamp, where that can be trusted.
 */
struct fact absent_look(const char *name, const char *folder, const char *entries,
			bool with_digest);
