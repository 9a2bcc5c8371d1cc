// Batches of small matrices, one system to each lane of a vector.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "copy/cpu/kernels.hpp"
#include "core/dtypes.hpp"
#include "core/numbers.hpp"
#include "core/threads.hpp"
#include "dense/cpu/algebra.hpp"
#include "dense/cpu/lane_kernels.hpp"
#include "dense/executable.hpp"

namespace planum::linalg::dense {
namespace {

constexpr int most_order = 48;
constexpr std::int64_t least_systems = 4;
constexpr int most_lanes = 16;
/// The right-hand sides that are solved together.
constexpr std::int64_t most_columns = 8;

class Lanes final : public DenseExecutable {
 public:
  explicit Lanes(const DenseProblem& problem)
      : DenseExecutable(problem, without_ldl(problem.form), Intake::apart),
        order_(form().rows),
        parts_(is_complex(form().dtype) ? 2 : 1),
        word_(static_cast<std::int64_t>(itemsize(form().dtype)) / parts_),
        kernels_(cpu::lane_kernels(word_ == 8, parts_ == 2)),
        vector_(kernels_.lanes * word_),
        transpose_(copying::cpu::best_kernels().find_move(copying::cpu::TileMethod::transpose_words,
                                                          word_)) {
    for (std::int64_t place = 0; place < most_columns * order_ * parts_; ++place) {
      in_order_.push_back(place * vector_);
    }
    for (std::int64_t line = 0; line < order_; ++line) {
      for (std::int64_t along = 0; along < order_; ++along) {
        const std::int64_t place = is_row_major() ? along * order_ + line : line * order_ + along;
        for (std::int64_t part = 0; part < parts_; ++part) {
          matrix_places_.push_back((place * parts_ + part) * vector_);
        }
      }
    }
  }

  void visit_factors(const Stream& /*stream*/, FactorsVisitor visit) override {
    for_each_group([&](std::int64_t first, int count, int /*worker*/) {
      for (int lane = 0; lane < count; ++lane) {
        extract(group_at(kept_group(first), nullptr), lane,
                [&](const Factors& own) { visit(first + lane, own); });
      }
    });
  }

 private:
  using LaneOffsets = std::array<std::int64_t, most_lanes>;

  std::string method() const override {
    return fmt::format("{} systems at a time, one to a lane", kernels_.lanes);
  }

  std::int64_t groups() const {
    return core::ceil_div<std::int64_t>(problem().systems, kernels_.lanes);
  }
  std::int64_t column_bytes() const { return order_ * parts_ * vector_; }
  std::int64_t group_bytes() const { return order_ * (column_bytes() + vector_); }
  std::size_t factor_bytes() const override { return groups() * group_bytes(); }

  /// Room for a group's factors, the trial, and the right-hand sides.
  std::int64_t worker_bytes() const {
    return core::round_up<std::int64_t>(group_bytes() + (1 + most_columns) * column_bytes(), 64);
  }

  std::int64_t grain() const {
    return (1 << 16) / ((order_ + 4) * (order_ + 4) * (order_ + sides().columns) * parts_) + 1;
  }

  int workers() const {
    return static_cast<int>(
        std::min<std::int64_t>(problem().num_threads, core::ceil_div(groups(), grain())));
  }

  std::size_t scratch_bytes() const override { return workers() * worker_bytes(); }

  template <class Run>
  void for_each_group(const Run& run) const {
    core::parallel_for(
        groups(), grain(), workers(), [&](std::int64_t begin, std::int64_t end, int worker) {
          for (std::int64_t group = begin; group < end; ++group) {
            const std::int64_t first = group * kernels_.lanes;
            const auto count = std::min<std::int64_t>(kernels_.lanes, problem().systems - first);
            run(first, static_cast<int>(count), worker);
          }
        });
  }

  std::byte* kept_group(std::int64_t first) const {
    return factors().matrix + first / kernels_.lanes * group_bytes();
  }

  cpu::LaneGroup group_at(std::byte* memory, std::byte* sides) const {
    return {form().rows, form().method == SolverMethod::cholesky,
            memory,      memory + order_ * column_bytes(),
            sides,       0};
  }

  /// Lanes past the last system repeat it.
  LaneOffsets lane_offsets(int count, std::int64_t apart) const {
    LaneOffsets offsets;
    for (int lane = 0; lane < kernels_.lanes; ++lane) {
      offsets[lane] = std::min(lane, count - 1) * apart;
    }
    return offsets;
  }

  void transpose(const std::byte* source, const std::int64_t* row_offsets, std::int64_t rows,
                 std::byte* out, const std::int64_t* out_offsets, std::int64_t columns) const {
    copying::cpu::Lookahead nothing;
    transpose_({source, out, word_, word_, rows, columns, row_offsets, nullptr, out_offsets, {}},
               nothing);
  }

  /// Moves some columns of a group's right-hand sides into lanes, calls `solve`, and moves them
  /// out.
  template <class Solve>
  void with_sides(const Work& work, std::int64_t first, int count, std::int64_t column,
                  std::byte* lanes, const Solve& solve) const {
    const std::int64_t columns = std::min(most_columns, sides().columns - column);
    const std::int64_t side_bytes = order_ * parts_ * word_;
    const std::int64_t start = (first * sides().columns + column) * side_bytes;
    const std::int64_t words = columns * order_ * parts_;
    const LaneOffsets offsets = lane_offsets(count, sides().columns * side_bytes);
    transpose(work.sides + start, offsets.data(), kernels_.lanes, lanes, in_order_.data(), words);
    solve(static_cast<int>(columns));
    transpose(lanes, in_order_.data(), words, work.solutions + start, offsets.data(), count);
  }

