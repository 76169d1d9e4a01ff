/*
 * Compiles a kernel for the local GPU, loads it and launches it.
 * Build: cc launch.c $(pkg-config --cflags --libs jitd) -I$CUDA_HOME/include -lcuda
 */
#include <cuda.h>
#include <jitd.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] = "template <int N> __global__ void multiples(int *out) {\n"
			     "  out[threadIdx.x] = N * threadIdx.x;\n"
			     "}\n";

static void check(CUresult result)
{
	const char *text = "unknown error";

	if (result == CUDA_SUCCESS)
		return;
	cuGetErrorString(result, &text);
	fprintf(stderr, "%s\n", text);
	exit(1);
}

static void launch(const void *cubin, const char *symbol)
{
	CUfunction function;
	CUdeviceptr on_gpu;
	CUcontext context;
	CUmodule module;
	CUdevice device;
	int values[4];

	check(cuInit(0));
	check(cuDeviceGet(&device, 0));
	check(cuDevicePrimaryCtxRetain(&context, device));
	check(cuCtxSetCurrent(context));
	check(cuModuleLoadData(&module, cubin));
	check(cuModuleGetFunction(&function, module, symbol));
	check(cuMemAlloc(&on_gpu, sizeof(values)));
	check(cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, nullptr, (void *[]){ &on_gpu },
			     nullptr));
	check(cuMemcpyDtoH(values, on_gpu, sizeof(values)));
	printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
}

int main(void)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_request request = JITD_REQUEST_INIT;

	request.language = JITD_CUDA;
	request.source = source;
	request.name_expressions = (const char *[]){ "multiples<7>", nullptr };

	struct jitd_result *result = jitd_compile(client, &request, -1);
	int failed = jitd_result_status(result) != JITD_OK;

	if (failed)
		fprintf(stderr, "%s\n", jitd_result_message(result));
	else
		launch(jitd_result_output(result, nullptr),
		       jitd_result_lowered_name(result, "multiples<7>"));
	jitd_result_free(result);
	jitd_client_free(client);
	return failed;
}
