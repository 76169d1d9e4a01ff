/* How an option is declared. Parsing, checking, keys, flags and help all come from this. */
#pragma once

#include "protocol/error.h"
#include "protocol/text.h"

struct option_set;

enum option_type {
	OPTION_SWITCH,  /* a boolean that the compiler takes as a bare flag */
	OPTION_BOOLEAN, /* one that it takes as =true or =false */
	OPTION_NUMBER,  /* from min to max, or one of `words` */
	OPTION_LEVEL,   /* a number that may follow an O */
	OPTION_WORD,    /* one of `words` */
	OPTION_RANK,    /* one of `words`, or its place among them */
	OPTION_CHOICE,  /* a boolean, or one of `words` */
	OPTION_ARCH,
	OPTION_VERSION, /* 8.2 or 82 */
	OPTION_BLOCK,   /* x, x,y or x,y,z */
	OPTION_NAMES,   /* a list, in order; commas separate items, and repeats add to it */
	OPTION_ARCHS,   /* such a list of architectures */
	OPTION_TEXT,
	OPTION_PLACE, /* a boolean, or a path */
	OPTION_TEXTS, /* a list, in order, to which each repeat adds one item */
	OPTION_FLAGS, /* more flags: of the family `nested`, if that is set */
};

enum option_use {
	USE_COMPILER, /* reaches the compiler, and is in the key */
	USE_DAEMON,   /* jitd itself acts on it */
	USE_IGNORED,  /* accepted, and without effect */
	USE_REFUSED,  /* `help` says why */
};

struct option_info {
	const char *name;
	const char *flag;       /* after "--"; null for an option that no compiler knows */
	const char *short_flag; /* after "-" */
	enum option_type type;
	const char *help;
	const char *fallback; /* an unconditional default, which the canonical form drops */
	const char *words;    /* separated by spaces, as are the aliases */
	const char *aliases;
	unsigned min, max;
	enum option_use use;
	const char *means;     /* the flag that this one stands for */
	const char *lowers_to; /* the option of a later family that gets the value too */
	const char *sorts_as;  /* shared by lists whose items keep one order between them */
	const char *true_is;   /* the word that true stands for */
	const struct option_family *nested;
};

struct option_family {
	const char *name;
	const char *title;
	const struct option_info *options;
	size_t count;
	/* Refuses conflicts, and settles options that depend on each other. May be null. */
	int (*resolve)(struct option_set *set, struct error *err);
};

extern const struct option_family link_family, cuda_family, ptx_family, request_family,
	driver_family, tvm_family;

/* Every family, in the order in which they claim a name, ending with null. */
extern const struct option_family *const option_families[];

/* Appends the one canonical spelling of `value`. Appending nothing means "not given". */
int option_parse_value(const struct option_info *option, struct bytes value, struct text *out,
		       struct error *err);

/* Appends what the option takes, in words. */
void option_describe_values(const struct option_info *option, struct text *out);

/* The value that an option has when it is not given, if that is always the same. */
const char *option_fallback(const struct option_info *option);

bool same_word(struct bytes word, struct bytes given);

/* 1, 0, or -1 for a word that is not a boolean. */
int parse_boolean(struct bytes word);

static inline bool option_is_boolean(const struct option_info *option)
{
	return option->type == OPTION_SWITCH || option->type == OPTION_BOOLEAN;
}

static inline bool option_may_be_boolean(const struct option_info *option)
{
	return option_is_boolean(option) || option->type == OPTION_CHOICE ||
	       option->type == OPTION_PLACE;
}

static inline bool option_has_commas(const struct option_info *option)
{
	return option->type == OPTION_NAMES || option->type == OPTION_ARCHS;
}

static inline bool option_is_list(const struct option_info *option)
{
	return option_has_commas(option) || option->type >= OPTION_TEXTS;
}
