"""CuPy work that needs about 50 kernels for two types. Prints numbers, and seconds to stderr."""
import sys
import time

import cupy as cp

cp.cuda.Device().synchronize()
start = time.perf_counter()
results = []
for kind in ("float32", "float64"):
    x = cp.arange(1, 4097, dtype=kind).reshape(64, 64) / 4096
    y = cp.sqrt(x) * cp.exp(-x) + cp.log1p(x) - cp.tanh(x) ** 2
    z = cp.where(y > 0.5, cp.sin(y), cp.cos(y))
    results += [z.sum(), z.max(axis=0)[3], z.mean(axis=1)[5], z.argmin(),
                cp.clip(z, 0.6, 0.9)[7, 7],
                cp.cumsum(z[0])[-1], cp.abs(z - z.T).ravel()[cp.arange(0, 99, 7)][4]]
print([float(each) for each in results])
print(time.perf_counter() - start, file=sys.stderr)
