/* Works out whether a request's folders, or the clock, reached what was compiled. */
#pragma once

#include "daemon/worker/macros.h"
#include "daemon/worker/program.h"
#include "protocol/includes.h"

struct reach {
	pins pinned;
	pins in_text; /* of those, the ones that the text alone calls for */
	bool clock;
	bool pastes_clock; /* a name of the clock may be built */
	bool main_name;    /* __BASE_FILE__ may be used */
	bool asks_place;   /* a function may take the place of whoever calls it */
	bool shows_hiding; /* a declaration may mean something else in the header that hides it */

	/* For warm headers to remember. */
	struct macros paths, clocks;
	struct includes includes;
};

/* Looks at all text that was read, and at the output. `out` starts as {}. */
void reach_find(const struct program *program, struct bytes output, struct reach *out);
void reach_fini(struct reach *reach);

/* Appends the members that `warm_notes` will have when these warm headers are used. */
void reach_write_notes(const struct reach *reach, struct text *out);

/* Appends a log with marks in place of the bases, for folders_expand(). */
void reach_mark_log(const struct program *program, struct bytes log, struct text *out);
