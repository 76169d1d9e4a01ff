/*
 * libjitd: compile GPU kernels through the jitd daemon and its cache.
 *
 * The library starts no thread, installs no signal handler, prints nothing and never exits.
 * It needs neither CUDA's headers nor its driver.
 *
 * Threads   A jitd_client may be used by any number of threads at once, and their calls run in
 *           parallel. A jitd_queue or a jitd_result belongs to one thread at a time.
 * Fork      A client works in both processes after fork(): the child makes its own connections.
 *           A queue stays with the parent. The child may only free it.
 * Restarts  A call that loses the daemon connects again and repeats its request. It waits two
 *           seconds for the daemon to come back, and then ends with JITD_UNAVAILABLE.
 */
#ifndef JITD_H
#define JITD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum jitd_status {
	JITD_OK = 0,
	JITD_FAILED,      /* the kernel did not compile or load; the log says why */
	JITD_INVALID,     /* a bad request or option */
	JITD_UNAVAILABLE, /* no daemon, or it lacks what the request needs */
	JITD_LIMIT,       /* one of the daemon's limits was hit; the message names the setting */
	JITD_TIMEOUT,     /* the caller's own time-out passed */
	JITD_CANCELLED,
	JITD_DENIED,
	JITD_CRASHED, /* the compiler died */
	JITD_NO_MEMORY,
};

enum jitd_language {
	JITD_PTX = 0,
	JITD_CUDA,   /* CUDA C++, through NVRTC */
	JITD_BINARY, /* for a link: a cubin, LTO-IR, a fatbin, an object or a library */
};

enum jitd_emit {
	JITD_EMIT_CUBIN = 0,
	JITD_EMIT_PTX,
	JITD_EMIT_LTOIR,
	JITD_EMIT_OPTIXIR,
	JITD_EMIT_FATBIN, /* for the option `targets` */
};

/* Whether the daemon also loads the result on its GPU, and reports on each kernel. */
enum jitd_load {
	JITD_LOAD_NEVER = 0,
	JITD_LOAD_AUTO, /* if a GPU can run it and nothing else uses that GPU */
	JITD_LOAD_ALWAYS,
};

enum jitd_cache {
	JITD_CACHE_NONE = 0, /* the request got no answer */
	JITD_CACHE_HIT,
	JITD_CACHE_JOINED, /* it shared another caller's compile */
	JITD_CACHE_MISS,
};

/* A header that is found before any file. */
struct jitd_header {
	const char *name;
	const void *source;
	size_t source_size; /* 0: the source is a C string */
};

/*
 * What to compile. Start from JITD_REQUEST_INIT; a field left at zero has its default.
 * Nothing is copied: all that a request points to must stay unchanged until its call has ended.
 */
struct jitd_request {
	size_t size; /* sizeof(struct jitd_request), which lets the structure grow */
	const void *source;
	size_t source_size; /* 0: the source is a C string */
	const char *name;   /* the source's path, for diagnostics and for finding quoted headers */
	enum jitd_language language;
	enum jitd_emit emit;
	enum jitd_load load;
	const char *options;      /* an option set as JSON, as text or as the compiler's flags */
	const char *const *flags; /* more flags, ending with NULL; applied after `options` */

	/* For CUDA C++. Other headers are read by the calling process, when the daemon asks. */
	const struct jitd_header *headers;
	size_t header_count;
	const char *const *name_expressions; /* such as "scale<float>", ending with NULL */
	int no_files;                        /* if set, only `headers` and the toolkit's exist */

	/*
	 * Makes it a link of these, and `source` is unused. Each has a source, a name and a
	 * language, and may add options, headers and name expressions. Sources are compiled as
	 * relocatable code first.
	 */
	const struct jitd_request *inputs;
	size_t input_count;
};

struct jitd_claim;

/*
 * A tool that the caller runs itself, once for all who ask. Its results are private to the caller's
 * user, unless the daemon's share.trusted names that user. Start from JITD_JOB_INIT.
 */
struct jitd_job {
	size_t size;
	const char *tool; /* any name */
	const void
		*key; /* all that decides the outputs, except for the files that the tool reads */
	size_t key_size;
	/*
	 * Runs the tool on the calling thread, and returns 0 if it succeeded. Called only on a
	 * miss, and again only if the daemon is lost meanwhile. Failures are not stored.
	 */
	int (*run)(struct jitd_claim *claim, void *context);
	void *context;
	/* Others take over after this long without jitd_claim_renew(). 0: the daemon's
	 * jobs.timeout. */
	unsigned lease_ms;
};

/* clang-format off */
#ifdef __cplusplus
#define JITD_REQUEST_INIT [] { jitd_request r{}; r.size = sizeof(r); return r; }()
#define JITD_JOB_INIT [] { jitd_job j{}; j.size = sizeof(j); return j; }()
#else
#define JITD_REQUEST_INIT { .size = sizeof(struct jitd_request) }
#define JITD_JOB_INIT { .size = sizeof(struct jitd_job) }
#endif
/* clang-format on */

