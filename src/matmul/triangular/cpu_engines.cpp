// Deals the matrices of a batch, or parts of each, to threads.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/numbers.hpp"
#include "core/threads.hpp"
#include "matmul/triangular/in_place.hpp"
#include "matmul/triangular/syrk.hpp"
#include "matmul/triangular/trsm.hpp"

namespace planum::linalg {
namespace {

/// The multiplications that are worth waking a thread for.
constexpr double least_work = 3 << 17;

template <class T>
class CpuExecutable : public InPlaceExecutable {
 protected:
  explicit CpuExecutable(const TriangularProblem& problem) : InPlaceExecutable(problem, false) {}

  /// A matrix can be cut into `most_parts`, and a thread needs `scratch` bytes.
  void share_out(std::int64_t most_parts, std::size_t scratch) {
    const std::int64_t count = batch().count();
    const double elements = static_cast<double>(result().spec.size()) / static_cast<double>(count);
    // Small matrices take longer than their multiplications.
    const double work = (elements + 64) * static_cast<double>(extent(factor().spec, -1) + 64) / 2 *
                        (is_complex(result().spec.dtype()) ? 4 : 1);
    const std::int64_t threads = problem().num_threads;
    const auto worthwhile = static_cast<std::int64_t>(std::min(work / least_work, 1e6));
    const std::int64_t wanted = count >= 4 * threads ? 1 : threads / std::gcd(count, threads);
    parts_ = std::max<std::int64_t>(std::min({wanted, most_parts, worthwhile}), 1);
    grain_ = static_cast<std::int64_t>(least_work / work) + 1;
    workers_ = static_cast<int>(std::min(threads, core::ceil_div(count * parts_, grain_)));
    scratch_each_ = scratch;
  }

  virtual void run_part(const cpu::Block<const T>& a, const cpu::Block<T>& out, const Work& work,
                        std::int64_t part, std::int64_t parts, std::byte* scratch) const = 0;

 private:
  std::string method() const final {
    return fmt::format("{} {} of each matrix, on {} {}", parts_, parts_ == 1 ? "part" : "parts",
                       workers_, workers_ == 1 ? "thread" : "threads");
  }

  std::size_t scratch_bytes() const final { return workers_ * scratch_each_; }

  void compute(const Work& work) final {
    const BlasLayout& a = factor().layout;
    const BlasLayout& out = result().layout;
    core::parallel_for(batch().count() * parts_, grain_, workers_,
                       [&](std::int64_t begin, std::int64_t end, int worker) {
                         for (std::int64_t item = begin; item < end; ++item) {
                           std::array<std::int64_t, 2> offsets{};
                           batch().offsets(item / parts_, offsets.data());
                           run_part({reinterpret_cast<const T*>(work.factor + offsets[0]),
                                     a.leading_dimension, a.is_transposed},
                                    {reinterpret_cast<T*>(work.result + offsets[1]),
                                     out.leading_dimension, out.is_transposed},
                                    work, item % parts_, parts_,
                                    work.scratch + worker * scratch_each_);
                         }
                       });
  }

  std::int64_t parts_ = 1;
  std::int64_t grain_ = 1;
  int workers_ = 1;
  std::size_t scratch_each_ = 0;
};

template <class T>
class CpuSolve final : public CpuExecutable<T> {
 public:
  explicit CpuSolve(const TriangularProblem& problem)
      : CpuExecutable<T>(problem),
        is_complex_(is_complex(problem.matrices.back().dtype())),
        trsm_(is_complex_),
        order_(extent(problem.matrices.back(), -2)),
        columns_(extent(problem.matrices.back(), -1)) {
    this->share_out(columns_ / run_columns, trsm_.scratch_bytes(order_));
  }

 private:
  static constexpr std::int64_t run_columns = cpu::Trsm<T>::least_columns;

  void run_part(const cpu::Block<const T>& a, const cpu::Block<T>& out,
                const InPlaceExecutable::Work& work, std::int64_t part, std::int64_t parts,
                std::byte* scratch) const override {
    const std::int64_t runs = columns_ / run_columns;
    const std::int64_t first = runs * part / parts * run_columns;
    const std::int64_t last =
        part + 1 == parts ? columns_ : runs * (part + 1) / parts * run_columns;
    trsm_.run({.a = a,
               .x = out.from(0, first, is_complex_ ? 2 : 1),
               .order = order_,
               .columns = last - first,
               .is_lower = this->problem().is_lower,
               .has_unit_diagonal = this->problem().has_unit_diagonal,
               .alpha = work.alpha},
              scratch);
  }

  bool is_complex_;
  cpu::Trsm<T> trsm_;
  std::int64_t order_;
  std::int64_t columns_;
};

template <class T>
class CpuUpdate final : public CpuExecutable<T> {
 public:
  explicit CpuUpdate(const TriangularProblem& problem)
      : CpuExecutable<T>(problem),
        syrk_(is_complex(problem.matrices.back().dtype()), problem.is_hermitian),
        order_(extent(problem.matrices.front(), -2)),
        depth_(extent(problem.matrices.front(), -1)) {
    this->share_out(order_ / 48, syrk_.scratch_bytes(order_));
  }

 private:
  void run_part(const cpu::Block<const T>& a, const cpu::Block<T>& out,
                const InPlaceExecutable::Work& work, std::int64_t part, std::int64_t parts,
                std::byte* scratch) const override {
    syrk_.run({a, out, order_, depth_, this->problem().is_lower, work.alpha, work.beta}, scratch,
              part, parts);
  }

  cpu::Syrk<T> syrk_;
  std::int64_t order_;
  std::int64_t depth_;
};

template <template <class> class Executable>
runtime::Offer offer(const runtime::Problem& given) {
  const auto& problem = static_cast<const TriangularProblem&>(given);
  if (core::needs_double(problem.matrices.back().dtype())) {
    return runtime::Offer::of(std::make_unique<Executable<double>>(problem));
  }
  return runtime::Offer::of(std::make_unique<Executable<float>>(problem));
}

}  // namespace

runtime::Offer offer_cpu_solve(const runtime::Problem& problem) {
  return offer<CpuSolve>(problem);
}

runtime::Offer offer_cpu_update(const runtime::Problem& problem) {
  return offer<CpuUpdate>(problem);
}

}  // namespace planum::linalg
