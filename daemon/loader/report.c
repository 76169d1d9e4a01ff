#include "daemon/loader/report.h"

#include <stdlib.h>

#include "daemon/loader/nvml.h"
#include "daemon/worker/cubin.h"

static uint64_t device_figure(CUdevice device, CUdevice_attribute attribute)
{
	int value = 0;

	driver.cuDeviceGetAttribute(&value, attribute, device);
	return (uint64_t)value;
}

static void add_name(struct text *out, const char *member, CUdevice device)
{
	char name[256] = "";

	driver.cuDeviceGetName(name, sizeof(name) - 1, device);
	text_add_string_member(out, member, name);
}

static void add_gpu(int ordinal, struct text *out)
{
	CUdevice device = 0;

	driver.cuDeviceGet(&device, ordinal);
	text_add_comma(out);
	text_add(out, "{");
	add_name(out, "name", device);
	text_add_number_member(
		out, "capability",
		10 * device_figure(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
			device_figure(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
	text_add_number_member(out, "sm_count",
			       device_figure(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
	text_add(out, "}");
}

void report_gpus(struct text *out)
{
	struct error err;
	int version = 0;
	int count = 0;

	text_add(out, "{\"gpus\":[");
	if (driver_open(&err) < 0 || driver_check(driver.cuDeviceGetCount(&count), &err) < 0 ||
	    (!count && driver_check(CUDA_ERROR_NO_DEVICE, &err) < 0)) {
		text_add(out, "]");
		text_add_string_member(out, "reason", err.message);
		text_add(out, "}");
		return;
	}
	for (int i = 0; i < count; i++)
		add_gpu(i, out);
	driver.cuDriverGetVersion(&version);
	text_format(out, "],\"cuda\":\"%d.%d\",\"driver\":\"", version / 1000, version % 1000 / 10);
	nvml_add_driver_version(out);
	text_add(out, "\"}");
}

static CUresult add_attributes(CUfunction function, struct text *out)
{
	static const struct {
		const char *name;
		CUfunction_attribute attribute;
	} attributes[] = {
		{ "registers", CU_FUNC_ATTRIBUTE_NUM_REGS },
		{ "shared_bytes", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES },
		{ "const_bytes", CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES },
		{ "local_bytes", CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES },
		{ "max_threads", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK },
	};

	for (size_t i = 0; i < COUNT(attributes); i++) {
		int value;
		CUresult result =
			driver.cuFuncGetAttribute(&value, attributes[i].attribute, function);

		if (result != CUDA_SUCCESS)
			return result;
		text_add_number_member(out, attributes[i].name, (uint64_t)value);
	}
	return CUDA_SUCCESS;
}

/* `required` is the only block size that the kernel takes, or 0. */
static CUresult add_occupancy(CUdevice device, CUfunction function, unsigned required,
			      struct text *out)
{
	int block_size = (int)required;
	int blocks = 0;
	int unused;
	CUresult result = required ? CUDA_SUCCESS
				   : driver.cuOccupancyMaxPotentialBlockSize(
					     &unused, &block_size, function, nullptr, 0, 0);

	if (result == CUDA_SUCCESS && block_size)
		result = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function,
									    block_size, 0);

	uint64_t warps = (uint64_t)blocks * (((uint64_t)block_size + 31) / 32);
	uint64_t capacity =
		device_figure(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);

	text_add_number_member(out, "block_size", (uint64_t)block_size);
	text_add_number_member(out, "blocks_per_sm", (uint64_t)blocks);
	text_add_number_member(
		out, "min_grid",
		(uint64_t)blocks * device_figure(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
	text_format(out, ",\"occupancy\":%.4g",
		    capacity ? (double)warps * 32 / (double)capacity : 0);
	return result;
}

static CUresult add_kernel(CUdevice device, CUfunction function, const struct cubin *cubin,
			   struct text *out)
{
	const char *name = "";
	unsigned threads;
	bool exact;
	/* Kernels load lazily, and some faults show only then. */
	CUresult result = driver.cuFuncLoad(function);

	if (result == CUDA_SUCCESS)
		result = driver.cuFuncGetName(&name, function);
	if (result != CUDA_SUCCESS)
		return result;
	cubin_block_limit(cubin, bytes_of(name), &threads, &exact);
	text_add_comma(out);
	text_add(out, "{");
	text_add_string_member(out, "name", name);
	result = add_attributes(function, out);
	if (result == CUDA_SUCCESS)
		result = add_occupancy(device, function, exact ? threads : 0, out);
	text_add(out, "}");
	return result;
}

static CUresult add_kernels(CUdevice device, CUmodule module, struct bytes binary, struct text *out)
{
	unsigned count = 0;
	CUresult result = driver.cuModuleGetFunctionCount(&count, module);
	CUfunction *functions = calloc(count + 1, sizeof(CUfunction));
	struct cubin cubin;

	if (!functions)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (result == CUDA_SUCCESS && count)
		result = driver.cuModuleEnumerateFunctions(functions, count, module);
	cubin_open(&cubin, binary);
	text_add(out, ",\"kernels\":[");
	for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++)
		result = add_kernel(device, functions[i], &cubin, out);
	text_add(out, "]");
	cubin_close(&cubin);
	free(functions);
	return result;
}

CUresult report_binary(CUdevice device, struct bytes binary, struct text *out, struct text *log)
{
	char errors[4096] = "";
	CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers in these slots. */
	void *values[] = { errors, (void *)(sizeof(errors) - 1) };
	CUmodule module;
	CUresult result =
		driver.cuModuleLoadDataEx(&module, binary.data, COUNT(options), options, values);

	text_add(log, errors);
	if (result != CUDA_SUCCESS)
		return result;
	add_name(out, "gpu", device);
	result = add_kernels(device, module, binary, out);
	driver.cuModuleUnload(module);
	return result;
}
