#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "protocol/io.h"
#include "protocol/text.h"

void log_line(const char *format, ...)
{
	struct text line = { 0 };
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_add(&line, "jitd: ");
	text_add_printable(&line, bytes_of(message), "");
	text_add(&line, "\n");
	io_write_all(STDERR_FILENO, text_bytes(&line));
	text_fini(&line);
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory) {
		io_write_all(STDERR_FILENO, bytes_of("jitd: out of memory\n"));
		_exit(EX_OSERR);
	}
	return memory;
}
