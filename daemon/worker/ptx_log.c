#include "daemon/worker/ptx_log.h"

#include "daemon/worker/cubin.h"
#include "daemon/worker/occupancy.h"

#define INFO "ptxas info    : "
#define LINK_INFO "info    : "

/* The library puts this before the second line of a remark, and the program does not. */
static const char continuation[] = "ptxas         . ";

static bool needs_verbose(struct bytes line)
{
	static const char *const starts[] = {
		INFO "Compiling entry function ",
		INFO "Function properties for ",
		INFO "Used ",
		INFO "Compile time = ",
		INFO "Overriding ",
		LINK_INFO,
	};

	for (size_t i = 0; i < COUNT(starts); i++)
		if (bytes_start_with(line, starts[i]))
			return true;
	return (bytes_start_with(line, INFO) && bytes_find(line, " bytes gmem")) ||
	       (bytes_start_with(line, "    ") && bytes_find(line, " bytes stack frame,"));
}

void ptx_log_take(struct bytes log, struct outcome *outcome)
{
	for (struct bytes line; bytes_split(&log, '\n', &line);) {
		if (bytes_start_with(line, continuation))
			line = bytes_after(line, strlen(continuation));
		text_format(&outcome->parts[PART_VERBOSE_LOG], "%.*s\n", BYTES_ARGS(line));
		if (!needs_verbose(line))
			text_format(&outcome->parts[PART_LOG], "%.*s\n", BYTES_ARGS(line));
	}
}

/* The number before `unit` in a line; 0 if the line has none. */
static uint64_t figure(struct bytes line, const char *unit)
{
	const char *end = bytes_find(line, unit);
	const char *start = end;
	uint64_t number = 0;

	while (start && start > line.data && start[-1] >= '0' && start[-1] <= '9')
		start--;
	if (end)
		span_number(bytes_between(start, end), &number);
	return number;
}

/* `frame` and `used` are the two lines of statistics about the kernel. */
static void write_kernel(struct bytes name, struct bytes frame, struct bytes used,
			 const struct cubin *cubin, struct arch target, struct text *out)
{
	struct kernel_needs needs = { .registers = (unsigned)figure(used, " registers"),
				      .shared_bytes = figure(used, " bytes smem"),
				      .barriers = (unsigned)figure(used, " barriers") };
	struct occupancy best;

	cubin_block_limit(cubin, name, &needs.max_threads, &needs.exact);
	text_add_comma(out);
	text_add(out, "{\"name\":");
	text_add_json(out, name);
	text_add_number_member(out, "registers", needs.registers);
	text_add_number_member(out, "shared_bytes", needs.shared_bytes);
	text_add_number_member(out, "spill_bytes", figure(frame, " bytes spill stores"));
	text_add_number_member(out, "stack_bytes",
			       figure(frame, " bytes stack frame") + figure(used, " stack,"));
	if (occupancy_best(target.number, &needs, &best)) {
		text_add_number_member(out, "block_size", best.block_size);
		text_add_number_member(out, "blocks_per_sm", best.blocks);
		text_add_number_member(out, "occupancy_percent",
				       100 * best.blocks * ((best.block_size + 31) / 32 * 32) /
					       best.most_threads);
	}
	text_add(out, "}");
}

void ptx_log_write_kernels(struct outcome *outcome, struct arch target)
{
	struct bytes log = text_bytes(&outcome->parts[PART_VERBOSE_LOG]);
	/* After a link, the linker's figures are the final ones. */
	const bool linked = bytes_find(log, "\n" LINK_INFO "used ");
	const char *entry =
		linked ? LINK_INFO "Function properties for '" : INFO "Compiling entry function '";
	struct text *out = &outcome->parts[PART_FIELDS];
	struct bytes name = {};
	struct bytes frame = {};
	struct cubin cubin;

	cubin_open(&cubin, text_bytes(&outcome->parts[PART_OUTPUT]));
	text_add(out, "[");
	for (struct bytes line; bytes_split(&log, '\n', &line);) {
		if (bytes_start_with(line, entry)) {
			line = bytes_after(line, strlen(entry));
			bytes_split(&line, '\'', &name);
			frame.size = 0;
		} else if (!frame.size && bytes_find(line, " bytes stack frame,")) {
			frame = line;
		} else if (name.size &&
			   bytes_start_with(line, linked ? LINK_INFO "used " : INFO "Used ")) {
			write_kernel(name, frame, line, &cubin, target, out);
			name.size = 0;
		}
	}
	text_add(out, "]");
	cubin_close(&cubin);
}
