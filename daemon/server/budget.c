#include "daemon/server/budget.h"

#include "daemon/log.h"
#include "daemon/settings.h"

static struct account *accounts;
static uint64_t connections, held;

struct account *budget_enter(uid_t user, struct error *err)
{
	const uint64_t most = settings.limits_connections;
	struct account *account;

	HASH_FIND(hh, accounts, &user, sizeof(user), account);
	if (connections >= most || (account && account->connections >= most * 3 / 4)) {
		error_set(err, JITD_LIMIT,
			  "there are too many connections: limits.connections is %lu, and one user "
			  "may have three quarters",
			  most);
		return nullptr;
	}
	if (!account) {
		account = allocate(sizeof(*account));
		account->user = user;
		HASH_ADD(hh, accounts, user, sizeof(user), account);
	}
	account->connections++;
	connections++;
	return account;
}

void budget_leave(struct account *account)
{
	connections--;
	if (--account->connections == 0) {
		HASH_DEL(accounts, account);
		free(account);
	}
}

void budget_hold(struct account *account, uint64_t *own, uint64_t now)
{
	account->held += now - *own;
	held += now - *own;
	*own = now;
}

bool budget_has_room(const struct account *account, uint64_t more)
{
	return held + more <= settings.limits_buffers ||
	       account->held + more <=
		       settings.limits_buffers / (accounts ? HASH_COUNT(accounts) : 1);
}

uint64_t budget_held(void)
{
	return held;
}

uint64_t budget_connections(void)
{
	return connections;
}
