/*
 * A program that knows nothing of jitd. It makes every call of nvrtc.h, prints what each gives, and
 * saves the outputs. It is built linked to NVRTC, and also to open the one that $NVRTC names.
 *
 * Usage: nvrtc-... SOURCE OUT_PREFIX [FLAG | +EXPRESSION | @HEADER_NAME=TEXT | :MODE]...
 */
#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *library;

#ifdef LINKED
#define FUNCTION(name) (name)
#else
#define FUNCTION(name) ((typeof(name) *)dlsym(library, #name))
#endif
/* Older releases lack some. */
#define HAS(name) (!library || dlsym(library, #name))
#define SHOW(name, ...) printf(#name ": %d\n", HAS(name) ? (int)FUNCTION(name)(__VA_ARGS__) : -1)

constexpr int MOST = 64;
constexpr int THREADS = 4;

static const char *flags[MOST], *expressions[MOST], *headers[MOST], *header_names[MOST];
static int flag_count, expression_count, header_count;
static const char *name, *prefix, *mode = "";
static char source[1 << 20];

static void save(nvrtcProgram program, const char *kind, typeof(nvrtcGetPTXSize) *get_size,
		 typeof(nvrtcGetPTX) *get)
{
	size_t size = 0;
	const nvrtcResult status = get_size(program, &size);
	char *bytes = calloc(1, size + 1);
	char path[4096];

	printf("%s: %d %d %s, and for NULL %d\n", kind, status, get(program, bytes),
	       size > 1 ? "some"
	       : size   ? "one byte"
			: "none",
	       get_size(program, nullptr));
	snprintf(path, sizeof(path), "%s.%s", prefix, kind);

	FILE *file = fopen(path, "we");

	if (!file)
		abort();
	fwrite(bytes, 1, size, file);
	fclose(file);
	free(bytes);
}

static void show_results(nvrtcProgram program)
{
	const char *lowered = "";
	size_t size = 0;

	save(program, "log", FUNCTION(nvrtcGetProgramLogSize), FUNCTION(nvrtcGetProgramLog));
	save(program, "ptx", FUNCTION(nvrtcGetPTXSize), FUNCTION(nvrtcGetPTX));
	save(program, "cubin", FUNCTION(nvrtcGetCUBINSize), FUNCTION(nvrtcGetCUBIN));
	save(program, "ltoir", FUNCTION(nvrtcGetLTOIRSize), FUNCTION(nvrtcGetLTOIR));
	save(program, "optixir", FUNCTION(nvrtcGetOptiXIRSize), FUNCTION(nvrtcGetOptiXIR));
	for (int i = 0; i < expression_count; i++) {
		SHOW(nvrtcGetLoweredName, program, expressions[i], &lowered);
		puts(lowered ? lowered : "NULL");
	}
	SHOW(nvrtcGetLoweredName, program, "never_added", &lowered);
	SHOW(nvrtcGetLoweredName, program, nullptr, &lowered);
	SHOW(nvrtcGetPCHCreateStatus, program);
	SHOW(nvrtcGetPCHHeapSizeRequired, program, &size);
}

static void show_library(void)
{
	int numbers[MOST] = {};
	size_t size = 0;

	SHOW(nvrtcVersion, &numbers[0], &numbers[1]);
	printf("NVRTC %d.%d\n", numbers[0], numbers[1]);
	SHOW(nvrtcGetNumSupportedArchs, numbers);
	SHOW(nvrtcGetSupportedArchs, numbers + 1);
	SHOW(nvrtcSetPCHHeapSize, 1 << 28);
	SHOW(nvrtcGetPCHHeapSize, &size);
	printf("%d from %d, %zu, %s\n", numbers[0], numbers[1], size,
	       FUNCTION(nvrtcGetErrorString)(NVRTC_ERROR_COMPILATION));
	SHOW(nvrtcCompileProgram, nullptr, 0, nullptr);
	SHOW(nvrtcDestroyProgram, nullptr);
}

static int flow(void *, void *)
{
	return access("cancel", F_OK) == 0;
}

/* Compiles the source with a macro of its own, and prints nothing. */
static void *compile_variant(void *number)
{
	char definition[32];
	const char *own[MOST + 1] = { definition };
	nvrtcProgram program;
	size_t size = 0;

	snprintf(definition, sizeof(definition), "-DVARIANT=%d", *(int *)number);
	memcpy(own + 1, flags, sizeof(flags));
	if (FUNCTION(nvrtcCreateProgram)(&program, source, name, 0, nullptr, nullptr) ||
	    FUNCTION(nvrtcCompileProgram)(program, flag_count + 1, own) ||
	    FUNCTION(nvrtcGetCUBINSize)(program, &size) || !size ||
	    FUNCTION(nvrtcDestroyProgram)(&program))
		_exit(2);
	return nullptr;
}

/* Threads compile, and children that are forked meanwhile do too. */
static void compile_all_at_once(void)
{
	static int numbers[2 * THREADS] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	pthread_t threads[THREADS];
	int status;

	compile_variant(&(int){ -1 });
	for (int i = 0; i < THREADS; i++) {
		pthread_create(&threads[i], nullptr, compile_variant, &numbers[i]);
		if (strcmp(mode, "forks") == 0 && fork() == 0)
			_exit(compile_variant(&numbers[THREADS + i]) != nullptr);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], nullptr);
	while (wait(&status) > 0)
		if (status)
			_exit(3);
}

static void read_arguments(int argc, char **argv)
{
	FILE *file = fopen(name = argv[1], "re");

	if (!file)
		abort();
	prefix = argv[2];
	source[fread(source, 1, sizeof(source) - 1, file)] = '\0';
	fclose(file);
	for (int i = 3; i < argc && i < MOST; i++) {
		char *rest = argv[i] + 1;

		if (argv[i][0] == '+') {
			expressions[expression_count++] = rest;
		} else if (argv[i][0] == ':') {
			mode = rest;
		} else if (argv[i][0] == '@') {
			header_names[header_count] = strsep(&rest, "=");
			headers[header_count++] = rest;
		} else {
			flags[flag_count++] = argv[i];
		}
	}
}

int main(int argc, char **argv)
{
	nvrtcProgram program = nullptr;

#ifndef LINKED
	const char *path = getenv("NVRTC");

	if (dlsym(RTLD_DEFAULT, "nvrtcCreateProgram") ||
	    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the test names it. */
	    dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD) || !(library = dlopen(path, RTLD_NOW)))
		return 4;
#endif
	read_arguments(argc, argv);
	if (strcmp(mode, "threads") == 0 || strcmp(mode, "forks") == 0) {
		compile_all_at_once();
		return 0;
	}
	show_library();
	SHOW(nvrtcCreateProgram, &program, source, strcmp(mode, "nameless") == 0 ? nullptr : name,
	     header_count, headers, header_names);
	for (int i = 0; i < expression_count; i++)
		SHOW(nvrtcAddNameExpression, program, expressions[i]);
	SHOW(nvrtcSetFlowCallback, program, flow, nullptr);
	show_results(program);
	if (strcmp(mode, "twice") == 0)
		SHOW(nvrtcCompileProgram, program, 1, (const char *[]){ "-arch=compute_80" });

	const nvrtcResult status = FUNCTION(nvrtcCompileProgram)(program, flag_count, flags);

	printf("compiled: %d\n", status);
	show_results(program);
	SHOW(nvrtcAddNameExpression, program, "too_late");
	SHOW(nvrtcDestroyProgram, &program);
	return status != NVRTC_SUCCESS;
}
