#include "client/dropin/trace/note.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "client/dropin/which.h"

long raw_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

void *find_next(_Atomic(void *) *cache, const char *name)
{
	if (!*cache)
		*cache = dlsym(RTLD_NEXT, name);
	return *cache;
}

/* Unlike getenv(), this is not noted. */
static const char *variable(const char *name_and_sign)
{
	for (char **at = environ; at && *at; at++)
		if (strncmp(*at, name_and_sign, strlen(name_and_sign)) == 0)
			return *at + strlen(name_and_sign);
	return nullptr;
}

struct trace *trace_open(void)
{
	static struct trace *trace;
	const char *path = trace ? nullptr : variable(TRACE_VARIABLE "=");
	const long fd = path ? raw_call(SYS_open, (long)path, O_RDWR | O_CLOEXEC, 0, 0, 0, 0) : -1;

	if (fd >= 0) {
		void *mapped = mmap(nullptr, sizeof(*trace), PROT_READ | PROT_WRITE, MAP_SHARED,
				    (int)fd, 0);

		trace = mapped == MAP_FAILED ? nullptr : mapped;
		close((int)fd);
	}
	return trace;
}

static bool is_new(struct trace *trace, enum trace_kind kind, const char *text)
{
	uint64_t hash = 0xCBF29CE484222325 ^ kind;

	for (; *text; text++)
		hash = (hash ^ (hash >> 29) ^ (unsigned char)*text << 8) * 0x9E3779B97F4A7C15;
	hash |= 1;
	/* The first levels are small, so that a short trace touches few pages. */
	for (size_t slots = 1 << 13; slots < TRACE_SLOTS; slots *= 2) {
		for (size_t step = 0; step < 16; step++) {
			uint64_t found = 0;

			if (atomic_compare_exchange_strong(
				    &trace->hashes[slots + ((hash >> 32) + step) % slots], &found,
				    hash))
				return true;
			if (found == hash)
				return false;
		}
	}
	return true;
}

static void add(struct trace *trace, enum trace_kind kind, const char *text, const char *path,
		int folder)
{
	const size_t length = strlen(text);
	const size_t size = (sizeof(struct trace_event) + length + 8) / 8 * 8;

	if (!is_new(trace, kind, text))
		return;

	const size_t at = atomic_fetch_add(&trace->size, size);

	if (at + size > sizeof(trace->events)) {
		trace->overflowed = true;
		return;
	}

	struct trace_event *event = (struct trace_event *)(trace->events + at);

	clock_gettime(CLOCK_REALTIME_COARSE, &event->time);
	if (path)
		raw_call(SYS_newfstatat, folder, (long)path, (long)&event->found,
			 kind == TRACE_LINK ? AT_SYMLINK_NOFOLLOW : 0, 0, 0);
	memcpy(event->text, text, length + 1);
	event->kind = kind;
	event->size = (uint32_t)size;
}

void note_text(enum trace_kind kind, const char *text)
{
	struct trace *trace = trace_open();

	if (trace)
		add(trace, kind, text, nullptr, 0);
}

static bool is_scratch(const struct trace *trace, const char *path)
{
	const size_t size = strlen(trace->scratch);
	int depth = 0;

	if (strncmp(path, trace->scratch, size) != 0 || (path[size] && path[size] != '/'))
		return false;
	for (const char *at = path + size; *at && depth >= 0; at = strchrnul(at + 1, '/')) {
		const size_t length = strcspn(at + 1, "/");

		if (length > 2 || strncmp(at + 1, "..", length) != 0)
			depth++;
		else
			depth -= length == 2;
	}
	return depth >= 0;
}

static bool find_folder(int folder, char *out)
{
	char link[32];

	if (folder == AT_FDCWD)
		return raw_call(SYS_getcwd, (long)out, PATH_MAX, 0, 0, 0, 0) > 0;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", folder);

	const long size = raw_call(SYS_readlink, (long)link, (long)out, PATH_MAX - 1, 0, 0, 0);

	out[size > 0 ? size : 0] = '\0';
	return size > 0;
}

bool note_path(enum trace_kind kind, int folder, const char *path)
{
	const int cause = errno;
	struct trace *trace = trace_open();
	char whole[2 * PATH_MAX];
	const char *text = path;

	errno = cause;
	if (!trace || !path || !*path || strlen(path) >= PATH_MAX)
		return false;
	whole[0] = '\0';
	if (*path != '/' && !find_folder(folder, whole)) {
		note_text(TRACE_LOST, path);
		return false;
	}
	if (*path != '/' && strcmp(whole, trace->working_folder) != 0) {
		memcpy(stpcpy(whole + strlen(whole), "/"), path, strlen(path) + 1);
		text = whole;
	}
	if (is_scratch(trace, text))
		return true;
	add(trace, kind, text, path, folder);
	return false;
}

static bool note_candidate(const char *path)
{
	note_path(TRACE_LOOK, AT_FDCWD, path);
	return false;
}

/* The dynamic linker's own search is not seen, so this repeats the part that users change. */
static int note_object(struct dl_phdr_info *object, size_t, void *)
{
	const char *search = variable("LD_LIBRARY_PATH=");
	char candidate[PATH_MAX];

	if (!strchr(object->dlpi_name, '/') ||
	    strcmp(object->dlpi_name, trace_open()->library) == 0)
		return 0;
	note_path(TRACE_PROGRAM, AT_FDCWD, object->dlpi_name);
	if (search && *search)
		which(basename(object->dlpi_name), search, note_candidate, candidate);
	return 0;
}

/* At the end too, for what was opened later. */
[[gnu::destructor]] static void note_objects(void)
{
	if (trace_open())
		dl_iterate_phdr(note_object, nullptr);
}

[[gnu::constructor]] static void note_start(int argc, char **argv)
{
	struct trace *trace = trace_open();
	char program[PATH_MAX] = "";

	if (!trace)
		return;
	trace->unseen--;
	/* These differ for a script. NOLINTNEXTLINE(performance-no-int-to-ptr) */
	note_path(TRACE_PROGRAM, AT_FDCWD, (const char *)getauxval(AT_EXECFN));
	raw_call(SYS_readlink, (long)"/proc/self/exe", (long)program, sizeof(program) - 1, 0, 0, 0);
	note_path(TRACE_PROGRAM, AT_FDCWD, program);
	note_objects();
	for (int i = 1; i < argc && trace->notes_arguments; i++)
		note_text(TRACE_ARGUMENT, argv[i]);
}
