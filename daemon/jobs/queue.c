#include "daemon/jobs/queue.h"

#include <stdlib.h>
#include <utlist.h>

#include "daemon/log.h"

/* A user with work. Never empty. */
struct turn {
	uid_t user;
	struct queue_item *items;
	struct turn *prev, *next;
};

void queue_add(struct queue *queue, struct queue_item *item, uid_t user)
{
	struct turn *turn;

	DL_SEARCH_SCALAR(queue->turns, turn, user, user);
	if (!turn) {
		turn = allocate(sizeof(*turn));
		turn->user = user;
		DL_APPEND(queue->turns, turn);
	}
	DL_APPEND(turn->items, item);
	item->turn = turn;
	queue->count++;
}

void queue_remove(struct queue *queue, struct queue_item *item)
{
	struct turn *turn = item->turn;

	if (!turn)
		return;
	DL_DELETE(turn->items, item);
	item->turn = nullptr;
	queue->count--;
	if (!turn->items) {
		DL_DELETE(queue->turns, turn);
		free(turn);
	}
}

struct queue_item *queue_take(struct queue *queue, bool (*fits)(const struct queue_item *item))
{
	struct turn *turn = queue->turns;

	while (turn && fits && !fits(turn->items))
		turn = turn->next;

	if (!turn)
		return nullptr;

	struct queue_item *item = turn->items;

	DL_DELETE(queue->turns, turn);
	DL_APPEND(queue->turns, turn);
	queue_remove(queue, item);
	return item;
}
