#include "cuda/cusolver.hpp"

#include <cusolverDn.h>

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

#include "core/fail.hpp"
#include "core/fork_safe_mutex.hpp"
#include "cuda/by_dtype.hpp"
#include "cuda/libraries.hpp"

namespace planum::cuda {
namespace {

void check(cusolverStatus_t status, const char* action) {
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) {
    core::fail<MemoryError>("cuda", "cuSOLVER ran out of memory while {}; free some", action);
  }
  if (status != CUSOLVER_STATUS_SUCCESS) {
    core::fail<DeviceError>("cuda", "cuSOLVER failed while {}, with status {}", action,
                            static_cast<int>(status));
  }
}

// A routine's names for real and for complex numbers differ only where Q is applied.
#define PLANUM_ROUTINE(real, complex)                                                  \
  PLANUM_FUNCTION(cusolverDnS##real);                                                  \
  PLANUM_FUNCTION(cusolverDnD##real);                                                  \
  PLANUM_FUNCTION(cusolverDnC##complex);                                               \
  PLANUM_FUNCTION(cusolverDnZ##complex);                                               \
  cusolverStatus_t real(DType dtype, auto... arguments) const { /* NOLINT(*-naming) */ \
    return by_dtype(                                                                   \
        dtype, [&](auto routine) { return routine(arguments...); }, cusolverDnS##real, \
        cusolverDnD##real, cusolverDnC##complex, cusolverDnZ##complex);                \
  }

struct Functions {
  core::SharedLibrary library = open_toolkit_library(
      {.name = "cuSOLVER",
       .file_in_cuda13 = "libcusolver.so.12",
       .file_in_cuda12 = "libcusolver.so.11",
       .package_folder = "cusolver",
       .companion_prefix = {},
       .cure = "install the CUDA toolkit or the pip package nvidia-cusolver (nvidia-cusolver-cu12 "
               "for CUDA 12), or name its folder in PLANUM_CUDA_LIBRARY_PATH"});

  PLANUM_FUNCTION(cusolverGetProperty);
  PLANUM_FUNCTION(cusolverDnCreate);
  PLANUM_FUNCTION(cusolverDnSetStream);
  PLANUM_ROUTINE(getrf_bufferSize, getrf_bufferSize)
  PLANUM_ROUTINE(getrf, getrf)
  PLANUM_ROUTINE(getrs, getrs)
  PLANUM_ROUTINE(potrf_bufferSize, potrf_bufferSize)
  PLANUM_ROUTINE(potrf, potrf)
  PLANUM_ROUTINE(potrfBatched, potrfBatched)
  PLANUM_ROUTINE(potrs, potrs)
  PLANUM_ROUTINE(geqrf_bufferSize, geqrf_bufferSize)
  PLANUM_ROUTINE(geqrf, geqrf)
  PLANUM_ROUTINE(ormqr_bufferSize, unmqr_bufferSize)
  PLANUM_ROUTINE(ormqr, unmqr)
};

const Functions& routines() {
  static const Functions* const instance = new Functions;
  return *instance;
}

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

cublasOperation_t operation_of(DType dtype, bool is_adjoint) {
  if (!is_adjoint) {
    return CUBLAS_OP_N;
  }
  return is_complex(dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

int elements_in(const SolverCall& call, DType dtype) {
  return static_cast<int>(std::min<std::size_t>(call.workspace_bytes / itemsize(dtype),
                                                std::numeric_limits<int>::max()));
}

std::size_t bytes_of(int elements, const SolverMatrix& a) {
  if (elements < 0) {
    core::fail<DeviceError>("cuda", "cuSOLVER's workspace overflows for {} by {}; run on the CPU",
                            a.rows, a.columns);
  }
  return elements * itemsize(a.dtype);
}

class VendorCusolver final : public Cusolver {
 public:
  explicit VendorCusolver(Gpu& gpu) : gpu_(gpu) {
    gpu_.in_context([&] { check(routines().cusolverDnCreate(&handle_), "starting"); });
  }

  std::size_t factorization_bytes(SolverRoutine routine, const SolverMatrix& a) override {
    int elements = 0;
    ask("sizing its workspace", [&] {
      const Address none{};
      if (routine == SolverRoutine::cholesky) {
        return routines().potrf_bufferSize(a.dtype, handle_, lower, a.rows, none, a.rows,
                                           &elements);
      }
      return routine == SolverRoutine::lu
                 ? routines().getrf_bufferSize(a.dtype, handle_, a.rows, a.columns, none, a.rows,
                                               &elements)
                 : routines().geqrf_bufferSize(a.dtype, handle_, a.rows, a.columns, none, a.rows,
                                               &elements);
    });
    return bytes_of(elements, a);
  }

  void factorize(SolverRoutine routine, const SolverMatrix& a, const SolverCall& call) override {
    const Address data{a.data};
    const Address work{call.workspace};
    const int elements = elements_in(call, a.dtype);
    submit(call.stream, "factorizing", [&] {
      if (routine == SolverRoutine::cholesky) {
        return routines().potrf(a.dtype, handle_, lower, a.rows, data, a.rows, work, elements,
                                call.info);
      }
      return routine == SolverRoutine::lu
                 ? routines().getrf(a.dtype, handle_, a.rows, a.columns, data, a.rows, work,
                                    a.pivots, call.info)
                 : routines().geqrf(a.dtype, handle_, a.rows, a.columns, data, a.rows,
                                    Address{a.scales}, work, elements, call.info);
    });
  }

  void cholesky_batch(DType dtype, int order, const void* a, int count,
                      const SolverCall& call) override {
    submit(call.stream, "factorizing", [&] {
      return routines().potrfBatched(dtype, handle_, lower, order, Address{a}, order, call.info,
                                     count);
    });
  }

  void solve(SolverRoutine routine, const SolverMatrix& factors, void* x, int columns,
             bool is_adjoint, const SolverCall& call) override {
    const DType dtype = factors.dtype;
    const int order = factors.rows;
    submit(call.stream, "solving", [&] {
      return routine == SolverRoutine::cholesky
                 ? routines().potrs(dtype, handle_, lower, order, columns, Address{factors.data},
                                    order, Address{x}, order, call.info)
                 : routines().getrs(dtype, handle_, operation_of(dtype, is_adjoint), order, columns,
                                    Address{factors.data}, order, factors.pivots, Address{x}, order,
                                    call.info);
    });
  }

  std::size_t reflection_bytes(const SolverMatrix& factors, int columns) override {
    std::size_t most = 0;
    for (const bool is_adjoint : {false, true}) {
      int elements = 0;
      ask("sizing its workspace", [&] {
        const Address none{};
        return routines().ormqr_bufferSize(factors.dtype, handle_, CUBLAS_SIDE_LEFT,
                                           operation_of(factors.dtype, is_adjoint), factors.rows,
                                           columns, factors.columns, none, factors.rows, none, none,
                                           factors.rows, &elements);
      });
      most = std::max(most, bytes_of(elements, factors));
    }
    return most;
  }

  void reflect(const SolverMatrix& factors, void* x, int columns, bool is_adjoint,
               const SolverCall& call) override {
    const DType dtype = factors.dtype;
    submit(call.stream, "applying reflectors", [&] {
      return routines().ormqr(dtype, handle_, CUBLAS_SIDE_LEFT, operation_of(dtype, is_adjoint),
                              factors.rows, columns, factors.columns, Address{factors.data},
                              factors.rows, Address{factors.scales}, Address{x}, factors.rows,
                              Address{call.workspace}, elements_in(call, dtype), call.info);
    });
  }

 private:
  using Routine = core::FunctionRef<cusolverStatus_t()>;

  /// For a routine that queues nothing.
  void ask(const char* action, Routine routine) {
    const std::lock_guard lock(mutex_);
    invoke({}, action, routine);
  }

  /// The handle holds the stream, so it serves one call at a time. It has scratch memory of its
  /// own too, so its work on two streams must not overlap.
  void submit(const Stream& stream, const char* action, Routine routine) {
    const std::lock_guard lock(mutex_);
    if (gpu_.is_capturing(stream)) {
      invoke(stream, action, routine);
      return;
    }
    last_use_->order_before(stream);
    invoke(stream, action, routine);
    last_use_->record(stream);
  }

  void invoke(const Stream& stream, const char* action, Routine routine) {
    gpu_.in_context([&] {
      check(routines().cusolverDnSetStream(handle_, static_cast<cudaStream_t>(stream.handle())),
            action);
      check(routine(), action);
    });
  }

  Gpu& gpu_;
  std::unique_ptr<Event> last_use_ = gpu_.create_event();
  cusolverDnHandle_t handle_ = nullptr;
  std::mutex mutex_;
};

}  // namespace

Cusolver& cusolver(Gpu& gpu) {
  static auto* const instances = new std::map<const Gpu*, VendorCusolver>;
  const std::lock_guard lock(core::fork_safe_mutex<Functions>());
  return instances->try_emplace(&gpu, gpu).first->second;
}

LibraryInfo cusolver_info() {
  const auto part = [](libraryPropertyType property) {
    int value = 0;
    check(routines().cusolverGetProperty(property, &value), "reading its version");
    return value;
  };
  return {{},
          fmt::format("{}.{}.{}", part(MAJOR_VERSION), part(MINOR_VERSION), part(PATCH_LEVEL)),
          routines().library.path(),
          {}};
}

}  // namespace planum::cuda
