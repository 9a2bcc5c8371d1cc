#include <algorithm>

#include "core/arithmetic.hpp"
#include "distributed/sparse/factors.hpp"
#include "planum/copy.hpp"

namespace planum::distributed {
namespace {

using sparse::MatrixType;
using sparse::SolveReport;

constexpr std::string_view name = "direct_solver";

class SparseTask : public Task {
 public:
  using Task::Task;

  virtual DType dtype() const = 0;
  virtual void set_matrix(const sparse::MatrixView& given, const Stream& stream) = 0;
  virtual void factorize(const Stream& stream) = 0;
  virtual SolveReport solve(const ConstView& b, const View& x, const Stream& stream) = 0;
};

/// The check and the escalation round an engine. Its vectors have double precision.
template <class T>
class CheckedSolver final : public SparseTask {
 public:
  CheckedSolver(const Communicator& communicator, const sparse::MatrixView& given, DType dtype,
                const SparseSolverOptions& options, const Stream& stream)
      : SparseTask(name, communicator, options.execution), options_(options), dtype_(dtype) {
    begin(stream, [&](Terms& terms) { check_options(given, terms); });
    rows_ = std::make_unique<Rows<T>>(*this, given, dtype_, options_);
    conclude_planning();
  }
  CheckedSolver(const CheckedSolver&) = delete;
  CheckedSolver& operator=(const CheckedSolver&) = delete;
  ~CheckedSolver() override { drop_factors(); }

  DType dtype() const override { return dtype_; }

  std::string describe() const override {
    return fmt::format("direct_solver ({} rows, {} of them on rank {}, {}): {}",
                       rows_->pattern.size(), rows_->pattern.rows(), rank(), to_string(dtype_),
                       factors_ ? factors_->describe() : "not yet factorized");
  }

  MemoryNeeds memory_needs() const override {
    const std::size_t entries = rows_ ? rows_->values.size() : 0;
    return {0, entries * (sizeof(T) + 2 * sizeof(Index)) + (factors_ ? factors_->bytes() : 0)};
  }

  void set_matrix(const sparse::MatrixView& given, const Stream& stream) override {
    begin(stream, [&](Terms& /*terms*/) { require_fits("the matrix", given.values.dtype()); });
    auto rows = std::make_unique<Rows<T>>(*this, given, dtype_, options_);
    together([&] {
      if (rows->pattern != rows_->pattern) {
        core::fail<ValueError>(operation,
                               "the matrix has entries in other places; make another solver");
      }
    });
    rows_ = std::move(rows);
    is_factorized_ = false;
  }

  void factorize(const Stream& stream) override {
    begin(stream, [](Terms& terms) { terms.add("the phase", "factorize"); });
    factorize_until_regular();
  }

  SolveReport solve(const ConstView& b, const View& x, const Stream& stream) override {
    const std::int64_t rows = rows_->pattern.rows();
    std::int64_t count = 0;
    std::array<std::vector<T>, 3> vectors;
    const auto view_of = [&](std::vector<T>& values) {
      const View matrix(values.data(), {rows, count}, {1, rows});
      return b.ndim() == 1 ? matrix.reshape({rows}) : matrix;
    };
    begin(stream, [&](Terms& terms) {
      check_vectors(b, x);
      count = b.ndim() == 1 ? 1 : b.shape()[1];
      terms.add("the number of right-hand sides", count);
      vectors.fill(std::vector<T>(rows * count));
      copy_into(b, view_of(vectors[0]), {}, stream);
      if (options_.check && !are_finite(vectors[0].data(), rows * count)) {
        core::fail<ValueError>(operation, "b has a value that is not finite");
      }
    });
    SolveReport report;
    while (count > 0 && rows_->pattern.size() > 0 && !try_to_solve(vectors, count, report)) {
      if (!escalate("the backward error is too large")) {
        core::fail<AccuracyError>(operation,
                                  "the backward error is {:.1e}, above the tolerance {:.1e}",
                                  report.backward_error.value(), tolerance());
      }
      ++report.escalations;
      factorize_until_regular();
    }
    copy(view_of(vectors[1]), x);
    end();
    return report;
  }

