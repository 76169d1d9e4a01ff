#include "client/jitctl/screen.h"

#include <unistd.h>

#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/text.h"

constexpr int QUIET_US = 300000;
constexpr int REDRAW_US = 100000;

static void print_safely(FILE *to, const char *text, const char *keep, int width)
{
	struct text safe = {};

	text_add_printable(&safe, bytes_of(text), keep);
	fprintf(to, "%-*s", width, text_string(&safe));
	text_fini(&safe);
}

void print_text(FILE *to, const char *text)
{
	print_safely(to, text, "\n\t", 0);
}

void print_cell(const char *text, int width)
{
	print_safely(stdout, text, "", width);
}

struct phrase size_in_words(long long bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	double scaled = (double)bytes / 1024;
	struct phrase words;
	size_t unit = 0;

	for (; scaled >= 1024 && unit + 1 < COUNT(units); unit++)
		scaled /= 1024;
	if (bytes < 1024)
		snprintf(words.text, sizeof(words.text), "%lld B", bytes);
	else
		snprintf(words.text, sizeof(words.text), "%.1f %s", scaled, units[unit]);
	return words;
}

void print_size(long long bytes)
{
	fputs(size_in_words(bytes).text, stdout);
}

struct phrase time_in_words(long long milliseconds)
{
	static const struct {
		const char *name;
		long long size;
	} units[] = {
		{ "d", 86400000 }, { "h", 3600000 }, { "min", 60000 }, { "s", 1000 }, { "ms", 1 }
	};
	struct phrase words;
	size_t unit = 0;

	while (unit + 1 < COUNT(units) && milliseconds < 2 * units[unit].size &&
	       (!milliseconds || milliseconds % units[unit].size))
		unit++;
	snprintf(words.text, sizeof(words.text), "%lld %s", milliseconds / units[unit].size,
		 units[unit].name);
	return words;
}

static bool is_terminal(int fd)
{
	return isatty(fd) && !(environment("TERM") && strcmp(environment("TERM"), "dumb") == 0);
}

const char *colour(enum colour which)
{
	static const char *const codes[] = { "\33[m", "\33[1m", "\33[31m", "\33[32m", "\33[33m" };

	return is_terminal(STDOUT_FILENO) && !environment("NO_COLOR") ? codes[which] : "";
}

static bool is_drawn;

void progress(const char *what, uint64_t done, uint64_t total)
{
	static uint64_t started, next;
	const uint64_t now = clock_us();

	if (!started) {
		started = now;
		next = is_terminal(STDERR_FILENO) ? now + QUIET_US : UINT64_MAX;
	}
	if (now < next)
		return;
	next = now + REDRAW_US;
	is_drawn = true;
	fprintf(stderr, "\r\33[K%s %lu", what, done);
	if (total >= done && total)
		fprintf(stderr, "/%lu", total);
	if (total >= done && done)
		fprintf(stderr, ", %s left",
			time_in_words((long long)((double)(now - started) / 1000 *
						  (double)(total - done) / (double)done))
				.text);
}

void progress_end(void)
{
	if (is_drawn)
		fputs("\r\33[K", stderr);
	is_drawn = false;
}
