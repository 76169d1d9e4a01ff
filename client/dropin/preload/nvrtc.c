/*
 * Puts jitd between a program and the NVRTC that the program itself loads. This library has none of
 * NVRTC's sonames, and its symbols have only hidden versions, so no search finds it in NVRTC's
 * place. A linked call binds to them, and a symbol from dlsym() is exchanged.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/dropin/nvrtc/hooks.h"
#include "client/dropin/preload/preload.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
enum function {
#define CONSTANT(unused, name, parameters, arguments) IS_##name,
	NVRTC_HOOKS(CONSTANT, ) FUNCTIONS
};

static const char *const names[] = {
#define NAME(unused, name, parameters, arguments) #name,
	NVRTC_HOOKS(NAME, )
};

/* A library that dlsym() was asked about. Each has wrappers of its own. */
static struct opened {
	_Atomic(char *) path;
	_Atomic(void *) real[FUNCTIONS];
} opened[4];

void *real_dlsym(void *handle, const char *name)
{
	return find_dlsym()(handle, name);
}

dlsym_type *find_dlsym(void)
{
	static _Atomic(dlsym_type *) found;

	if (!found)
		found = (dlsym_type *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
	return found;
}

/* Where a sanitizer wraps dlopen(), $ORIGIN would be the sanitizer's folder. */
static void *open_beside(const char *name)
{
	Dl_info self;
	const char *slash = dladdr(opened, &self) ? strrchr(self.dli_fname, '/') : nullptr;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0,
		 slash ? self.dli_fname : "", name);
	return dlopen(path, RTLD_NOW);
}

/* Null if the rest of jitd does not load here. NVRTC then runs by itself. */
static const struct nvrtc_hooks *load_hooks(void)
{
	static _Atomic(const struct nvrtc_hooks *) hooks;
	static atomic_bool tried;

	if (!tried) {
		void *library = open_beside("libjitd-nvrtc.so");

		if (library)
			hooks = real_dlsym(library, "jitd_nvrtc_hooks");
		else
			dprintf(2, "jitd: NVRTC runs uncached: %s\n", dlerror());
		tried = true;
	}
	return hooks;
}

/* As the dynamic linker would have bound it. Nothing is kept, since a library may be closed. */
static void *find_linked(const char *soname, enum function function)
{
	void *real = dlvsym(RTLD_NEXT, names[function], soname);
	void *library = real ? nullptr : dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);

	if (library) {
		real = dlvsym(library, names[function], soname);
		dlclose(library);
	}
	return real;
}

#define WRAPPER(wrapper, find, name, parameters, arguments)                          \
	nvrtcResult wrapper parameters                                               \
	{                                                                            \
		const struct nvrtc_hooks *hooks = load_hooks();                      \
		name##_type *real = (name##_type *)(find);                           \
                                                                                     \
		if (!real)                                                           \
			return NVRTC_ERROR_INTERNAL_ERROR;                           \
		return hooks ? hooks->name(real, UNWRAP arguments) : real arguments; \
	}

#define LINKED(major, name, parameters, arguments)                                            \
	EXPORTED name##_type linked_##major##_##name;                                         \
	__asm__(".symver linked_" #major "_" #name ", " #name "@libnvrtc.so." #major);        \
	WRAPPER(linked_##major##_##name, find_linked("libnvrtc.so." #major, IS_##name), name, \
		parameters, arguments)
NVRTC_HOOKS(LINKED, 12)
NVRTC_HOOKS(LINKED, 13)

#define OPENED(slot, name, parameters, arguments)                                              \
	static WRAPPER(opened_##slot##_##name, opened[slot].real[IS_##name], name, parameters, \
		       arguments)
NVRTC_HOOKS(OPENED, 0)
NVRTC_HOOKS(OPENED, 1)
NVRTC_HOOKS(OPENED, 2)
NVRTC_HOOKS(OPENED, 3)

#define ADDRESS(slot, name, parameters, arguments) (void *)opened_##slot##_##name,
static void *const wrappers[][FUNCTIONS] = { { NVRTC_HOOKS(ADDRESS, 0) },
					     { NVRTC_HOOKS(ADDRESS, 1) },
					     { NVRTC_HOOKS(ADDRESS, 2) },
					     { NVRTC_HOOKS(ADDRESS, 3) } };
/* NOLINTEND(bugprone-macro-parentheses) */

/* Null if the library is none of the releases that jitd knows, or if there are too many. */
static void *wrap(void *real, enum function function)
{
	Dl_info info;

	if (!real || !dladdr(real, &info))
		return nullptr;

	void *library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	const bool is_known =
		library && (dlvsym(library, names[function], "libnvrtc.so.13") == real ||
			    dlvsym(library, names[function], "libnvrtc.so.12") == real);

	if (library)
		dlclose(library);
	for (size_t slot = 0; is_known && slot < sizeof(opened) / sizeof(*opened); slot++) {
		char *path = opened[slot].path ? nullptr : strdup(info.dli_fname);

		if (path &&
		    !atomic_compare_exchange_strong(&opened[slot].path, &(char *){ nullptr }, path))
			free(path);
		if (opened[slot].path && strcmp(opened[slot].path, info.dli_fname) == 0) {
			opened[slot].real[function] = real;
			return wrappers[slot][function];
		}
	}
	return nullptr;
}

/* RTLD_DEFAULT also means what the caller's own object depends on. */
static void *find_for_caller(const char *name, const void *caller)
{
	Dl_info info;
	void *object =
		dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
	void *found = object ? real_dlsym(object, name) : nullptr;

	if (object)
		dlclose(object);
	return found;
}

void *exchange_symbol(void *handle, const char *name, const void *caller)
{
	if (handle == RTLD_NEXT || strncmp(name, "nvrtc", 5) != 0)
		return nullptr;
	for (enum function function = 0; function < FUNCTIONS; function++) {
		if (strcmp(name, names[function]) != 0)
			continue;

		void *real = real_dlsym(handle, name);
		void *wrapper =
			wrap(real || handle != RTLD_DEFAULT ? real : find_for_caller(name, caller),
			     function);

		dlerror();
		return wrapper;
	}
	return nullptr;
}

/* The C library's dlsym() looks at its return address, so it must be jumped to, and not called. */
__asm__(".text\n"
	".globl dlsym\n"
	".type dlsym, @function\n"
	"dlsym:\n"
	"	endbr64\n"
	"	mov (%rsp), %rdx\n"
	"	push %rdi\n"
	"	push %rsi\n"
	"	push %rdx\n"
	"	call exchange_symbol\n"
	"	test %rax, %rax\n"
	"	jz 1f\n"
	"	add $24, %rsp\n"
	"	ret\n"
	"1:	call find_dlsym\n"
	"	pop %rdx\n"
	"	pop %rsi\n"
	"	pop %rdi\n"
	"	jmp *%rax\n"
	".size dlsym, . - dlsym\n");
