/* Where sockets, caches and jitd's own programs are. Both ends must agree on these. */
#pragma once

#include <limits.h>
#include <sys/socket.h>

#include "protocol/bytes.h"
#include "protocol/error.h"

#define SYSTEM_SOCKET "/run/jitd/jitd.sock"
#define SERVICE_ACCOUNT "jitd"
#define SOCKET_NAME "jitd.sock"

struct path {
	char text[PATH_MAX];
};

/* False, with errno set, if the result is too long. */
[[gnu::format(printf, 2, 3)]] bool path_format(struct path *path, const char *format, ...);
const char *path_base(const char *path);

/* Everything before the base name, with its last slash. Empty for a bare name. */
struct bytes path_folder(const char *path);

/* Whether the ".." of a relative path lead above where it starts. */
bool path_climbs_out(struct bytes path);
/* Puts the working folder before a relative path. False with errno set. */
bool path_absolute(const char *path, struct path *out);

/* An environment variable, or null if it is unset or empty. */
const char *environment(const char *name);
const char *temporary_folder(void);

int place_user_cache(struct path *out, struct error *err);
int place_user_socket(struct path *out, struct error *err);
bool place_user_settings(struct path *out);

/*
 * Finds a program from the place of the file that holds this code: beside it, as in a build
 * folder, or else in `installed`, relative to it.
 */
bool place_program(const char *name, const char *installed, struct path *out);

/* Runs connect() or bind() for a socket's path, even one too long for sockaddr_un. */
enum socket_use {
	SOCKET_CONNECT,
	SOCKET_BIND
};
int socket_at(int fd, const char *path, enum socket_use use);

/* Lets a whole cubin leave in one write, as far as the system allows. */
void socket_widen(int fd);
