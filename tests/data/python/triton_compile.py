"""Compiles a Triton kernel without a GPU, into out.cubin."""
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def softmax(data, SIZE: tl.constexpr):
    places = data + tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    row = tl.load(places)
    row = tl.exp(row - tl.max(row, 0))
    tl.store(places, row / tl.sum(row, 0))


source = triton.compiler.ASTSource(softmax, {"data": "*fp32", "SIZE": "constexpr"}, {"SIZE": 1024})
with open("out.cubin", "wb") as out:
    out.write(triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"])
