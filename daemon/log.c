#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "protocol/io.h"
#include "protocol/places.h"
#include "protocol/text.h"

/* systemd names the stream in a variable, which a process with another stream may have inherited.
 */
static bool goes_to_journal(void)
{
	const char *named = environment("JOURNAL_STREAM");
	char own[64] = "";
	struct stat info;

	if (named && fstat(STDERR_FILENO, &info) == 0)
		snprintf(own, sizeof(own), "%lu:%lu", info.st_dev, info.st_ino);
	return named && strcmp(named, own) == 0;
}

void log_at(int level, const char *format, ...)
{
	struct text line = {};
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_format(&line, goes_to_journal() ? "<%d>" : "jitd: ", level);
	text_add_printable(&line, bytes_of(message), "");
	text_add(&line, "\n");
	io_write_all(STDERR_FILENO, text_bytes(&line));
	text_fini(&line);
}

void out_of_memory(void)
{
	io_write_all(STDERR_FILENO, bytes_of("jitd: out of memory\n"));
	_exit(EX_OSERR);
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		out_of_memory();
	return memory;
}
