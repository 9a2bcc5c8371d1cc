#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/dtypes.hpp"
#include "core/numbers.hpp"
#include "core/threads.hpp"
#include "expr/cpu/evaluator.hpp"
#include "matmul/cpu/gemm.hpp"
#include "matmul/product.hpp"
#include "matmul/views.hpp"

namespace planum::linalg {
namespace cpu {
namespace {

using fusing::cpu::Evaluator;

constexpr std::size_t max_tracks = product_tracks + fusing::max_arrays + fusing::max_indices;

/// Along a row of one element, any stride will do.
MatrixFormat format_of(const ConstView& view) {
  return {view.dtype(), stride(view, -2), extent(view, -1) == 1 ? 1 : stride(view, -1)};
}

/// The kernels' vectors run along the result's rows. But in a product with a few vectors, it
/// matters more that the matrix is read as it lies.
Step oriented(const Step& step) {
  const auto is_thin = [&](int axis) {
    const std::int64_t vectors = extent(step.out, axis);
    return vectors == 1 || (vectors <= 4 && extent(step.first, -1) >= 256);
  };
  bool stays = is_row_major(step.out);
  if (is_thin(-1) && extent(step.out, -1) < extent(step.out, -2)) {
    stays = is_row_major(step.first);
  } else if (is_thin(-2) && extent(step.out, -2) < extent(step.out, -1)) {
    stays = is_row_major(step.second.value());
  }
  return stays ? step : transposed(step);
}

template <class T>
class PackedProduct final : public StepRunner {
 public:
  PackedProduct(const MatmulProblem& problem, const Step& step)
      : step_(oriented(step)),
        batch_(batch_loops(step_)),
        parts_(is_complex(problem.geometry.compute) ? 2 : 1),
        gemm_(format_of(step_.first), format_of(step_.second.value()), parts_ == 2),
        out_(format_of(step_.out)),
        rows_(extent(step_.out, -2)),
        columns_(extent(step_.out, -1)),
        depth_(extent(step_.first, -1)),
        shape_(gemm_.shape_of(rows_, columns_, depth_)),
        row_steps_(program_steps(step_, -2)),
        sums_in_result_(out_.dtype == problem.geometry.compute && out_.column_stride == 1 &&
                        !step_.reads_out) {
    if (step_.program || !sums_in_result_) {
      evaluator_.emplace(
          step_.program ? step_.program->program : fusing::identity(problem.geometry.compute),
          Evaluator::Side{problem.geometry.compute, 1},
          Evaluator::Side{out_.dtype, out_.column_stride}, program_steps(step_, -1));
    }
    cut_into_blocks(problem.num_threads);
  }

  std::string describe() const override {
    return fmt::format("packed kernel on blocks of {} x {}", block_rows_, block_columns_);
  }

  std::size_t workspace_bytes() const override { return workers_ * worker_bytes_; }

  void run(const StepRun& run) override {
    core::parallel_for(batch_.count() * blocks_, grain_, workers_,
                       [&](std::int64_t begin, std::int64_t end, int worker) {
                         std::byte* scratch = run.workspace + worker * worker_bytes_;
                         if (evaluator_) {
                           evaluator_->prepare(run.program, scratch + gemm_.scratch_bytes());
                         }
                         for (std::int64_t block = begin; block < end; ++block) {
                           run_block(run, block, scratch);
                         }
                       });
  }

 private:
  static std::int64_t even_share(std::int64_t length, std::int64_t most, std::int64_t unit) {
    return std::min(length,
                    core::round_up(core::ceil_div(length, core::ceil_div(length, most)), unit));
  }

