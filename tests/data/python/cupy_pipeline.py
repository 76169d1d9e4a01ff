"""CuPy work of many kinds, with about 50 kernels. Prints numbers, and seconds to stderr."""
import sys
import time

import cupy as cp
from cupyx.scipy import ndimage

cp.cuda.Device().synchronize()
start = time.perf_counter()

# Find edges in an image.
image = cp.sin(cp.arange(256 * 256, dtype="float32").reshape(256, 256) / 97)
smooth = ndimage.gaussian_filter(image, 2)
edges = cp.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1))
strong = edges[edges > edges.mean()]
results = [strong.std(), cp.histogram(strong, 16)[0][3], ndimage.zoom(edges, 0.5, order=1)[9, 9]]

# One layer of a model in half precision.
x = smooth.astype("float16")
x = (x - x.mean(axis=1, keepdims=True)) / cp.sqrt(x.var(axis=1, keepdims=True) + 1e-3)
weights = cp.exp(x - x.max(axis=1, keepdims=True))
weights /= weights.sum(axis=1, keepdims=True)
results += [weights.argmax(axis=1)[7], cp.maximum(weights, 0.004)[3, 3]]

print([float(each) for each in results])
print(time.perf_counter() - start, file=sys.stderr)
