/*
 * The thread that owns the database. Operations run in the order in which they were posted, except
 * that a STORE_GET overtakes those on other keys that nobody waits for.
 */
#pragma once

#include <jansson.h>

#include "daemon/cache/database.h"
#include "daemon/task.h"

struct store_op;

typedef void store_call(struct database *database, struct store_op *op);

struct store_op {
	enum {
		STORE_GET,
		STORE_PUT,
		STORE_PUT_IF_NEW,
		STORE_TOUCH,
		STORE_RESIZE,
		STORE_CALL,
		STORE_USAGE /* brings store_usage() up to date */
	} kind;
	store_call *call;
	struct digest key;
	struct blob *blob; /* the value that was got or is to be put, or the keys to touch */
	uint64_t size;
	uint64_t posted_us; /* by the wall clock */
	/* For a call. */
	uid_t user;
	bool sees_all;
	json_t *params;
	struct text text;

	/* Only the loop thread uses these two. */
	struct task *task;
	bool done;
	struct store_op *prev, *next;
};

/* `importer` gets each user who has private entries. */
int store_start(const char *folder, void (*importer)(uid_t user), struct error *err);

/* Finishes all that was posted. */
void store_stop(void);

/*
 * Takes over the reference in `op.blob`. With a task, that is woken when the returned operation is
 * done, and must release it. Without one, the operation releases itself.
 */
struct store_op *store_post(struct store_op op);

/* May come before the operation is done. Takes null. */
void store_release(struct store_op *op);
/* As of the last commit. */
struct database_usage store_usage(void);