  /// No block shares a sum with another, so the result does not depend on the threads.
  void cut_into_blocks(int threads) {
    constexpr std::int64_t most_buffered_rows = 960;
    block_columns_ = even_share(columns_, gemm_.block_columns(), gemm_.panel_columns());
    block_rows_ = sums_in_result_ ? rows_ : even_share(rows_, most_buffered_rows, tile_rows);
    const auto count = [&] {
      return core::ceil_div(rows_, block_rows_) * core::ceil_div(columns_, block_columns_);
    };
    const auto work = [&] {
      // A thin block takes as long as its memory does.
      constexpr std::int64_t least_side = 8;
      return static_cast<double>(std::max(block_rows_, least_side) *
                                 std::max(block_columns_, least_side)) *
             static_cast<double>(depth_ * parts_ * parts_);
    };
    const auto is_balanced = [&] {
      const std::int64_t all = batch_.count() * count();
      return all % threads == 0 || all >= std::int64_t{8} * threads;
    };
    // About 8 µs of vector instructions.
    const double least_work = 0x1.8p15 * static_cast<double>(best_kernels<T>().lanes);
    while (!is_balanced() && work() >= 2 * least_work) {
      if (block_rows_ > std::max<std::int64_t>(block_columns_, tile_rows) ||
          block_columns_ <= gemm_.panel_columns()) {
        if (block_rows_ <= tile_rows) {
          break;
        }
        block_rows_ =
            core::round_up<std::int64_t>(core::ceil_div<std::int64_t>(block_rows_, 2), tile_rows);
      } else {
        block_columns_ =
            core::round_up(core::ceil_div<std::int64_t>(block_columns_, 2), gemm_.panel_columns());
      }
    }
    blocks_ = count();
    constexpr double call_work = 2000;
    grain_ = static_cast<std::int64_t>(least_work / (work() + call_work)) + 1;
    workers_ = static_cast<int>(
        std::min<std::int64_t>(core::ceil_div(batch_.count() * blocks_, grain_), threads));
    sums_pitch_ = core::round_up<std::int64_t>(block_columns_ * parts_, 32) + 16;
    sums_offset_ = gemm_.scratch_bytes() + (evaluator_ ? evaluator_->scratch_bytes() : 0);
    worker_bytes_ = sums_offset_ + (sums_in_result_ ? 0 : block_rows_ * sums_pitch_ * sizeof(T));
  }

  static std::byte* element(const StepRun& run, const ConstView& view, std::int64_t offset) {
    return run.at(view.data()) + offset * static_cast<std::int64_t>(itemsize(view.dtype()));
  }

  void run_block(const StepRun& run, std::int64_t number, std::byte* scratch) const {
    std::array<std::int64_t, max_tracks> at;
    batch_.offsets(number / blocks_, at.data());
    const std::int64_t across = core::ceil_div(columns_, block_columns_);
    const std::int64_t row = number % blocks_ / across * block_rows_;
    const std::int64_t column = number % across * block_columns_;
    const std::int64_t columns = std::min(block_columns_, columns_ - column);
    const ConstView& b = step_.second.value();
    T* sums = reinterpret_cast<T*>(
        sums_in_result_ ? element(run, step_.out, at[out_track] + row * out_.row_stride + column)
                        : scratch + sums_offset_);
    const std::int64_t pitch = sums_in_result_ ? out_.row_stride * parts_ : sums_pitch_;
    const auto finish = [&](std::int64_t first, std::int64_t count) {
      if (!evaluator_) {
        return;
      }
      std::array<std::array<std::int64_t, max_tracks>, tile_rows> offsets;
      std::array<Evaluator::Row, tile_rows> rows;
      for (std::int64_t index = 0; index < count; ++index) {
        const std::int64_t own = row + first + index;
        for (std::size_t track = 0; track < row_steps_.size(); ++track) {
          offsets[index][track] = at[product_tracks + track] + own * row_steps_[track];
        }
        rows[index] = {
            reinterpret_cast<std::byte*>(sums + (first + index) * pitch - column * parts_),
            element(run, step_.out, at[out_track] + own * out_.row_stride), offsets[index].data()};
      }
      evaluator_->run(std::span(rows).first(count), column, column + columns, run.program,
                      scratch + gemm_.scratch_bytes());
    };
    gemm_.run(
        {element(run, step_.first, at[a_track] + row * stride(step_.first, -2)),
         element(run, b, at[b_track] + column * stride(b, -1)), std::min(block_rows_, rows_ - row),
         columns, depth_, run.alpha, sums, pitch, false, shape_},
        scratch, finish);
  }

  Step step_;
  core::Loops batch_;
  std::int64_t parts_;
  Gemm<T> gemm_;
  MatrixFormat out_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t depth_;
  Shape shape_;
  std::vector<std::int64_t> row_steps_;
  bool sums_in_result_;
  std::optional<Evaluator> evaluator_;
  std::int64_t block_rows_ = 0;
  std::int64_t block_columns_ = 0;
  /// Of one matrix.
  std::int64_t blocks_ = 1;
  std::int64_t grain_ = 1;
  int workers_ = 1;
  std::int64_t sums_pitch_ = 0;
  std::size_t sums_offset_ = 0;
  std::size_t worker_bytes_ = 0;
};

}  // namespace
}  // namespace cpu

ProductOffer offer_packed(const MatmulProblem& problem, const Step& step) {
  if (core::needs_double(problem.geometry.compute)) {
    return ProductOffer::of(std::make_unique<cpu::PackedProduct<double>>(problem, step));
  }
  return ProductOffer::of(std::make_unique<cpu::PackedProduct<float>>(problem, step));
}

}  // namespace planum::linalg
