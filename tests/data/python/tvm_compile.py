"""Compiles through TVM's own path, with the compiler that argv[1] names, into out.cubin."""
import sys

from tvm.support import nvcc

SOURCE = """#include <cuda_fp16.h>
extern "C" __global__ void twice(half *p) { p[threadIdx.x] = __hadd(p[threadIdx.x], p[0]); }
"""

with open("out.cubin", "wb") as out:
    out.write(nvcc.compile_cuda(SOURCE, "cubin", "sm_90", compiler=sys.argv[1]))
