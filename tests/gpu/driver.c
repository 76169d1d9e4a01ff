/* jitd_cuda.h against the driver's own JIT, and links and fatbins on a GPU. */
#include <dlfcn.h>
#include <stdlib.h>

#include "client/lib/jit_options.h"
#include "jitd_cuda.h"
#include "tests/gpu/gpu.h"

/* An option array that asks for all outputs. */
struct load {
	CUjit_option names[16];
	uintptr_t values[16];
	unsigned count;
	char info[120], errors[2000];
	CUmodule module;
	CUresult result;
};

constexpr int OUTPUTS = 5;

/* `inputs` is NUMBER=VALUE,... */
static void load_with(typeof(cuModuleLoadDataEx) *call, const void *image, const char *inputs,
		      struct load *load)
{
	*load = (struct load){
		{ CU_JIT_WALL_TIME, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
		  CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES },
		{ 0, (uintptr_t)load->info, sizeof(load->info), (uintptr_t)load->errors,
		  sizeof(load->errors) },
		OUTPUTS,
		"untouched",
		"untouched",
	};
	for (char *at = (char *)inputs; *at; at += *at == ',') {
		load->names[load->count] = (CUjit_option)strtoul(at, &at, 10);
		load->values[load->count++] = strtoul(at + 1, &at, 0);
	}
	load->result = call(&load->module, image, load->count, load->names, (void **)load->values);
}

static void assert_same_outputs(const struct load *ours, const struct load *theirs,
				const char *inputs)
{
	ck_assert_msg(ours->result == theirs->result, "%s: result %d, not %d", inputs, ours->result,
		      theirs->result);
	ck_assert_str_eq(ours->info, theirs->info);
	ck_assert_str_eq(ours->errors, theirs->errors);
	ck_assert_int_eq(ours->values[0] != 0, theirs->values[0] != 0);
	for (unsigned i = 2; i < ours->count; i += i < 4 ? 2 : 1)
		ck_assert_msg(ours->values[i] == theirs->values[i], "%s: value %u is %lu, not %lu",
			      inputs, i, ours->values[i], theirs->values[i]);
}

static void start_with_private_cache(void)
{
	setenv("CUDA_CACHE_PATH", format("%s/driver", getenv("HOME")), 1);
	daemon_start("");
	use_gpu();
}

/* The driver's cache holds the cubin that its JIT made last, after the PTX. */
static const char *drivers_code(void)
{
	const struct bytes file =
		read_file(run("find driver -type f ! -name index | tr -d '\\n'").out);
	const char *cubin = bytes_find(file, "\177ELF");

	REQUIRE(cubin != nullptr);
	write_file("theirs.cubin", bytes_between(cubin, file.data + file.size));
	run("rm -r driver/*");
	return machine_code("theirs.cubin");
}

/* A hit proves that this is the entry which was loaded. */
static const char *jitds_code(const char *ptx, const struct load *load)
{
	const json_t *gpu =
		json_array_get(json_object_get(json_object_get(daemon_status(), "gpu"), "gpus"), 0);
	struct text spelled = {};

	ck_assert(jit_options_spell(&(struct jit_options){ load->count, (CUjit_option *)load->names,
							   (void **)load->values },
				    (unsigned)json_int(gpu, "capability"), &spelled));
	ck_assert_str_eq(json_text(jitctl(0, "compile %s --options %s --load never -o ours.cubin",
					  ptx, text_string(&spelled)),
				   "cache"),
			 "hit");
	text_fini(&spelled);
	return machine_code("ours.cubin");
}

