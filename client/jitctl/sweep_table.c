/* The three forms of a sweep's results. */
#include "client/jitctl/sweep.h"

static void print_values(const struct sweep *sweep, size_t variant)
{
	struct text text = {};

	for (size_t axis = 0; axis < sweep->axis_count; axis++)
		text_format(&text, " %.*s=%.*s", BYTES_ARGS(sweep->axes[axis].name),
			    BYTES_ARGS(sweep_value(sweep, variant, axis)));
	print_cell(text_string(&text), 0);
	text_fini(&text);
}

static void print_row(const struct sweep *sweep, size_t index)
{
	const struct variant *variant = &sweep->variants[index];
	const bool is_best = index == sweep->best;

	printf("%s%c %9lld %7lld %7lld %8lld%% %10s ", is_best ? colour(GREEN) : "",
	       is_best ? '*' : ' ', variant->registers, variant->spill_bytes, variant->shared_bytes,
	       variant->occupancy_percent, size_in_words(variant->size).text);
	for (size_t i = index; i < sweep->count; i++) {
		if (sweep->variants[i].same_as != index)
			continue;
		if (i != index)
			printf("%48s", "the same: ");
		print_values(sweep, i);
		printf("%s\n", colour(PLAIN));
	}
}

void sweep_print_table(const struct sweep *sweep)
{
	printf("%s  %9s %7s %7s %9s %10s  %s%s\n", colour(BOLD), "REGISTERS", "SPILLED", "SHARED",
	       "OCCUPANCY", "SIZE", "OPTIONS", colour(PLAIN));
	for (size_t i = 0; i < sweep->count; i++)
		if (!sweep->variants[i].error.size && sweep->variants[i].same_as == i)
			print_row(sweep, i);
	for (size_t i = 0; i < sweep->count; i++) {
		const struct bytes error = bytes_trim(text_bytes(&sweep->variants[i].error));
		struct text safe = {};

		if (!error.size)
			continue;
		printf("%sFailed:%s", colour(RED), colour(PLAIN));
		print_values(sweep, i);
		text_add_printable(&safe, error, "\n\t");
		printf("\n%s\n", text_string(&safe));
		text_fini(&safe);
	}
}

void sweep_print_json(const struct sweep *sweep)
{
	struct text out = {};

	text_add(&out, "{\"variants\":[");
	for (size_t i = 0; i < sweep->count; i++) {
		const struct variant *variant = &sweep->variants[i];

		text_add(&out, i ? ",{\"values\":{" : "{\"values\":{");
		for (size_t axis = 0; axis < sweep->axis_count; axis++) {
			text_add_comma(&out);
			text_add_json(&out, sweep->axes[axis].name);
			text_add(&out, ":");
			text_add_json(&out, sweep_value(sweep, i, axis));
		}
		text_add(&out, "}");
		if (variant->error.size)
			text_add_string_member(&out, "error", variant->error.data);
		else
			text_format(&out,
				    ",\"registers\":%lld,\"spill_bytes\":%lld,\"shared_bytes\":%"
				    "lld,\"occupancy_percent\":%lld,\"size\":%lld,\"same_as\":%zu",
				    variant->registers, variant->spill_bytes, variant->shared_bytes,
				    variant->occupancy_percent, variant->size, variant->same_as);
		text_add_bool_member(&out, "best", variant->same_as == sweep->best);
		text_add(&out, "}");
	}
	printf("%s]}\n", text_string(&out));
	text_fini(&out);
}

/* A spreadsheet would run a field that starts like a formula. A negative number is none. */
static void print_field(struct bytes field)
{
	const bool is_formula =
		field.size && strchr("=+-@\t\r", *field.data) &&
		!(*field.data == '-' && span_number(bytes_after(field, 1), &(uint64_t){}));
	struct text safe = {};
	struct text quoted = {};

	text_add_printable(&safe, field, "\n");
	text_add_replacing(&quoted, text_bytes(&safe), "\"", "\"\"");
	printf("\"%s%s\"", is_formula ? "'" : "", text_string(&quoted));
	text_fini(&safe);
	text_fini(&quoted);
}

void sweep_print_csv(const struct sweep *sweep)
{
	for (size_t axis = 0; axis < sweep->axis_count; axis++) {
		const struct bytes name = sweep->axes[axis].name;

		print_field(bytes_after(name,
					bytes_start_with(name, "-D") ? 2 : strspn(name.data, "-")));
		putchar(',');
	}
	puts("registers,spill_bytes,shared_bytes,occupancy_percent,size,same_as,best,error");
	for (size_t i = 0; i < sweep->count; i++) {
		const struct variant *variant = &sweep->variants[i];

		for (size_t axis = 0; axis < sweep->axis_count; axis++) {
			print_field(sweep_value(sweep, i, axis));
			putchar(',');
		}
		if (variant->error.size) {
			fputs(",,,,,,false,", stdout);
			print_field(bytes_trim(text_bytes(&variant->error)));
		} else {
			printf("%lld,%lld,%lld,%lld,%lld,%zu,%s,", variant->registers,
			       variant->spill_bytes, variant->shared_bytes,
			       variant->occupancy_percent, variant->size, variant->same_as,
			       variant->same_as == sweep->best ? "true" : "false");
		}
		putchar('\n');
	}
}
