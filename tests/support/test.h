/* The frame of every test program. Each test runs in a process and a folder of its own. */
#pragma once

#include <check.h>

#include "tests/support/harness.h"

#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

/* Each program defines this. It returns why its tests cannot run here, or null. */
const char *add_tests(TCase *tests);

#define assert_has(text, part)                                                                  \
	do {                                                                                    \
		const char *text_ = (text);                                                     \
		ck_assert_msg(strstr(text_, (part)), "'%s' is not in: %.2000s", (part), text_); \
	} while (0)

#define assert_exit(command, expected)                                                      \
	do {                                                                                \
		const struct ran ran_ = (command);                                          \
		ck_assert_msg(ran_.status == (expected), "exit status %d: %.1500s %.1500s", \
			      ran_.status, ran_.out, ran_.err);                             \
	} while (0)

#define assert_same_bytes(a, b)                                                        \
	do {                                                                           \
		const struct bytes a_ = (a);                                           \
		const struct bytes b_ = (b);                                           \
		ck_assert_uint_eq(a_.size, b_.size);                                   \
		ck_assert_msg(memcmp(a_.data, b_.data, a_.size) == 0, "bytes differ"); \
	} while (0)

/* Runs `jitctl --json ARGUMENTS`, requiring an exit status, and parses what it prints. */
PRINTF(2) json_t *jitctl(int status, const char *arguments, ...);

/* Whether a member is there, and false. */
bool json_denies(const json_t *object, const char *name);

/* The message of an error, in a reply or in jitctl's output. */
const char *error_of(const json_t *reply);

/* A small module that differs with `number`, in its text and in its code. */
const char *numbered_ptx(unsigned number);

/* A digest, in hex, of the names, order and contents of a cubin's functions. */
const char *machine_code(const char *cubin_path);

/* Requires the code and log of a plain NVRTC call. Returns the code, or null if both fail. */
const char *compare_with_nvrtc(const char *source, const char *flags);

/*
 * Lets two other users, 61001 and 61002, into the test's folder and to the next daemon. False
 * unless this is root. A line of shell that follows as_user() runs as one of them.
 */
bool invite_users(void);
const char *as_user(unsigned user);
/* A worker that has a job, of the tool with this in its title; 0 if there is none. */
pid_t busy_worker(const char *tool);
/* Stops the PTX worker, so that the next job stays running until it gets SIGCONT. */
pid_t freeze_worker(void);