START_TEST(each_option_gives_the_drivers_code_and_outputs)
{
	static const char *const sets[] = {
		"",
		"0=32",
		"0=300",
		"1=1024",
		"1=700",
		"1=300",
		"1=33",
		"1=2048",
		"1=1024,0=24",
		"1=1024,0=100",
		"7=0",
		"7=1",
		"7=2",
		"7=4",
		"8=0",
		"11=1",
		"11=1,13=1",
		"12=1",
		"13=1",
		"14=0",
		"14=1",
		"14=2",
		"20=1,21=1,22=0,23=0,24=0",
		"30=0",
		"30=1",
		"31=8,32=256",
		"32=1024",
		"33=1,0=24",
		"33=1,1=1024",
		"34=2",
		"34=0",
	};
	const char *path = data_path("features.ptx");
	const char *ptx = read_file(path).data;
	struct load theirs;
	struct load ours;

	start_with_private_cache();
	for (size_t i = 0; i < COUNT(sets); i++) {
		load_with(driver.cuModuleLoadDataEx, ptx, sets[i], &theirs);
		ck_assert_int_eq(theirs.result, CUDA_SUCCESS);

		const char *code = drivers_code();

		for (int twice = 0; twice < 2; twice++) {
			load_with(jitd_cuModuleLoadDataEx, ptx, sets[i], &ours);
			assert_same_outputs(&ours, &theirs, sets[i]);
		}
		ck_assert_msg(strcmp(jitds_code(path, &ours), code) == 0, "other code with %s",
			      sets[i]);
		ck_assert_str_eq(run("find driver -type f ! -name index").out, "");
	}
}
END_TEST

START_TEST(failures_are_the_drivers_own)
{
	static const char *const sets[] = { "0=0", "9=90,1=64", "9=52", "11=1,7=2", "99=1", "" };
	const char *ptx = read_file(data_path("features.ptx")).data;
	struct load theirs;
	struct load ours;

	start_with_private_cache();
	for (size_t i = 0; i < COUNT(sets); i++) {
		const char *image = *sets[i] ? ptx : format("%s oops", ptx);

		load_with(driver.cuModuleLoadDataEx, image, sets[i], &theirs);
		load_with(jitd_cuModuleLoadDataEx, image, sets[i], &ours);
		ck_assert_int_ne(theirs.result, CUDA_SUCCESS);
		assert_same_outputs(&ours, &theirs, sets[i]);
	}
}
END_TEST

static void check_through_module(const void *image)
{
	CUfunction function;
	CUmodule module;

	ck_assert_int_eq(jitd_cuModuleLoadDataEx(&module, image, 0, nullptr, nullptr),
			 CUDA_SUCCESS);
	CUDA(cuModuleGetFunction(&function, module, "saxpy"));
	check_saxpy_function(function);
}

static void check_through_library(const void *image)
{
	void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
	typeof(cuLibraryGetModule) *get_module;
	CUfunction function;
	CUlibrary library;
	CUmodule module;

	*(void **)&get_module = dlsym(cuda, "cuLibraryGetModule");
	ck_assert_int_eq(
		jitd_cuLibraryLoadData(&library, image, nullptr, nullptr, 0,
				       (CUlibraryOption[]){ CU_LIBRARY_BINARY_IS_PRESERVED },
				       (void *[]){ &library }, 1),
		CUDA_SUCCESS);
	ck_assert_int_eq(get_module(&module, library), CUDA_SUCCESS);
	CUDA(cuModuleGetFunction(&function, module, "saxpy"));
	check_saxpy_function(function);
}

START_TEST(images_of_every_kind_run_with_the_daemon_and_without)
{
	start_with_private_cache();
	jitctl(0, "compile %s --arch sm_75 --fallback-ptx --load never -o old.fatbin",
	       data_path("saxpy.cu"));
	jitctl(0, "compile %s --arch native,sm_75,sm_100 --load always -o new.fatbin",
	       data_path("saxpy.cu"));
	jitctl(0, "compile %s --load never -o k.cubin", data_path("saxpy.cu"));

	const char *const paths[] = { data_path("saxpy.ptx"), "old.fatbin", "new.fatbin",
				      "k.cubin" };
	const long long before = daemon_stat("requests");

	for (size_t i = 0; i < COUNT(paths); i++) {
		check_through_module(read_file(paths[i]).data);
		check_through_library(read_file(paths[i]).data);
	}
	ck_assert_int_eq(daemon_stat("requests") - before, 4);
	ck_assert_str_eq(run("find driver -type f ! -name index").out, "");
	daemon_stop();
	for (size_t i = 0; i < 2; i++) {
		check_through_module(read_file(paths[i]).data);
		check_through_library(read_file(paths[i]).data);
	}
}
END_TEST

