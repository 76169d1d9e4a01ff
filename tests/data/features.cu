// Kernels that give most compiler options something to change.
__device__ int table[8] = { 1, 2, 3 };
__constant__ float weights[4] = { 1, 2, 3, 4 };

__noinline__ __device__ float descend(float x, int n) {
  return n ? __sinf(x) + descend(x * weights[n & 3], n - 1) : x;
}

extern "C" __global__ void arithmetic(float *p, const float *q, double *d) {
  p[0] = p[1] * q[2] + p[3];
  p[4] = p[5] / q[6] + sqrtf(q[7]) + expf(q[8]);
  d[0] = d[1] * d[2] + 1.2345678;
  atomicAdd(p + 9, q[threadIdx.x]);
}

extern "C" __global__ void pressure(volatile float *p) {
  float held[48];
#pragma unroll
  for (int i = 0; i < 48; i++) held[i] = p[i];
#pragma unroll
  for (int i = 0; i < 48; i++) p[i] = held[47 - i] * held[i];
}

extern "C" __global__ void __launch_bounds__(96) calls(float *p, int n) {
  __shared__ float tile[3000];
  float local[32];
  for (int i = 0; i < n; i++) local[i & 31] = p[i];
  tile[threadIdx.x] = local[table[n & 7]];
  __syncthreads();
  p[0] = descend(tile[n], n);
}
