/*
 * The folders of a CUDA C++ request: its source's and those of -I. A folder that lies in another is
 * described by way of that one, which leaves a few bases. Keys hold only this layout, and manifests
 * name files by base, so the same tree hits wherever it is.
 */
#pragma once

#include "protocol/digest.h"

constexpr int BASE_TOOLKIT = 0xFFFE;
constexpr int BASE_NONE = 0xFFFF;

/* The bases whose own spelling reached a result. The last bit stands for all later bases too. */
typedef uint64_t pins;
constexpr pins ALL_PINS = UINT64_MAX;

/* For a compile without the toolkit's headers: no path starts so, since none holds this byte. */
#define NO_TOOLKIT "\xFF"

static inline pins pin_of(unsigned base)
{
	return base >= BASE_TOOLKIT ? 0 : (pins)1 << (base < 63 ? base : 63);
}

struct folder {
	struct blob *path; /* with its last slash; empty for the working folder */
	unsigned base;     /* the folder that it lies in, which may be itself */
};

/* Starts as {}. */
struct folders {
	struct folder *all; /* the source's first */
	unsigned count;
	const char *toolkit; /* the prefix under which the compiler sees the toolkit's headers */
};

extern const struct folders no_folders;

/* False when out of memory. Add all, and then settle once. */
bool folders_add(struct folders *folders, struct bytes path);
/* For one file that may have any name. */
bool folders_add_file(struct folders *folders, struct bytes path);
void folders_settle(struct folders *folders, const char *toolkit);
void folders_fini(struct folders *folders);

/* The base that a path lies under. */
unsigned folders_base_of(const struct folders *folders, struct bytes path);

/* Empty for BASE_NONE. */
struct bytes folders_prefix(const struct folders *folders, unsigned base);

void folders_hash_layout(const struct folders *folders, struct hasher *hasher);
struct digest folders_digest(const struct folders *folders, pins pinned);

/* In a stored log, a base is this byte, its number in decimal, and this byte again. */
constexpr char BASE_MARK = '\x1F';

/* Appends a stored log with the paths of these folders. */
void folders_expand(const struct folders *folders, struct bytes log, struct text *out);
