typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
// Room for two workgroups, so that one reads while the other computes.
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, 2)
#define FUNCTION static __device__ __forceinline__
#define ALIGNED(bytes) alignas(bytes)
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define THREAD threadIdx.x
#define GROUP blockIdx.x
#define BARRIER() __syncthreads()
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MAX atomicMax
#define float_of_bits __uint_as_float
#define u32_of_bits __float_as_uint
#define double_of_bits(x) __longlong_as_double((long long)x)
#define u64_of_bits (u64)__double_as_longlong
