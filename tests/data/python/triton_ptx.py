"""Writes the PTX of some Triton kernels into a folder, for `./dev bench --ptx`. Needs no GPU."""
import pathlib
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def swiglu(gate, up, SIZE: tl.constexpr):
    at = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    x = tl.load(gate + at).to(tl.float32)
    tl.store(up + at, x * tl.sigmoid(x) * tl.load(up + at))


@triton.jit
def rms_norm(data, weights, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)
    row = tl.load(data + tl.program_id(0) * SIZE + at).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row, 0) / SIZE + 1e-6)
    tl.store(data + tl.program_id(0) * SIZE + at, row * scale * tl.load(weights + at))


@triton.jit
def sorted_sums(data, out, SIZE: tl.constexpr):
    at = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.store(out + at, tl.cumsum(tl.sort(tl.load(data + at).to(tl.float32)), 0))


@triton.jit
def gram(data, out, SIZE: tl.constexpr):
    rows = tl.arange(0, SIZE)
    total = tl.zeros((SIZE, SIZE), tl.float32)
    for step in range(0, tl.num_programs(0)):
        tile = tl.load(data + (step * SIZE + rows[:, None]) * 64 + tl.arange(0, 64)[None, :])
        total = tl.dot(tile, tl.trans(tile), total)
    tl.store(out + rows[:, None] * SIZE + rows[None, :], tl.exp(total - tl.max(total, 1)[:, None]))


folder = pathlib.Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for kernel, size in (swiglu, 256), (rms_norm, 4096), (gram, 128), (sorted_sums, 2048):
    types = dict(zip(kernel.arg_names, ("*fp16", "*fp16", "constexpr")))
    source = triton.compiler.ASTSource(kernel, types, {"SIZE": size})
    # Triton's own ptxas takes newer PTX than CUDA 13.0 does.
    ptx = triton.compile(source, GPUTarget("cuda", 90, 32), {"ptx_version": 90}).asm["ptx"]
    (folder / f"{kernel.__name__}.ptx").write_text(ptx)
