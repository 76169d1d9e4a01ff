/* The one error convention: a function that fails describes the cause and returns -1. */
#pragma once

#include "jitd.h"

struct error {
	enum jitd_status status;
	char message[1024];
};

[[gnu::format(printf, 3, 4)]] void error_set(struct error *err, enum jitd_status status,
					     const char *format, ...);

/* Puts "CONTEXT: " before the message. */
void error_prefix(struct error *err, const char *context);

#define FAIL(err, ...) (error_set((err), __VA_ARGS__), -1)
#define FAIL_NO_MEMORY(err) FAIL((err), JITD_NO_MEMORY, "out of memory")

/* How a status is spelled outside C. */
struct status_info {
	const char *name;
	int rpc_code;
	int exit_code;
};

constexpr int RPC_PARSE_ERROR = -32700;
constexpr int RPC_INVALID_REQUEST = -32600;
constexpr int RPC_NO_METHOD = -32601;

const struct status_info *status_info(enum jitd_status status);
enum jitd_status status_from_rpc(long long code);
