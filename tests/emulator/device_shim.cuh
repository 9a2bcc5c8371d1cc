// Included before every kernel that the emulated NVRTC hands to the host's compiler. It supplies
// what CUDA C++ has built in; the emulated driver sets the variables before it resumes a thread.

#define PLANUM_DEVICE_CODE
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
// A grid runs on one thread of the host, and unlike `static` this can follow `extern`.
#define __shared__ thread_local
#define __align__(bytes) __attribute__((aligned(bytes)))

template <typename Function>
struct EmulatedKernel;

template <typename... Parameters>
struct EmulatedKernel<void(Parameters...)> {
  static constexpr unsigned long parameter_bytes[] = {sizeof(Parameters)..., 0};

  template <typename T>
  static T next_argument(void* const*& arguments) {
    T value;
    __builtin_memcpy(&value, *arguments++, sizeof(T));
    return value;
  }

  /// In braces, arguments are evaluated in order.
  struct Call {
    Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
  };

  static void call(void (*kernel)(Parameters...), [[maybe_unused]] void* const* arguments) {
    Call{kernel, next_argument<Parameters>(arguments)...};
  }
};

#define EMULATED_EXPORT(name)                                    \
  extern "C" const unsigned long* const name##_parameter_bytes = \
      EmulatedKernel<decltype(name)>::parameter_bytes;           \
  extern "C" void name##_entry(void* const* arguments) {         \
    EmulatedKernel<decltype(name)>::call(name, arguments);       \
  }

#define PLANUM_KERNEL(name, Parameters, threads, blocks)                       \
  static void name##_body(const Parameters& parameters);                       \
  static const unsigned long name##_bytes[] = {sizeof(Parameters), 0};         \
  extern "C" const unsigned long* const name##_parameter_bytes = name##_bytes; \
  extern "C" const int name##_max_threads = threads;                           \
  extern "C" void name##_entry(void* const* arguments) {                       \
    name##_body(*static_cast<const Parameters*>(arguments[0]));                \
  }                                                                            \
  static void name##_body(const Parameters& parameters)

struct EmulatedIndex {
  unsigned x;
  unsigned y;
  unsigned z;
};

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
extern "C" {
EmulatedIndex threadIdx;
EmulatedIndex blockIdx;
EmulatedIndex blockDim;
EmulatedIndex gridDim;
void (*emulated_barrier)(bool whole_block);
thread_local __align__(128) unsigned char planum_shared_memory[256 * 1024];

float expf(float) noexcept;
float fmaxf(float, float) noexcept;
float sqrtf(float) noexcept;
void* memcpy(void*, const void*, unsigned long) noexcept;
}

inline void __syncthreads() {
  emulated_barrier(true);
}

inline void __syncwarp() {
  emulated_barrier(false);
}

/// No other thread runs before the next barrier.
template <typename T>
T atomicAdd(T* address, T value) {
  const T before = *address;
  *address += value;
  return before;
}

inline bool __isShared(const void* address) {
  return address >= planum_shared_memory &&
         address < planum_shared_memory + sizeof(planum_shared_memory);
}

inline bool __isGlobal(const void* address) {
  return !__isShared(address);
}
// NOLINTEND(readability-identifier-naming)

#include "warp_instructions.cuh"
