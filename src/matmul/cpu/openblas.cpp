#include "matmul/cpu/openblas.hpp"

#include <fmt/core.h>

#include <array>
#include <mutex>
#include <string>
#include <string_view>

#include "core/fork_safe_mutex.hpp"
#include "matmul/blas_layout.hpp"
#include "matmul/cpu/kernels.hpp"
#include "matmul/product.hpp"

namespace planum::linalg {
namespace {

/// BLAS's Fortran interface, which takes every argument by address and so has one type for all
/// dtypes.
using Gemm = void(const char*, const char*, const int*, const int*, const int*, const void*,
                  const void*, const int*, const void*, const int*, const void*, void*, const int*);

class BlasProduct final : public StepRunner {
 public:
  BlasProduct(const MatmulProblem& problem, Step step)
      : step_(std::move(step)), batch_(batch_loops(step_)), threads_(problem.num_threads) {
    const DType dtype = step_.out.dtype();
    const bool is_double = dtype == DType::float64 || dtype == DType::complex128;
    openblas().library.bind(gemm_, is_complex(dtype) ? (is_double ? "zgemm_" : "cgemm_")
                                                     : (is_double ? "dgemm_" : "sgemm_"));
    is_double_ = is_double;
  }

  std::string describe() const override {
    return fmt::format("OpenBLAS for {}", openblas().core_name());
  }

  void run(const StepRun& run) override {
    const ConstView& b = step_.second.value();
    const std::array layouts = {blas_layout(step_.first).value(), blas_layout(b).value(),
                                blas_layout(step_.out).value()};
    const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
    const int m = narrow(extent(step_.out, -2));
    const int n = narrow(extent(step_.out, -1));
    // OpenBLAS's kernels for small matrices would read the operands, and spread their NaNs.
    const int k = run.alpha == 0.0 ? 0 : narrow(extent(b, -2));
    const int lda = narrow(layouts[0].leading_dimension);
    const int ldb = narrow(layouts[1].leading_dimension);
    const int ldc = narrow(layouts[2].leading_dimension);
    const std::complex<float> single(run.alpha);
    const void* alpha = is_double_ ? static_cast<const void*>(&run.alpha) : &single;
    const std::complex<double> zero;
    const auto item = static_cast<std::int64_t>(itemsize(b.dtype()));
    openblas().with_threads(threads_, [&] {
      std::array<std::int64_t, product_tracks> at{};
      for (std::int64_t matrix = 0; matrix < batch_.count(); ++matrix) {
        batch_.offsets(matrix, at.data());
        gemm_(layouts[0].is_transposed ? "T" : "N", layouts[1].is_transposed ? "T" : "N", &m, &n,
              &k, alpha, run.at(step_.first.data()) + at[a_track] * item, &lda,
              run.at(b.data()) + at[b_track] * item, &ldb, &zero,
              run.at(step_.out.data()) + at[out_track] * item, &ldc);
      }
    });
  }

 private:
  Step step_;
  core::Loops batch_;
  int threads_;
  bool is_double_ = false;
  Gemm* gemm_ = nullptr;
};

}  // namespace

OpenBlas::OpenBlas()
    : library({"OpenBLAS", {"libopenblas.so.0"}, {}, "install the package libopenblas0"}) {
  library.bind(core_name, "openblas_get_corename");
  library.bind(set_threads_, "openblas_set_num_threads");
  library.bind(get_threads_, "openblas_get_num_threads");
}

// OpenBLAS falls back to its oldest kernels on a CPU that is newer than itself.
std::string OpenBlas::flaw() const {
  const std::string_view name = core_name();
  const bool is_mistaken = cpu::best_kernels<float>().lanes >= 8 &&
                           (name == "Prescott" || name == "Core2" || name == "Nehalem");
  return is_mistaken ? fmt::format("it takes this CPU for a {}", name) : "";
}

// Its number of threads is one setting for the whole process.
void OpenBlas::with_threads(int threads, core::FunctionRef<void()> calls) const {
  const std::lock_guard lock(core::fork_safe_mutex<OpenBlas>());
  const int threads_before = get_threads_();
  set_threads_(threads);
  calls();
  set_threads_(threads_before);
}

const OpenBlas& openblas() {
  static const OpenBlas* const instance = new OpenBlas;
  return *instance;
}

ProductOffer offer_openblas(const MatmulProblem& problem, const Step& step) {
  const auto suits = [&](const ConstView& view) {
    return view.dtype() == problem.geometry.compute && blas_layout(view);
  };
  if (step.program || !suits(step.first) || !suits(step.second.value()) || !suits(step.out)) {
    return {{}, "it takes plain products of one dtype, with dense rows or columns"};
  }
  if (const std::string flaw = openblas().flaw(); !flaw.empty()) {
    return {{}, flaw};
  }
  const bool is_transposed = blas_layout(step.out).value().is_transposed;
  return ProductOffer::of(
      std::make_unique<BlasProduct>(problem, is_transposed ? transposed(step) : step));
}

}  // namespace planum::linalg