/* There is nothing to compare with: for this PTX, driver 580 gives CUDA_ERROR_INVALID_VALUE. */
START_TEST(global_symbols_get_the_callers_addresses)
{
	static const char ptx[] =
		".version 8.0\n.target sm_75\n.address_size 64\n.extern .global .u32 outside;\n"
		".visible .entry where(.param .u64 out) { .reg .b64 %to, %at; ld.param.u64 %to, "
		"[out]; mov.u64 %at, outside; st.u64 [%to], %at; ret; }\n";
	static int outside;
	CUjit_option names[] = { CU_JIT_GLOBAL_SYMBOL_NAMES, CU_JIT_GLOBAL_SYMBOL_ADDRESSES,
				 CU_JIT_GLOBAL_SYMBOL_COUNT };
	uintptr_t values[] = { (uintptr_t)(const char *[]){ "outside" },
			       (uintptr_t)(void *[]){ &outside }, 1 };
	uintptr_t seen = 0;
	CUfunction function;
	CUmodule module;
	CUdeviceptr out;

	start_with_private_cache();
	CUDA(cuMemAlloc(&out, sizeof(seen)));
	ck_assert_int_eq(jitd_cuModuleLoadDataEx(&module, ptx, 3, names, (void **)values),
			 CUDA_SUCCESS);
	CUDA(cuModuleGetFunction(&function, module, "where"));
	CUDA(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, (void *[]){ &out }, nullptr));
	CUDA(cuMemcpyDtoH(&seen, out, sizeof(seen)));
	ck_assert_uint_eq(seen, (uintptr_t)&outside);
	ck_assert_str_eq(run("find driver -type f ! -name index").out, "");
}
END_TEST

START_TEST(linked_kernels_compute_the_right_values)
{
	daemon_start("");
	use_gpu();
	write_file("main.cu", bytes_of("extern __device__ float axpy(float, float, float);\n"
				       "extern \"C\" __global__ void saxpy(int n, float a, const "
				       "float *x, float *y) {\n"
				       "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) "
				       "y[i] = axpy(a, x[i], y[i]); }\n"));
	write_file("part.cu", bytes_of("__device__ float axpy(float a, float x, float y) { return "
				       "a * x + y; }\n"));
	for (int lto = 0; lto < 2; lto++) {
		const json_t *reply = jitctl(0, "link main.cu part.cu %s --load always -o k.cubin",
					     lto ? "--lto" : "");

		ck_assert_int_eq(
			json_int(json_array_get(json_object_get(reply, "kernels"), 0), "registers"),
			json_int(json_array_get(
					 json_object_get(json_object_get(reply, "load"), "kernels"),
					 0),
				 "registers"));
		check_saxpy(read_file("k.cubin").data);
	}
}
END_TEST

START_TEST(the_example_launches)
{
	daemon_start("");
	ck_assert_str_eq(run("example-launch").out, "0 7 14 21\n");
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, each_option_gives_the_drivers_code_and_outputs);
	tcase_add_test(tests, failures_are_the_drivers_own);
	tcase_add_test(tests, images_of_every_kind_run_with_the_daemon_and_without);
	tcase_add_test(tests, global_symbols_get_the_callers_addresses);
	tcase_add_test(tests, linked_kernels_compute_the_right_values);
	tcase_add_test(tests, the_example_launches);
	return gpu_obstacle();
}
