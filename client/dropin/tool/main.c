/* jitd-nvcc and jitd-ptxas. The build sets TOOL. */
#include "client/dropin/tool/tool.h"
#include "protocol/io.h"

int main(int argc, char **argv)
{
	io_hold_streams();
	return argc > 0 ? tool_main(&TOOL, argv + 1, nullptr) : 1;
}
