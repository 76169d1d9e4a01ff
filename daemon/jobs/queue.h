/* The order in which work starts: users take turns, and each user's work keeps its order. No I/O.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct turn;

struct queue_item {
	struct turn *turn; /* null while not queued */
	struct queue_item *prev, *next;
};

/* Starts as {}. */
struct queue {
	struct turn *turns;
	size_t count;
};

void queue_add(struct queue *queue, struct queue_item *item, uid_t user);

/* Does nothing for an item that is not queued. */
void queue_remove(struct queue *queue, struct queue_item *item);

/* Removes the next item, passing over users whose first does not fit. `fits` may be null. */
struct queue_item *queue_take(struct queue *queue, bool (*fits)(const struct queue_item *item));
