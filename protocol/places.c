#include "protocol/places.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

bool path_format(struct path *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int size = vsnprintf(path->text, sizeof(path->text), format, args);
	va_end(args);
	if (size >= 0 && (size_t)size < sizeof(path->text))
		return true;
	errno = ENAMETOOLONG;
	return false;
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct bytes path_folder(const char *path)
{
	return bytes_between(path, path_base(path));
}

bool path_climbs_out(struct bytes path)
{
	long depth = path.size && memchr(path.data, '\0', path.size) ? -1 : 0;

	for (struct bytes name; depth >= 0 && bytes_split(&path, '/', &name);)
		depth += bytes_are(name, "..") ? -1 : name.size && !bytes_are(name, ".");
	return depth < 0;
}

bool path_absolute(const char *path, struct path *out)
{
	struct path here = { "" };

	return (path[0] == '/' || getcwd(here.text, sizeof(here.text))) &&
	       path_format(out, "%s%s%s", here.text, here.text[0] ? "/" : "", path);
}

const char *environment(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : nullptr;
}

const char *temporary_folder(void)
{
	return environment("TMPDIR") ? environment("TMPDIR") : "/tmp";
}

/* The XDG specification says to ignore a relative path. */
static bool xdg_path(struct path *out, const char *variable, const char *in_home, const char *name)
{
	const char *base = environment(variable);
	const char *home = environment("HOME");

	if (base && base[0] == '/')
		return path_format(out, "%s/%s", base, name);
	return in_home && home && home[0] == '/' &&
	       path_format(out, "%s/%s/%s", home, in_home, name);
}

int place_user_cache(struct path *out, struct error *err)
{
	if (!xdg_path(out, "XDG_CACHE_HOME", ".cache", "jitd"))
		return FAIL(err, JITD_UNAVAILABLE,
			    "there is no place for the cache: set HOME or XDG_CACHE_HOME");
	return 0;
}

int place_user_socket(struct path *out, struct error *err)
{
	/* The runtime folder is gone after a logout, and another user's after su. */
	if (xdg_path(out, "XDG_RUNTIME_DIR", nullptr, "") && access(out->text, W_OK) == 0 &&
	    xdg_path(out, "XDG_RUNTIME_DIR", nullptr, "jitd/" SOCKET_NAME))
		return 0;
	if (!xdg_path(out, "XDG_CACHE_HOME", ".cache", "jitd/" SOCKET_NAME))
		return FAIL(err, JITD_UNAVAILABLE,
			    "there is no place for the socket: set XDG_RUNTIME_DIR or HOME");
	return 0;
}

bool place_user_settings(struct path *out)
{
	return xdg_path(out, "XDG_CONFIG_HOME", ".config", "jitd/jitd.conf");
}

bool place_program(const char *name, const char *installed, struct path *out)
{
	static const char anchor;
	struct link_map *object;
	struct path self = { "" };
	Dl_info info;

	/* A program that was installed anew since its start has no true path, but still a folder.
	 */
	if (!dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) ||
	    (object->l_name[0] ? !realpath(object->l_name, self.text)
			       : readlink("/proc/self/exe", self.text, sizeof(self.text) - 1) < 0))
		return false;

	struct bytes folder = path_folder(self.text);

	return (path_format(out, "%.*s%s", BYTES_ARGS(folder), name) &&
		access(out->text, F_OK) == 0) ||
	       (path_format(out, "%.*s%s/%s", BYTES_ARGS(folder), installed, name) &&
		access(out->text, F_OK) == 0);
}

int socket_at(int fd, const char *path, enum socket_use use)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct path alias;
	int folder = -1;
	int result = -1;

	if (strlen(path) >= sizeof(address.sun_path)) {
		if (!path_format(&alias, "%.*s.", BYTES_ARGS(path_folder(path))) ||
		    (folder = open(alias.text, O_PATH | O_CLOEXEC)) < 0)
			return -1;
		path_format(&alias, "/proc/self/fd/%d/%s", folder, path_base(path));
		path = alias.text;
	}
	errno = ENAMETOOLONG;
	if (strlen(path) < sizeof(address.sun_path)) {
		memcpy(address.sun_path, path, strlen(path));
		result = use == SOCKET_BIND
				 ? bind(fd, (struct sockaddr *)&address, sizeof(address))
				 : connect(fd, (struct sockaddr *)&address, sizeof(address));
	}
	if (folder >= 0)
		close(folder);
	return result;
}

void socket_widen(int fd)
{
	const int size = 2 * 1024 * 1024;

	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
}
