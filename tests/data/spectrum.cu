// A direct Fourier transform of each block's samples, and a histogram of where the peaks lie.
#include <cub/block/block_reduce.cuh>
#include <cuda/atomic>
#include <cuda/functional>
#include <cuda/std/complex>

constexpr int SAMPLES = 256;

extern "C" __global__ void spectrum(const float *samples, float *power, unsigned *peaks) {
  using Reduce = cub::BlockReduce<float, SAMPLES>;
  __shared__ typename Reduce::TempStorage scratch;
  __shared__ float highest;
  cuda::std::complex<float> sum;

  for (int i = 0; i < SAMPLES; i++)
    sum += cuda::std::polar(samples[blockIdx.x * SAMPLES + i], -6.2831853f * i * threadIdx.x / SAMPLES);

  const float own = power[blockIdx.x * SAMPLES + threadIdx.x] = cuda::std::norm(sum);
  const float most = Reduce(scratch).Reduce(own, cuda::maximum<>{});

  if (threadIdx.x == 0) highest = most;
  __syncthreads();
  if (own == highest) cuda::atomic_ref<unsigned, cuda::thread_scope_device>(peaks[threadIdx.x])++;
}
