/*
 * The settings of a TVM build, by the names of their CMake variables. An alias is the name that
 * tvm-build has for one. None has a default here, since those differ between TVM's releases.
 */
#include "protocol/options/option.h"

/* clang-format off */
#define FLAG .type = OPTION_BOOLEAN
#define PLACE .type = OPTION_PLACE
#define TEXT .type = OPTION_TEXT

static const struct option_info options[] = {
	{ "build_static_runtime", FLAG, .help = "Make the runtime a static library" },
	{ "hide_private_symbols", FLAG, .help = "Export only the public symbols" },
	{ "index_default_i64", FLAG, .aliases = "use_index_default_i64", .help = "Give indices 64 bits" },
	{ "install_dev", FLAG, .aliases = "use_install_dev", .help = "Install the compiler's headers too" },
	{ "rocm_path", TEXT, .help = "Where ROCm is" },
	{ "use_arm_compute_lib", FLAG, .help = "Generate code for the Arm Compute Library" },
	{ "use_arm_compute_lib_graph_executor", PLACE, .aliases = "use_arm_compute_lib_graph_runtime",
	  .help = "Run graphs on the Arm Compute Library" },
	{ "use_blas", TEXT, .help = "Which BLAS to link" },
	{ "use_byodt_posit", FLAG, .help = "Posits as a custom data type" },
	{ "use_coreml", FLAG, .help = "Core ML" },
	{ "use_cpp_rpc", FLAG, .help = "The RPC server in C++" },
	{ "use_cublas", FLAG, .help = "cuBLAS" },
	{ "use_cuda", PLACE, .help = "CUDA" },
	{ "use_cudnn", FLAG, .help = "cuDNN" },
	{ "use_dnnl_codegen", FLAG, .help = "Generate code for DNNL" },
	{ "use_ethosn", FLAG, .help = "Arm's Ethos-N" },
	{ "use_fallback_stl_map", FLAG, .help = "Build TVM's map on the standard library's" },
	{ "use_graph_executor", FLAG, .aliases = "use_graph_runtime", .help = "The graph executor" },
	{ "use_hexagon_device", .type = OPTION_CHOICE, .words = "sim target", .help = "Hexagon devices" },
	{ "use_hexagon_sdk", TEXT, .aliases = "use_heaxgon_dsk", .help = "Where the Hexagon SDK is" },
	{ "use_llvm", PLACE, .help = "LLVM; the path is that of llvm-config" },
	{ "use_metal", PLACE, .help = "Metal" },
	{ "use_micro", FLAG, .help = "Microcontrollers" },
	{ "use_micro_standalone_runtime", FLAG, .help = "The standalone runtime for microcontrollers" },
	{ "use_miopen", FLAG, .help = "MIOpen" },
	{ "use_mkl", PLACE, .help = "Intel's MKL" },
	{ "use_mkldnn", PLACE, .help = "MKL-DNN" },
	{ "use_msvc_mt", FLAG, .aliases = "use_mscv_mt", .help = "Link MSVC's runtime statically" },
	{ "use_nnpack", FLAG, .help = "NNPACK" },
	{ "use_opencl", PLACE, .help = "OpenCL" },
	{ "use_openmp", .type = OPTION_CHOICE, .words = "gnu intel none", .true_is = "gnu",
	  .help = "Whose OpenMP the thread pool uses; true means gnu" },
	{ "use_profiler", FLAG, .aliases = "use_graph_runtime_debug", .help = "The profiler and the debugging executor" },
	{ "use_random", FLAG, .help = "Random number operators" },
	{ "use_relay_debug", FLAG, .help = "Relay's debugging output" },
	{ "use_rocblas", FLAG, .help = "rocBLAS" },
	{ "use_rocm", PLACE, .help = "ROCm" },
	{ "use_rpc", FLAG, .help = "Remote calls" },
	{ "use_rtti", FLAG, .help = "C++ run-time type information" },
	{ "use_rust_ext", TEXT, .help = "How to link the Rust extensions" },
	{ "use_sort", FLAG, .help = "Sorting operators" },
	{ "use_stackvm_runtime", FLAG, .help = "The stack machine in the runtime" },
	{ "use_target_onnx", FLAG, .help = "ONNX as a target" },
	{ "use_tensorflow_path", TEXT, .help = "Where TensorFlow is" },
	{ "use_tensorrt_codegen", FLAG, .help = "Generate code for TensorRT" },
	{ "use_tensorrt_runtime", PLACE, .help = "Run on TensorRT" },
	{ "use_tf_tvmdsoop", FLAG, .help = "TVM's operator for TensorFlow" },
	{ "use_tflite", FLAG, .help = "TensorFlow Lite" },
	{ "use_threads", FLAG, .help = "Threads" },
	{ "use_thrust", FLAG, .help = "Thrust" },
	{ "use_vitis_ai", FLAG, .help = "Vitis AI" },
	{ "use_vulkan", PLACE, .help = "Vulkan" },
};
/* clang-format on */

const struct option_family tvm_family = { "tvm", "A TVM build, for `jitctl build-tvm`", options,
					  COUNT(options), nullptr };
