/* A source tree, and every kind of change to it that a cache must notice. */
#pragma once

#include "tests/support/test.h"

void put(const char *path, const char *text);
const char *padding(void);
void let_stamps_settle(void);

/* Includes "value.h", and stores its VALUE. */
extern const char *const value_source;

/* The pattern of src/k.cu, which takes a number. It compiles with -Inear -Ifar. */
extern const char *const tree_source;
void tree_plant(void);
void tree_put_value(const char *path, const char *macro);
/* Makes one random change. `compare` is called while the tree does not compile. */
void tree_change(void (*compare)(void), void (*edit_during_a_compile)(void));

/*
 * Starts of a source that name ~/a/value.h by its absolute path, each in another way. They define
 * VALUE as that file does; those with __has_include give 11 if it is there, and 22 if not.
 */
constexpr int ABSOLUTE_INCLUDES = 9;
const char *absolute_include(int way);
