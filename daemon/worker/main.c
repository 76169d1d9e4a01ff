/* jitd-worker: the only program that calls NVIDIA's compilers. The daemon starts it. */
#include "daemon/worker/frontend.h"
#include "daemon/worker/host.h"
#include "daemon/worker/link.h"
#include "daemon/worker/ptx.h"
#include "daemon/worker/serve.h"

int main(int argc, char **argv)
{
	struct error err;

	host_prepare();
	if (argc == 2 && strcmp(argv[1], "ptx") == 0)
		return ptx_main();
	if (argc == 3 && strcmp(argv[1], "cuda") == 0)
		return cuda_main(argv[2]);
	if (argc == 4 && strcmp(argv[1], "nvrtc") == 0)
		return nvrtc_main(argv[2], argv[3]);
	if (argc == 3 && strcmp(argv[1], "link") == 0)
		return link_main(argv[2]);
	if (argc == 3 && strcmp(argv[1], "fatbin") == 0)
		return pack_main(argv[2]);
	error_set(&err, JITD_INVALID, "jitd-worker is started by jitd, and not by hand");
	return parent_refuse(&err);
}
