/*
 * A request's option set. Add to it in any spelling, resolve it once, and then read its canonical
 * form, which is per family, because each family belongs to one stage.
 */
#pragma once

#include <jansson.h>

#include "protocol/digest.h"
#include "protocol/options/option.h"

/* An option, with the family that it was found in. */
struct option_ref {
	const struct option_family *family;
	const struct option_info *option;
};

struct option_value {
	struct option_ref ref;
	char *value;
};

struct option_set {
	enum jitd_language language;
	bool linking;                /* it is for a link, or for one of a link's sources */
	struct option_value *values; /* an item of a list is a value of its own */
	size_t count;
	const struct option_family *only; /* while nested flags are read, or always for TVM's */
	unsigned depth;
	bool resolved;
};

/* set.c */
void options_init(struct option_set *set, enum jitd_language language);
void options_fini(struct option_set *set);

/* Checks and takes a value as a user spelled it. The last one wins, but a list grows. */
int options_add(struct option_set *set, struct option_ref ref, struct bytes value,
		struct error *err);

/* These take an option's own name. */
int options_put(struct option_set *set, const struct option_family *family, const char *name,
		const char *value, struct error *err);
void options_unset(struct option_set *set, const struct option_family *family, const char *name);
const char *options_get(const struct option_set *set, const struct option_family *family,
			const char *name);
bool options_is(const struct option_set *set, const struct option_family *family, const char *name,
		const char *value);
unsigned options_number(const struct option_set *set, const struct option_family *family,
			const char *name, unsigned if_absent);

/* Walks the items of a list; `*at` starts as 0. Null at the end. */
const char *options_next(const struct option_set *set, const struct option_family *family,
			 const char *name, size_t *at);

/*
 * lookup.c: these fail with the nearest known name, which is slow to find; `err` may be null. A
 * flag comes with its dashes.
 */
int options_find_name(const struct option_set *set, struct bytes name, struct option_ref *out,
		      struct error *err);
int options_find_flag(const struct option_set *set, struct bytes flag, struct option_ref *out,
		      struct error *err);

/* What an option with `lowers_to` comes to in this set. False if nothing here has it. */
bool options_find_lowered(const struct option_set *set, struct option_ref ref,
			  struct option_ref *out);

bool options_have_family(const struct option_set *set, const struct option_family *family);

/* spelling.c */

/* An object, an array of flags, or a string in any of the three spellings. */
int options_add_json(struct option_set *set, const json_t *json, struct error *err);
int options_add_string(struct option_set *set, struct bytes string, struct error *err);

/* Whether options_add_string() would read it as flags. */
bool options_are_flags(struct bytes string);

/* Splits a command line at white space outside quotes, appending each word and a NUL. */
int split_words(struct bytes line, struct text *words, struct error *err);

/* flags.c: `words` each end with a NUL. */
int options_add_flags(struct option_set *set, struct bytes words, struct error *err);
/* Reads the flag `word`, which is not empty, taking its value from `rest` if it has none. */
int options_add_flag(struct option_set *set, struct bytes word, struct bytes *rest,
		     const struct option_info **option, struct error *err);

/* cuda.c: makes `emit` and the options that imply one agree. Comes before options_resolve(). */
int options_settle_emit(struct option_set *set, enum jitd_emit *emit, struct error *err);

/* link.c: appends nvJitLink's flags as JSON strings with commas between. */
void link_write_flags(const struct option_set *set, struct text *out);

/* driver.c: says which of its options have no effect here. */
void driver_write_notes(const struct option_set *set, struct text *log);

/* What the driver makes of CU_JIT_THREADS_PER_BLOCK. */
unsigned driver_block_reached(unsigned threads);

/* canonical.c */

/* Refuses conflicts, drops defaults and sorts. After a later change it only sorts again. */
int options_resolve(struct option_set *set, struct error *err);
/* `except` names an option to leave out, or is empty. */
void options_hash(const struct option_set *set, const struct option_family *family,
		  const char *except, struct hasher *hasher);

/* Appends the compiler's flags as JSON strings with commas between, leaving out `except`. */
void options_write_flags(const struct option_set *set, const struct option_family *family,
			 const char *except, struct text *out);

/* Appends the members `options` and `options_hash`, which cover all stages. */
void options_write_canonical(const struct option_set *set, struct text *out);