 private:
  void check_options(const sparse::MatrixView& given, Terms& terms) {
    place(given.values.device(), terms);
    const bool has_cudss = device().is_cuda() && group().nccl() != nullptr;
    if (!engine().empty() && engine() != "mumps" && !(engine() == "cudss" && has_cudss)) {
      core::fail<ValueError>(operation,
                             "the engine is '{}'; choose mumps, or cudss on GPUs that NCCL joins",
                             engine());
    }
    uses_cudss_ = has_cudss && engine() != "mumps";
    if (options_.storage != sparse::Storage::full &&
        (options_.type == MatrixType::general ||
         (options_.type == MatrixType::automatic && is_complex(dtype_)))) {
      core::fail<ValueError>(operation,
                             "one triangle is given; declare the matrix symmetric or Hermitian");
    }
    if (!(options_.tolerance >= 0) || options_.max_refinement_steps < 0) {
      core::fail<ValueError>(operation,
                             "the tolerance and the steps of refinement cannot be negative");
    }
    terms.add("the type", options_.type);
    terms.add("the storage", options_.storage);
    terms.add("check", options_.check);
    terms.add("the tolerance", options_.tolerance);
    terms.add("the steps of refinement", options_.max_refinement_steps);
  }

  void require_fits(std::string_view what, DType given) const {
    core::require_numbers(operation, what, given);
    const bool loses_digits =
        is_inexact(given) && core::needs_double(given) && !core::needs_double(dtype_);
    if (loses_digits || (is_complex(given) && !is_complex(dtype_))) {
      core::fail<TypeError>(operation, "{} is {}, but the solver works in {}; convert one of them",
                            what, to_string(given), to_string(dtype_));
    }
  }

  void check_vectors(const ConstView& b, const View& x) const {
    if (!is_factorized_) {
      core::fail<StateError>(operation, "there are no factors; call factorize first");
    }
    if (b.ndim() < 1 || b.ndim() > 2 || b.shape()[0] != rows_->pattern.rows() ||
        x.shape() != b.shape()) {
      core::fail<ValueError>(operation, "b is {} and x is {}; give vectors or matrices of {} rows",
                             to_string(b.shape()), to_string(x.shape()), rows_->pattern.rows());
    }
    require_fits("b", b.dtype());
    if (x.dtype() != dtype_) {
      core::fail<TypeError>(operation, "x is {}; give {}", to_string(x.dtype()), to_string(dtype_));
    }
    require_writable(operation, "x", x);
  }

  double tolerance() const {
    return options_.tolerance > 0 ? options_.tolerance : 80 * roundoff_of(dtype_);
  }

  void drop_factors() noexcept {
    if (factors_) {
      group().retire(std::move(retirement_), std::exchange(factors_, nullptr));
    }
  }

  bool escalate(std::string_view reason) {
    if (is_strong_ || (uses_cudss_ && engine() == "cudss")) {
      return false;
    }
    log(LogLevel::warning, "{}; trying {}", reason,
        uses_cudss_ ? "MUMPS on the host" : "stronger pivoting");
    is_strong_ = !std::exchange(uses_cudss_, false);
    drop_factors();
    return true;
  }

  void factorize_once(const Equilibration& scaled) {
    const bool is_definite = options_.type == MatrixType::positive_definite && !is_complex(dtype_);
    const FactorSettings settings{dtype_, rows_->is_symmetric && (is_definite || !is_strong_),
                                  is_definite, is_strong_};
    if (settings != settings_) {
      drop_factors();
    }
    if (!factors_) {
      settings_ = settings;
      const std::uint64_t serial = group().next_serial();
      together([&] { retirement_ = Group::prepare_retirement(serial); });
      factors_ =
          (uses_cudss_ ? make_cudss_factors : make_mumps_factors)(*this, rows_->pattern, settings);
    }
    factors_->factorize(rows_->values);
    if (!options_.check) {
      return;
    }
    const Condition condition =
        estimate_condition<T>(*this, scaled, dtype_, [&](std::vector<T>& x, bool transposes) {
          factors_->solve(View(x.data(), {1, std::ssize(x)}), transposes);
        });
    if (condition.is_singular(dtype_)) {
      fail_as_singular(operation, condition);
    }
    if (uses_cudss_) {
      require_consistent(scaled);
    }
  }

  /// cuDSS replaces tiny pivots and says nothing. Refinement then corrects a solution of a singular
  /// system by as much as it is.
  void require_consistent(const Equilibration& scaled) {
    std::array<std::vector<T>, 3> vectors;
    together([&] {
      vectors.fill(std::vector<T>(scaled.rows.size()));
      std::minstd_rand random(scaled.first + 1);
      std::ranges::transform(scaled.rows, vectors[0].begin(), [&](double size) {
        return size * std::uniform_real_distribution(-1.0, 1.0)(random);
      });
    });
    auto& [b, x, correction] = vectors;
    std::ranges::copy(b, x.begin());
    factors_->solve(View(x.data(), {1, std::ssize(x)}), false);
    rows_->subtract(b.data(), x.data(), correction.data());
    factors_->solve(View(correction.data(), {1, std::ssize(x)}), false);
    if (!(largest(correction.data()) < 0.1 * largest(x.data()))) {
      core::fail<DeviceError>(operation, "refinement does not converge on cuDSS's factors");
    }
  }

