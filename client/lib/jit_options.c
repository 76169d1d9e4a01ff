#include "client/lib/jit_options.h"

#include "protocol/options/set.h"

/* The driver takes numbers in the pointers' places. */
static unsigned number_at(const struct jit_options *options, unsigned index)
{
	return (unsigned)(uintptr_t)options->values[index];
}

static void put_number(const struct jit_options *options, unsigned index, uintptr_t number)
{
	memcpy(&options->values[index], &number, sizeof(number));
}

/* The place of an option's last occurrence, or -1. */
static int find(const struct jit_options *options, CUjit_option name)
{
	int index = (int)options->count - 1;

	while (index >= 0 && options->names[index] != name)
		index--;
	return index;
}

static bool is_for_load(CUjit_option name)
{
	return name >= CU_JIT_GLOBAL_SYMBOL_NAMES && name <= CU_JIT_GLOBAL_SYMBOL_COUNT;
}

/* From sm_90 on, the driver compiles for the "a" variant. */
static void spell_target(const char *name, unsigned target, struct text *out)
{
	text_format(out, "%s=sm_%u%s,", name, target & 0xFFFF,
		    target >> 16 == 2         ? "f"
		    : (target & 0xFFFF) >= 90 ? "a"
					      : "");
}

bool jit_options_spell(const struct jit_options *options, unsigned capability, struct text *out)
{
	const int symbols = find(options, CU_JIT_GLOBAL_SYMBOL_COUNT);

	spell_target("gpu_name", capability, out);
	/* Such a module keeps its undefined symbols until it is loaded. */
	if (symbols >= 0 && number_at(options, (unsigned)symbols))
		text_add(out, "compile_only,");
	for (unsigned i = 0; i < options->count; i++) {
		const CUjit_option name = options->names[i];

		if (name > CU_JIT_SPLIT_COMPILE)
			return false;

		const struct option_info *option = &driver_family.options[name];

		if (name == CU_JIT_TARGET)
			spell_target(option->name, number_at(options, i), out);
		else if (is_for_load(name) || option->use == USE_IGNORED ||
			 name == CU_JIT_WALL_TIME || name == CU_JIT_TARGET_FROM_CUCONTEXT ||
			 (name >= CU_JIT_LTO && name <= CU_JIT_OPTIMIZE_UNUSED_DEVICE_VARIABLES))
			continue;
		else
			text_format(out, "%s=%u,", option->name,
				    option_is_boolean(option) ? number_at(options, i) != 0
							      : number_at(options, i));
	}
	return !out->failed;
}

void jit_options_for_load(const struct jit_options *options, struct jit_options *out)
{
	for (unsigned i = 0; i < options->count; i++) {
		if (is_for_load(options->names[i])) {
			out->names[out->count] = options->names[i];
			out->values[out->count++] = options->values[i];
		}
	}
}

bool jit_options_prefer_cubin(const struct jit_options *options)
{
	const int index = find(options, CU_JIT_FALLBACK_STRATEGY);

	return index >= 0 && number_at(options, (unsigned)index) == CU_PREFER_BINARY;
}

static void fill_log(const struct jit_options *options, CUjit_option buffer_name,
		     CUjit_option size_name, const char *log)
{
	const int buffer = find(options, buffer_name);
	const int size = find(options, size_name);

	if (buffer < 0 || size < 0 || !options->values[buffer] ||
	    !number_at(options, (unsigned)size))
		return;

	/* The driver's log has no last newline, and one that is cut short reports the whole buffer.
	 */
	const size_t room = number_at(options, (unsigned)size);
	const size_t length = strlen(log) - (*log != '\0');
	const size_t copied = length < room ? length : room - 1;

	*(char *)mempcpy(options->values[buffer], log, copied) = '\0';
	put_number(options, (unsigned)size, length < room ? length : room);
}

void jit_options_fill(const struct jit_options *options, const char *log, float milliseconds)
{
	for (unsigned i = 0; i < options->count; i++) {
		if (options->names[i] == CU_JIT_WALL_TIME)
			memcpy(&options->values[i], &milliseconds, sizeof(milliseconds));
		if (options->names[i] == CU_JIT_THREADS_PER_BLOCK)
			put_number(options, i, driver_block_reached(number_at(options, i)));
	}
	fill_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, log);
	fill_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, "");
}
