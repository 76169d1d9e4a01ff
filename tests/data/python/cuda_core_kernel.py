"""A template that cuda.core compiles, finds by its name expression, and launches."""
import cupy as cp
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

SOURCE = "template <class T> __global__ void fill(T *p) { p[threadIdx.x] = sinf(threadIdx.x); }"

device = Device()
device.set_current()
stream = device.create_stream()
program = Program(SOURCE, "c++", ProgramOptions(std="c++17", arch=f"sm_{device.arch}"))
kernel = program.compile("cubin", name_expressions=["fill<float>"]).get_kernel("fill<float>")
out = cp.empty(32, cp.float32)
launch(stream, LaunchConfig(grid=1, block=32), kernel, out.data.ptr)
stream.sync()
print(out.get().tolist())