struct jitd_kernel {
	const char *name;
	unsigned registers;
	size_t shared_bytes; /* static shared memory */
	size_t spill_bytes;  /* spill stores */
	size_t stack_bytes;
};

struct jitd_client;
struct jitd_queue;
struct jitd_result;

/* The library's version, such as "0.1.0". */
const char *jitd_version(void);

/*
 * Makes a client for the daemon at `socket`; it connects on first use. NULL means $JITD_SOCKET,
 * else the system's daemon, else the user's own, which is started if need be.
 * Returns NULL only when out of memory.
 */
struct jitd_client *jitd_client_new(const char *socket);

/* No call on the client may be running. Results and queues outlive it. Takes NULL. */
void jitd_client_free(struct jitd_client *client);

/*
 * Compiles one request, blocking for at most `timeout_ms` (negative: no limit).
 * The caller frees the result. NULL, which every jitd_result function takes, is out of memory.
 */
struct jitd_result *jitd_compile(struct jitd_client *client, const struct jitd_request *request,
				 int timeout_ms);

/*
 * Compiles `count` requests in parallel, and fills `results` in the same order. The time-out is
 * for the whole batch. Returns JITD_OK, or the status of the first result that has another.
 */
enum jitd_status jitd_compile_batch(struct jitd_client *client, const struct jitd_request *requests,
				    size_t count, int timeout_ms, struct jitd_result **results);

/* Gets a job's outputs from the cache, from another caller's run, or from its own. As
 * jitd_compile(). */
struct jitd_result *jitd_run_job(struct jitd_client *client, const struct jitd_job *job,
				 int timeout_ms);
/* Within `run`: call it before the tool reads a path, or looks for one that may not be there. */
void jitd_claim_read(struct jitd_claim *claim, const char *path);
/* Within `run`: adds an output, which is copied. Each has its own name, in plain ASCII. */
void jitd_claim_output(struct jitd_claim *claim, const char *name, const void *data, size_t size);
/* Within `run`: shows that the caller is alive. Cheap, and never blocks. */
void jitd_claim_renew(struct jitd_claim *claim);

/* Gets the result of a submitted request, and owns it. It may submit and cancel, but no more. */
typedef void jitd_callback(struct jitd_result *result, void *context);

/*
 * The pollable form, for a program with its own event loop. No call on a queue waits for the
 * daemon, except for the moment that it takes to start the user's own.
 * Returns NULL when out of memory or descriptors.
 */
struct jitd_queue *jitd_queue_new(struct jitd_client *client);

/* Ends what is pending, each with a callback that gets JITD_CANCELLED. Takes NULL. */
void jitd_queue_free(struct jitd_queue *queue);

/* Readable whenever jitd_queue_dispatch() has work. The same for the queue's whole life. */
int jitd_queue_fd(const struct jitd_queue *queue);

/*
 * Starts a request and returns its ticket, or 0 when out of memory. The callback of a ticket runs
 * exactly once, from jitd_queue_dispatch() or jitd_queue_free().
 */
uint64_t jitd_queue_submit(struct jitd_queue *queue, const struct jitd_request *request,
			   jitd_callback *callback, void *context);

/* Does the input and output that is ready, runs callbacks, and returns how many are to come. */
size_t jitd_queue_dispatch(struct jitd_queue *queue);

/*
 * Gives up a request: the next dispatch runs its callback, with JITD_CANCELLED unless it had ended
 * already. The daemon stops the compile if nobody else waits for it.
 */
void jitd_queue_cancel(struct jitd_queue *queue, uint64_t ticket);

/* What these return lives as long as the result. Strings are UTF-8 and never NULL. */
enum jitd_status jitd_result_status(const struct jitd_result *result);
enum jitd_cache jitd_result_cache(const struct jitd_result *result);

/* The compiled bytes, followed by a NUL that `size` does not count; NULL if there are none. */
const void *jitd_result_output(const struct jitd_result *result, size_t *size);

/* One output of a job, with no NUL after it; NULL if it has none of that name. */
const void *jitd_result_named_output(const struct jitd_result *result, const char *name,
				     size_t *size);
/* Why the status is not JITD_OK: the error, or the compiler's diagnostics. */
const char *jitd_result_message(struct jitd_result *result);

/* The compiler's log, which is the same on a miss and on a hit. */
const char *jitd_result_log(struct jitd_result *result);

/* The kernels of a cubin. */
const struct jitd_kernel *jitd_result_kernels(struct jitd_result *result, size_t *count);

/* The symbol for one of the request's name expressions; NULL for any other. */
const char *jitd_result_lowered_name(struct jitd_result *result, const char *expression);

/* The whole answer as `jitctl compile --json` prints it, with the key and the loader's report. */
const char *jitd_result_json(struct jitd_result *result);

void jitd_result_free(struct jitd_result *result);

#ifdef __cplusplus
}
#endif

#endif
