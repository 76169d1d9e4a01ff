// Scores of a tile of queries against a tile of keys, on tensor cores, with a softmax over each row.
#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda;

template <int DEPTH>
__global__ void scores(const __nv_bfloat16 *queries, const __nv_bfloat16 *keys, float *out, float scale) {
  __shared__ float tile[16 * 16];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, wmma::row_major> q;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, wmma::col_major> k;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;

  wmma::fill_fragment(sum, 0.0f);
#pragma unroll
  for (int at = 0; at < DEPTH; at += 16) {
    wmma::load_matrix_sync(q, queries + blockIdx.x * 16 * DEPTH + at, DEPTH);
    wmma::load_matrix_sync(k, keys + blockIdx.y * 16 * DEPTH + at, DEPTH);
    wmma::mma_sync(sum, q, k, sum);
  }
  wmma::store_matrix_sync(tile, sum, 16, wmma::mem_row_major);
  __syncwarp();
  if (threadIdx.x >= 16) return;

  float *row = tile + threadIdx.x * 16, most = row[0], total = 0;
  for (int i = 1; i < 16; i++) most = fmaxf(most, row[i]);
  for (int i = 0; i < 16; i++) total += row[i] = __expf((row[i] - most) * scale);
  for (int i = 0; i < 16; i++)
    out[((blockIdx.x * gridDim.y + blockIdx.y) * 16 + threadIdx.x) * 16 + i] = row[i] / total;
}

template __global__ void scores<64>(const __nv_bfloat16 *, const __nv_bfloat16 *, float *, float);
template __global__ void scores<128>(const __nv_bfloat16 *, const __nv_bfloat16 *, float *, float);
