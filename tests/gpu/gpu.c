#include "tests/gpu/gpu.h"

#include <sys/wait.h>
#include <unistd.h>

const char *gpu_obstacle(void)
{
	struct error err;
	int status = 1;

	/* The tests fork, and so this process must not start CUDA itself. */
	if (fork() == 0)
		_exit(driver_open(&err) < 0);
	wait(&status);
	return status ? "there is no GPU" : nullptr;
}

void use_gpu(void)
{
	struct error err;
	CUdevice device;

	ck_assert_msg(driver_open(&err) == 0 && driver_use(0, &device, &err) == 0, "%s",
		      err.message);
}

void check_saxpy_function(CUfunction function)
{
	constexpr int SIZE = 10000;
	static float x[SIZE], y[SIZE], result[SIZE];
	unsigned count = SIZE - 7;
	float factor = 2.5F;
	CUdeviceptr on_gpu[2];

	for (int i = 0; i < SIZE; i++) {
		x[i] = (float)random_below(1000);
		y[i] = (float)random_below(1000);
	}
	for (int i = 0; i < 2; i++) {
		CUDA(cuMemAlloc(&on_gpu[i], sizeof(x)));
		CUDA(cuMemcpyHtoD(on_gpu[i], i ? y : x, sizeof(x)));
	}
	CUDA(cuLaunchKernel(function, SIZE / 256 + 1, 1, 1, 256, 1, 1, 0, nullptr,
			    (void *[]){ &count, &factor, &on_gpu[0], &on_gpu[1] }, nullptr));
	CUDA(cuMemcpyDtoH(result, on_gpu[1], sizeof(result)));
	for (unsigned i = 0; i < SIZE; i++)
		REQUIRE(result[i] == (i < count ? factor * x[i] + y[i] : y[i]));
	for (int i = 0; i < 2; i++)
		CUDA(cuMemFree(on_gpu[i]));
}

void check_saxpy(const void *binary)
{
	CUfunction function;
	CUmodule module;

	CUDA(cuModuleLoadDataEx(&module, binary, 0, nullptr, nullptr));
	CUDA(cuModuleGetFunction(&function, module, "saxpy"));
	check_saxpy_function(function);
	CUDA(cuModuleUnload(module));
}
