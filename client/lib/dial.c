#include "client/lib/dial.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "protocol/io.h"
#include "protocol/places.h"

static int connect_to(const char *path, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	/* In a program that has closed a standard stream, its messages would go to the daemon. */
	if (fd >= 0 && fd <= STDERR_FILENO) {
		const int low = fd;

		fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	if (fd >= 0 && socket_at(fd, path, SOCKET_CONNECT) == 0)
		return fd;

	int cause = errno;

	if (fd >= 0)
		close(fd);
	error_set(err, JITD_UNAVAILABLE, "no daemon answers at %s: %s", path, strerror(cause));
	return cause == EAGAIN ? DIAL_LATER : -1;
}

static bool is_trusted(uid_t user)
{
	struct passwd account;
	struct passwd *found = nullptr;
	char buffer[2048];

	return user == geteuid() || user == 0 ||
	       (getpwnam_r(SERVICE_ACCOUNT, &account, buffer, sizeof(buffer), &found) == 0 &&
		found && found->pw_uid == user);
}

/* Whoever listens chooses the code that the caller will run. */
static int connect_if_trusted(const char *path, struct error *err)
{
	int fd = connect_to(path, err);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0 ||
	    (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && is_trusted(peer.uid)))
		return fd;
	close(fd);
	return FAIL(err, JITD_DENIED, "the daemon at %s belongs to another user", path);
}

static int spawn_daemon(int output, pid_t *pid)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	struct path program;
	sigset_t signals;

	if (!place_program("jitd", LIB_TO_BIN, &program))
		path_format(&program, "jitd");
	posix_spawn_file_actions_init(&files);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	int status = posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);

	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO && status == 0; fd++)
		status = posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	if (status == 0)
		status = posix_spawnp(pid, program.text, &files, &attributes,
				      (char *[]){ program.text, "--on-demand", nullptr }, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return status;
}

/* The daemon closes its standard error once it listens, or has said why it cannot. */
static int start_daemon(struct error *err)
{
	int ends[2];
	pid_t pid = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot start jitd: %s", strerror(errno));
	/* Another thread's fork may hold the other end open. */
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 10 },
		   sizeof(struct timeval));

	int status = spawn_daemon(ends[1], &pid);

	close(ends[1]);

	struct blob *said = status == 0 ? io_read_all(ends[0], 1 << 16) : nullptr;
	struct bytes cause = bytes_trim(status ? bytes_of(strerror(status))
					: said ? blob_bytes(said)
					       : bytes_of(""));

	close(ends[0]);
	if (status == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
	if (cause.size)
		error_set(err, JITD_UNAVAILABLE, "cannot start jitd: %.*s", BYTES_ARGS(cause));
	blob_unref(said);
	return cause.size ? -1 : 0;
}

/* Of the callers that find no daemon, one starts it, and the others try again. */
static int start_and_connect(const char *path, struct error *err)
{
	struct path lock_path;

	path_format(&lock_path, "%.*s", BYTES_ARGS(path_folder(path)));

	int lock = io_make_folder(lock_path.text, 0700) == 0 &&
				   path_format(&lock_path, "%s.lock", path)
			   ? open(lock_path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
			   : -1;
	int fd = DIAL_LATER;

	if (lock < 0)
		return FAIL(err, JITD_UNAVAILABLE, "cannot create %s: %s", lock_path.text,
			    strerror(errno));
	if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
		struct error unused;

		fd = connect_if_trusted(path, err);
		if (fd == -1 && err->status != JITD_DENIED) {
			/* It may have printed a warning, and started all the same. */
			bool quiet = start_daemon(err) == 0;

			fd = connect_if_trusted(path, quiet ? err : &unused);
		}
		flock(lock, LOCK_UN);
	}
	close(lock);
	return fd;
}

int dial(const char *named, bool may_start, struct error *err)
{
	struct path own;
	struct path other;
	struct error unused;

	if (named)
		return connect_to(named, err);

	int fd = connect_if_trusted(SYSTEM_SOCKET, err);

	if (fd != -1 || place_user_socket(&own, err) < 0)
		return fd;
	fd = connect_if_trusted(own.text, err);
	if (fd == -1 && place_user_cache(&other, &unused) == 0) {
		const struct path folder = other;

		if (path_format(&other, "%s/" SOCKET_NAME, folder.text))
			fd = connect_if_trusted(other.text, &unused);
	}
	return fd == -1 && may_start ? start_and_connect(own.text, err) : fd;
}