  void solve_from(std::int64_t column, const Work& work, std::int64_t first, int count,
                  cpu::LaneGroup group, cpu::Upcoming upcoming) const {
    for (; column < sides().columns; column += most_columns) {
      with_sides(work, first, count, column, group.sides, [&](int columns) {
        group.columns = columns;
        kernels_.solve(group, sides().is_adjoint, std::exchange(upcoming, {}));
      });
    }
  }

  void factorize(const Work& work) override {
    const auto apart = static_cast<std::int64_t>(form().matrix_bytes());
    const bool tries = problem().checks;
    const bool is_fused = problem().is_fused;
    const bool mirrors = problem().form.method == SolverMethod::ldl;
    // The adjoint's solve cannot follow the elimination.
    const bool solves_along = is_fused && !sides().is_adjoint;
    for_each_group([&](std::int64_t first, int count, int worker) {
      std::byte* scratch = work.scratch + worker * worker_bytes();
      cpu::LaneGroup group =
          group_at(is_fused ? scratch : kept_group(first), scratch + group_bytes());
      transpose(work.matrices + first * apart, lane_offsets(count, apart).data(), kernels_.lanes,
                group.matrix, matrix_places_.data(), std::ssize(matrix_places_));
      if (mirrors) {
        kernels_.mirror(group, form().is_hermitian);
      }
      const std::int64_t next = first + count;
      const cpu::Upcoming upcoming{
          work.matrices + next * apart,
          std::min<std::int64_t>(kernels_.lanes, problem().systems - next) * apart};
      std::uint32_t suspects = 0;
      const auto eliminate = [&](int columns) {
        group.columns = columns + (tries ? 1 : 0);
        suspects = kernels_.factorize(group, tries, upcoming) & ((1U << count) - 1);
      };
      if (solves_along) {
        with_sides(work, first, count, 0, group.sides + (tries ? column_bytes() : 0), eliminate);
      } else {
        eliminate(0);
      }
      if (is_fused) {
        solve_from(solves_along ? most_columns : 0, work, first, count, group, {});
      }
      for (; suspects != 0; suspects &= suspects - 1) {
        const int lane = std::countr_zero(suspects);
        extract(group, lane, [&](const Factors& own) { judge(first + lane, own); });
      }
    });
  }

  void solve(const Work& work) override {
    for_each_group([&](std::int64_t first, int count, int worker) {
      std::byte* kept = kept_group(first);
      const bool is_last = first + count == problem().systems;
      solve_from(0, work, first, count, group_at(kept, work.scratch + worker * worker_bytes()),
                 {kept + group_bytes(), is_last ? 0 : group_bytes()});
    });
  }

  /// Shows one lane's factors in the usual form.
  void extract(const cpu::LaneGroup& group, int lane,
               core::FunctionRef<void(const Factors&)> use) const {
    visit_scalar(form().dtype, [&]<class T>(T) {
      std::vector<T> matrix(order_ * order_);
      std::array<int, most_order> pivots{};
      const auto* values = reinterpret_cast<const Real<T>*>(group.matrix) + lane;
      for (std::int64_t place = 0; place < order_ * order_ * parts_; ++place) {
        reinterpret_cast<Real<T>*>(matrix.data())[place] = values[place * kernels_.lanes];
      }
      const auto* places = reinterpret_cast<const Real<T>*>(group.pivots) + lane;
      for (int step = 0; step < order_ && !group.is_cholesky; ++step) {
        pivots[step] = static_cast<int>(places[std::int64_t{step} * kernels_.lanes]) + 1;
        cpu::swap_rows<T>({matrix.data(), order_}, step, pivots.data(), step, step + 1);
      }
      auto* const memory = reinterpret_cast<std::byte*>(matrix.data());
      use({form(), memory, pivots.data(), nullptr});
    });
  }

  std::int64_t order_;
  std::int64_t parts_;
  std::int64_t word_;
  const cpu::LaneKernels& kernels_;
  std::int64_t vector_;
  copying::cpu::MoveTile transpose_;
  /// Where each word of a right-hand side, and of a matrix, goes.
  std::vector<std::int64_t> in_order_;
  std::vector<std::int64_t> matrix_places_;
};

}  // namespace

std::string_view refusal_of_lanes(const DenseProblem& problem) {
  const bool suits = problem.form.method != SolverMethod::qr && problem.form.rows <= most_order &&
                     problem.systems >= least_systems;
  return suits ? "" : "it takes batches of 4 or more square matrices, up to order 48";
}

runtime::Offer offer_lanes(const runtime::Problem& given) {
  const auto& problem = static_cast<const DenseProblem&>(given);
  if (const std::string_view refusal = refusal_of_lanes(problem); !refusal.empty()) {
    return runtime::Offer::decline(std::string(refusal));
  }
  return runtime::Offer::of(std::make_unique<Lanes>(problem));
}

}  // namespace planum::linalg::dense
