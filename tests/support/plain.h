/* One plain call of NVRTC, with the toolkit's headers searched last: what jitd must equal, and
 * beat. */
#pragma once

#include "protocol/text.h"

/* `flags` may hold +EXPRESSION, whose symbol is then added to the log. Safe on any thread. */
bool plain_nvrtc(const char *name, const char *source, const char *const *flags,
		 struct text *output, struct text *log);
