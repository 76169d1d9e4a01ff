/* plain-nvrtc FILE OUT [FLAG...]: writes what NVRTC gives, and its log to standard error. */
#include <fcntl.h>
#include <unistd.h>

#include "protocol/io.h"
#include "tests/support/plain.h"

int main(int argc, char **argv)
{
	struct blob *source = argc > 2 ? io_read_file(argv[1], SIZE_MAX) : nullptr;
	struct text output = {};
	struct text log = {};

	if (!source)
		return 2;

	bool ok =
		plain_nvrtc(argv[1], source->data, (const char *const *)argv + 3, &output, &log) &&
		io_write_all(open(argv[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644),
			     text_bytes(&output)) == 0;

	io_write_all(STDERR_FILENO, text_bytes(&log));
	_exit(!ok);
}
