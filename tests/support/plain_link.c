/* plain-link OUT 'NVRTC FLAGS' 'LINK FLAGS' FILE...: a build with NVRTC and nvJitLink, and nothing
 * else. */
#include <fcntl.h>
#include <nvJitLink.h>
#include <unistd.h>

#include "protocol/io.h"
#include "tests/support/plain.h"

constexpr int MAX_FLAGS = 32;

static unsigned split(char *line, const char **words)
{
	unsigned count = 0;

	for (char *word; count < MAX_FLAGS - 2 && (word = strsep(&line, " "));)
		if (*word)
			words[count++] = word;
	return count;
}

static bool add_source(nvJitLinkHandle link, const char *path, const char *const *flags)
{
	struct blob *source = io_read_file(path, SIZE_MAX);
	struct text output = {};
	struct text log = {};
	bool ok = source && plain_nvrtc(path, source->data, flags, &output, &log) &&
		  nvJitLinkAddData(link, NVJITLINK_INPUT_ANY, output.data, output.size, path) ==
			  NVJITLINK_SUCCESS;

	io_write_all(STDERR_FILENO, text_bytes(&log));
	blob_unref(source);
	return ok;
}

int main(int argc, char **argv)
{
	const char *compile_flags[MAX_FLAGS] = {};
	const char *link_flags[MAX_FLAGS] = { "-no-cache" };
	struct text cubin = {};
	nvJitLinkHandle link;
	size_t size;
	bool ok = argc > 4 && split(argv[2], compile_flags) &&
		  nvJitLinkCreate(&link, 1 + split(argv[3], link_flags + 1), link_flags) ==
			  NVJITLINK_SUCCESS;

	for (int i = 4; ok && i < argc; i++)
		ok = add_source(link, argv[i], compile_flags);
	ok = ok && nvJitLinkComplete(link) == NVJITLINK_SUCCESS &&
	     nvJitLinkGetLinkedCubinSize(link, &size) == NVJITLINK_SUCCESS &&
	     text_extend(&cubin, size) &&
	     nvJitLinkGetLinkedCubin(link, cubin.data) == NVJITLINK_SUCCESS &&
	     io_write_all(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644),
			  text_bytes(&cubin)) == 0;
	_exit(!ok);
}
