// The GPU's own engine, for row-major operands. It adds without atomics, so its results repeat.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/numbers.hpp"
#include "cuda/jit.hpp"
#include "planum/device/integers.cuh"
#include "sparse/product/cuda/rows_kernel.cuh"
#include "sparse/product/executable.hpp"

namespace planum::sparse::product {
namespace {

constexpr int block_threads = 128;
/// Of the columns that a lane takes.
constexpr int lane_bytes = 32;
/// The entries that a lane loads at once.
constexpr int batch = 4;
/// A lane's entries of a usual row, and of a piece.
constexpr int lane_entries = 16;

int bits_of(std::int64_t count) {
  return std::countr_zero(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// How lanes are dealt to rows. It follows from the sizes alone, so it serves any pattern.
struct Teams {
  Teams(const MatmulProblem& problem, const cuda::Gpu& gpu) {
    vector = std::max(lane_bytes / static_cast<int>(itemsize(problem.dtype)), 1);
    while ((problem.width | problem.b->pitch | problem.out->pitch) % vector != 0) {
      vector /= 2;
    }
    const std::int64_t vectors = std::max<std::int64_t>(problem.width / vector, 1);
    across_bits = bits_of(std::min<std::int64_t>(vectors, device::warp_size));
    strips = core::ceil_div<std::int64_t>(vectors, 1 << across_bits);

    const std::int64_t entries = problem.values->used.size();
    const std::int64_t rows = std::max<std::int64_t>(problem.rows, 1);
    const std::int64_t lanes_across = strips << across_bits;
    const std::int64_t resident = std::int64_t{1024} * gpu.properties().multiprocessors;
    // A small matrix leaves lanes idle, and those shorten its longer rows.
    const int to_fill = bits_of(resident / 2 / lanes_across / rows);
    along_bits = std::min(std::max(bits_of(core::ceil_div(entries, rows * lane_entries)), to_fill),
                          most_along_bits());
    // A row that is short beside each lane's whole work delays the end but little.
    const double whole_work = static_cast<double>(entries) * static_cast<double>(lanes_across) /
                              static_cast<double>(resident);
    longest = static_cast<unsigned>(
        std::clamp<double>(whole_work / 4, lane_entries << along_bits, 1 << 30));
  }

  int most_along_bits() const { return bits_of(device::warp_size) - across_bits; }

  int vector;
  int across_bits;
  int along_bits;
  std::int64_t strips;
  unsigned longest;
};

/// The long rows in pieces, and then the sums of those in pieces, until each row has one.
class Pieces {
 public:
  Pieces(const Indices& starts, const Teams& teams) {
    std::vector<Piece> spans;
    for (Index row = 0; row + 1 < std::ssize(starts); ++row) {
      const Piece span{static_cast<unsigned>(starts[row]), static_cast<unsigned>(starts[row + 1]),
                       row};
      if (span.end - span.begin > teams.longest) {
        spans.push_back(span);
      }
    }
    spans = cut(spans, teams.longest);
    while (!spans.empty()) {
      spans = cut(spans, lane_entries << teams.most_along_bits());
    }
  }

  /// A row's pieces are at most twice its share, and each launch has half as many as the last.
  static std::int64_t most(std::int64_t entries, const Teams& teams) {
    return 4 * (entries / teams.longest + 1);
  }

  std::vector<Piece> all;
  /// For each launch.
  std::vector<std::int64_t> counts;
  unsigned parts = 0;

 private:
  /// Adds a launch, and returns the spans of parts that it leaves to the next.
  std::vector<Piece> cut(const std::vector<Piece>& spans, unsigned longest) {
    const std::int64_t before = std::ssize(all);
    std::vector<Piece> next;
    for (const Piece& span : spans) {
      const unsigned length = span.end - span.begin;
      if (length <= longest) {
        all.push_back(span);
        continue;
      }
      const unsigned step = core::ceil_div(length, core::ceil_div(length, longest));
      const unsigned first_part = parts;
      for (unsigned begin = span.begin; begin < span.end; begin += step) {
        all.push_back({begin, std::min(begin + step, span.end), ~static_cast<int>(parts++)});
      }
      next.push_back({first_part, parts, span.target});
    }
    counts.push_back(std::ssize(all) - before);
    return next;
  }
};

class RowsMultiplier final : public Multiplier {
 public:
  explicit RowsMultiplier(const MatmulProblem& problem)
      : problem_(problem),
        gpu_(cuda::gpu(problem.device)),
        teams_(problem, gpu_),
        module_(cuda::jit_module(gpu_, gpu_rows_source(problem.dtype, teams_.vector))),
        multiply_(module_->kernel("multiply_rows")),
        add_(module_->kernel("add_parts")) {
    const std::int64_t entries = problem.values->used.size();
    starts_ = pattern_.add((problem.rows + 1) * sizeof(Index));
    columns_ = pattern_.add(entries * sizeof(Index));
    const bool is_in_order = lies_by_rows(problem.outline, problem.transposes);
    sources_ = pattern_.add(is_in_order ? 0 : entries * sizeof(Index));
    pieces_ = pattern_.add(Pieces::most(entries, teams_) * sizeof(Piece));
    // The engine is chosen before there is a pattern, so it must fit the limit with the worst.
    parts_ = entries > teams_.longest ? Pieces::most(entries, teams_) : 0;
  }

  std::string describe() const override {
    return fmt::format(
        "{} x {} lanes to each row{}", 1 << teams_.along_bits, 1 << teams_.across_bits,
        counts_.size() > 1 ? fmt::format(", and long rows in {} pieces", counts_[0]) : "");
  }

  std::size_t workspace_bytes(int phase) const override {
    return phase == pattern_phase ? 0 : parts_ * problem_.width * itemsize(problem_.dtype);
  }

  std::size_t kept_bytes(int phase) const override {
    return phase == pattern_phase ? pattern_.size() : 0;
  }

  std::size_t alignment() const override {
    return std::min<std::size_t>(teams_.vector * itemsize(problem_.dtype), 16);
  }

  void set_pattern(const GivenIndices& given, const runtime::Run& run) override {
    Rows rows;
    read_rows(given, problem_.transposes, rows);
    Pieces pieces(rows.columns.starts, teams_);
    std::byte* const kept = run.kept[pattern_phase];
    gpu_.upload(kept + starts_, rows.columns.starts, run.stream);
    gpu_.upload(kept + columns_, rows.columns.items, run.stream);
    gpu_.upload(kept + sources_, rows.sources, run.stream);
    gpu_.upload(kept + pieces_, pieces.all, run.stream);
    gpu_.synchronize(run.stream);
    has_sources_ = !rows.sources.empty();
    counts_ = std::move(pieces.counts);
    parts_ = pieces.parts;
  }

  void multiply(const PlainProduct& product, const runtime::Run& run) override {
    const auto indices = [&](std::size_t offset) {
      return reinterpret_cast<const int*>(run.kept[pattern_phase] + offset);
    };
    RowsTask task{.starts = indices(starts_),
                  .columns = indices(columns_),
                  .sources = has_sources_ ? indices(sources_) : nullptr,
                  .pieces = reinterpret_cast<const Piece*>(indices(pieces_)),
                  .values = product.values,
                  .b = product.b,
                  .out = product.out,
                  .parts = product.workspace,
                  .piece_count = counts_[0],
                  .rows = problem_.rows,
                  .width = problem_.width,
                  .b_pitch = problem_.b->pitch,
                  .out_pitch = problem_.out->pitch,
                  .alpha = {product.alpha.real(), product.alpha.imag()},
                  .beta = {product.beta.real(), product.beta.imag()},
                  .blocks_per_strip = 0,
                  .longest = teams_.longest,
                  .across_bits = teams_.across_bits,
                  .along_bits = teams_.along_bits};
    launch(*multiply_, task, run.stream);
    task.rows = 0;
    task.along_bits = teams_.most_along_bits();
    for (std::size_t number = 1; number < counts_.size(); ++number) {
      task.pieces += task.piece_count;
      task.piece_count = counts_[number];
      launch(*add_, task, run.stream);
    }
  }

 private:
  void launch(const cuda::Kernel& kernel, RowsTask& task, const Stream& stream) const {
    const std::int64_t lanes = (task.piece_count + task.rows)
                               << (task.across_bits + task.along_bits);
    task.blocks_per_strip =
        static_cast<unsigned>(core::ceil_div<std::int64_t>(lanes, block_threads));
    if (lanes > 0) {
      kernel.launch({task.blocks_per_strip * teams_.strips, block_threads}, &task, stream);
    }
  }

  const MatmulProblem& problem_;
  cuda::Gpu& gpu_;
  Teams teams_;
  std::shared_ptr<const cuda::Module> module_;
  std::unique_ptr<cuda::Kernel> multiply_;
  std::unique_ptr<cuda::Kernel> add_;
  /// The kept arrays, with room for any pattern.
  runtime::MemoryLayout pattern_;
  std::size_t starts_ = 0;
  std::size_t columns_ = 0;
  std::size_t sources_ = 0;
  std::size_t pieces_ = 0;
  bool has_sources_ = false;
  std::vector<std::int64_t> counts_;
  std::int64_t parts_ = 0;
};

}  // namespace

std::string gpu_rows_source(DType dtype, int vector) {
  return fmt::format(R"(#include "sparse/product/cuda/rows_kernel.cuh"
using namespace planum::sparse::product;
using Kernel = RowsKernel<{0}, {1}, {2}>;
PLANUM_KERNEL(multiply_rows, RowsTask, {3}, 1) {{
  Kernel::run<false>(parameters);
}}
PLANUM_KERNEL(add_parts, RowsTask, {3}, 1) {{
  Kernel::run<true>(parameters);
}}
)",
                     cuda::source_type(dtype), vector, batch, block_threads);
}

runtime::Offer offer_gpu_rows(const runtime::Problem& problem) {
  const auto& own = static_cast<const MatmulProblem&>(problem);
  if (own.is_column_major) {
    return runtime::Offer::decline("it takes no b and result that are both column-major");
  }
  if (own.borrowed_indices) {
    return runtime::Offer::decline(
        "it would analyse these indices on the host, so it needs a plan");
  }
  return offer_with_passes(own, std::make_unique<RowsMultiplier>(own));
}

}  // namespace planum::sparse::product
