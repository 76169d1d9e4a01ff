"""Compiles through TVM's own path, with the compiler that argv[1] names, into out.cubin."""
import sys

import tvm
from tvm.support import nvcc

SOURCE = """#include <cuda_fp16.h>
extern "C" __global__ void twice(half *p) { p[threadIdx.x] = __hadd(p[threadIdx.x], p[0]); }
"""

with tvm.target.Target({"kind": "cuda", "arch": "sm_90"}), open("out.cubin", "wb") as out:
    out.write(nvcc.compile_cuda(SOURCE, "cubin", compiler=sys.argv[1]))
