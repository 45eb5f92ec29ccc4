// What CUDA and HIP spell alike. Both compilers bring their own IEEE-exact sqrt, floor and so on.
#pragma once

#define DEVICE __device__ inline __attribute__((always_inline))
#define DEVICE_NOINLINE __device__ inline __attribute__((noinline))
#define DEVICE_CPU_NOINLINE DEVICE
#define ROLLED _Pragma("unroll 1")
#define DEVICE_TABLE static __device__ const
#define SHARED(Type, name) __shared__ Same<Type> name

// spark_gpu/device/gpu.py has the same two figures.
constexpr int BLOCK = 256;
constexpr int MOST_BYTES_BY_VALUE = 3584;

// Drivers limit a kernel's parameters to 4 KiB, so those of a very wide plan come by pointer.
template <class Args, bool BY_VALUE = sizeof(Args) <= MOST_BYTES_BY_VALUE>
struct Passed {
  Args value;
  DEVICE const Args& get() const { return value; }
};
template <class Args>
struct Passed<Args, false> {
  const Args* pointer;
  DEVICE const Args& get() const { return *pointer; }
};

#define DEFINE_KERNEL(symbol, words, body, ...)                                           \
  DEVICE void body(const __VA_ARGS__& args);                                              \
  extern "C" __global__ void LAUNCH_BOUNDS symbol(PARAMETER Passed<__VA_ARGS__> passed) { \
    body(passed.get());                                                                   \
  }                                                                                       \
  DEVICE void body(const __VA_ARGS__& args)

DEVICE int lane_id() { return threadIdx.x; }
DEVICE int block_id() { return blockIdx.x; }
DEVICE int block_count() { return gridDim.x; }
DEVICE void barrier() { __syncthreads(); }

DEVICE int leading_zeros(u64 word) { return __clzll(i64(word)); }
DEVICE int trailing_zeros(u64 word) { return __clzll(i64(__brevll(word))); }
DEVICE int count_ones(u64 word) { return __popcll(word); }

DEVICE void prefetch(const void*) {}

DEVICE void copy_bytes(void* to, const void* from, i64 size) {
  for (i64 at = 0; at < size; at++) static_cast<u8*>(to)[at] = static_cast<const u8*>(from)[at];
}