  void factorize_until_regular() {
    is_factorized_ = false;
    const Equilibration scaled = rows_->equilibrate();
    while (scaled.size > 0) {
      try {
        factorize_once(scaled);
        break;
      } catch (const Error& error) {
        // Whatever cuDSS cannot do, MUMPS may. Growth can make a regular matrix look singular.
        const bool may_help =
            uses_cudss_ || dynamic_cast<const SingularMatrixError*>(&error) != nullptr;
        if (!may_help || !escalate(error.what())) {
          throw;
        }
      }
    }
    is_factorized_ = true;
    log(LogLevel::info, "{}", describe());
  }

  /// Over all ranks' rows of one vector.
  double largest(const T* values) const {
    double most = 0;
    for (std::int64_t row = 0; row < rows_->pattern.rows() && !std::isnan(most); ++row) {
      most = std::abs(values[row]) <= most ? most : std::abs(values[row]);
    }
    return group().max(most);
  }

  /// The vectors are b, x and scratch. Returns whether x is good enough.
  bool try_to_solve(std::array<std::vector<T>, 3>& vectors, std::int64_t count,
                    SolveReport& report) {
    const std::vector<T>& b = vectors[0];
    std::vector<T>& x = vectors[1];
    std::vector<T>& residuals = vectors[2];
    const std::int64_t rows = rows_->pattern.rows();
    std::ranges::copy(b, x.begin());
    factors_->solve(View(x.data(), {count, rows}), false);
    double before = std::numeric_limits<double>::infinity();
    for (report.refinement_steps = 0; options_.check; ++report.refinement_steps) {
      double worst = 0;
      for (std::int64_t first = 0, vector = 0; vector < count; ++vector, first += rows) {
        rows_->subtract(b.data() + first, x.data() + first, residuals.data() + first);
        const double residual = largest(residuals.data() + first);
        const double scale = rows_->norm * largest(x.data() + first);
        const double error = residual / (scale + largest(b.data() + first));
        worst = residual == 0 || std::isnan(worst) || error <= worst ? worst : error;
      }
      report.backward_error = worst;
      if (worst <= 4 * roundoff_of(dtype_) || !(worst < before / 2) ||
          report.refinement_steps == options_.max_refinement_steps) {
        return worst <= tolerance();
      }
      before = worst;
      factors_->solve(View(residuals.data(), {count, rows}), false);
      // The error is that of the solution as the user gets it.
      std::ranges::transform(x, residuals, x.begin(), [&](T value, T correction) {
        using Narrow = std::conditional_t<has_parts<T>, std::complex<float>, float>;
        const T sum = value + correction;
        return core::needs_double(dtype_) ? sum : static_cast<T>(static_cast<Narrow>(sum));
      });
    }
    return true;
  }

  SparseSolverOptions options_;
  DType dtype_;
  std::unique_ptr<Rows<T>> rows_;
  FactorSettings settings_{dtype_};
  std::shared_ptr<Factors> factors_;
  Group::Retirement retirement_;
  bool uses_cudss_ = false;
  bool is_strong_ = false;
  bool is_factorized_ = false;
};

std::unique_ptr<Task> make_task(const Communicator& communicator, const sparse::MatrixView& rows,
                                const SparseSolverOptions& options, const Stream& stream) {
  const DType given = rows.values.dtype();
  communicator.group()->agree(name, [&](Terms& terms) {
    core::require_numbers(name, "the matrix", given);
    terms.add("the matrix's dtype", to_string(given));
  });
  const DType dtype = core::arithmetic_type(core::needs_double(given), is_complex(given));
  if (is_complex(dtype)) {
    return std::make_unique<CheckedSolver<std::complex<double>>>(communicator, rows, dtype, options,
                                                                 stream);
  }
  return std::make_unique<CheckedSolver<double>>(communicator, rows, dtype, options, stream);
}

}  // namespace

SparseSolver::SparseSolver(const Communicator& communicator, const sparse::MatrixView& rows,
                           const SparseSolverOptions& options, const Stream& stream)
    : Plan(make_task(communicator, rows, options, stream)) {}

DType SparseSolver::dtype() const {
  return static_cast<SparseTask&>(task()).dtype();
}

void SparseSolver::set_matrix(const sparse::MatrixView& rows, const Stream& stream) {
  static_cast<SparseTask&>(task()).set_matrix(rows, stream);
}

void SparseSolver::factorize(const Stream& stream) {
  static_cast<SparseTask&>(task()).factorize(stream);
}

SolveReport SparseSolver::solve(const ConstView& b, const View& x, const Stream& stream) {
  return static_cast<SparseTask&>(task()).solve(b, x, stream);
}

}  // namespace planum::distributed
