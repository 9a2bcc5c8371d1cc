// cuSPARSE as an engine. It is given CSR or its transpose, whichever leaves the values in place.

#include <fmt/format.h>

#include <algorithm>

#include "core/dtypes.hpp"
#include "core/numbers.hpp"
#include "cuda/cusparse.hpp"
#include "cuda/jit.hpp"
#include "sparse/product/cuda/kernels.cuh"
#include "sparse/product/executable.hpp"

namespace planum::sparse::product {
namespace {

class CusparseMultiplier final : public Multiplier {
 public:
  explicit CusparseMultiplier(const MatmulProblem& problem)
      : problem_(problem),
        gpu_(cuda::gpu(problem.device)),
        has_turned_pattern_(turns_pattern(problem)),
        shape_{.dtype = problem.dtype,
               .transposes = has_turned_pattern_ != problem.transposes,
               .width = problem.width,
               .is_column_major = problem.is_column_major,
               .b_pitch = problem.b->pitch,
               .out_pitch = problem.out->pitch} {
    cuda::cusparse_info();  // Throws if the library is missing.
    shape_.rows = shape_.transposes ? problem.depth : problem.rows;
    shape_.columns = shape_.transposes ? problem.rows : problem.depth;
    starts_ = pattern_.add((shape_.rows + 1) * sizeof(Index));
    columns_ = pattern_.add(stored_values() * sizeof(Index));
    source_starts_ = pattern_.add((stored_values() + 1) * sizeof(Index));
    sources_ = pattern_.add(stored_values() * sizeof(Index));
    if (problem.borrowed_indices) {
      load_kernels();
    }
  }

  std::string describe() const override {
    return fmt::format("{} on {}CSR{}", problem_.width == 1 ? "SpMV" : "SpMM",
                       shape_.transposes ? "transposed " : "",
                       gathers_ ? ", after putting the values in its order" : "");
  }

  std::size_t workspace_bytes(int phase) const override {
    if (phase == pattern_phase) {
      return problem_.borrowed_indices ? sizeof(int) : 0;
    }
    return gathers_ ? shape_.entries * itemsize(problem_.dtype) : 0;
  }

  std::size_t kept_bytes(int phase) const override {
    return phase == pattern_phase ? pattern_.size() : plan_ ? plan_->buffer_bytes() : 0;
  }

  std::size_t alignment() const override { return cuda::cusparse_alignment; }

  void set_pattern(const GivenIndices& given, const runtime::Run& run) override {
    plan_.reset();
    gathers_ = false;
    is_analyzed_ = false;
    borrows_ = problem_.borrowed_indices && passes_check(given, run);
    if (borrows_) {
      shape_.entries = stored_values();
    } else {
      keep_pattern(given, run);
    }
    shape_.has_wide_indices = borrows_ && given.outer.dtype() == DType::int64;
    shape_.base = borrows_ ? problem_.outline.base : 0;
    if (gathers_ || shape_.entries == 0) {
      load_kernels();
    }
    if (shape_.entries > 0) {
      // Nothing is read yet, so the kept memory stands in for all arrays.
      std::byte* kept = run.kept[pattern_phase];
      plan_ = cuda::make_cusparse_plan(gpu_, shape_,
                                       {kept + starts_, kept + columns_, kept, kept, kept});
    }
  }

  void multiply(const PlainProduct& product, const runtime::Run& run) override {
    if (!plan_) {
      scale_only(product, run.stream);
      return;
    }
    const std::byte* kept = run.kept[pattern_phase];
    cuda::CusparseArrays arrays{kept + starts_, kept + columns_, product.values, product.b,
                                product.out};
    if (borrows_) {
      arrays.starts = run.operands[*problem_.borrowed_indices];
      arrays.columns = run.operands[*problem_.borrowed_indices + 1];
    }
    if (gathers_) {
      const auto* starts = reinterpret_cast<const int*>(kept + source_starts_);
      const GatherTask task{product.values, product.workspace, has_repeats_ ? starts : nullptr,
                            reinterpret_cast<const int*>(kept + sources_), shape_.entries};
      launch(*gather_, &task, task.entries, run.stream);
      arrays.values = product.workspace;
    }
    // The analysis lives in the buffer. A graph may never run, so it must not be left to one.
    is_analyzed_ &= run.kept_is_initialized;
    const bool analyzes = !is_analyzed_ && !problem_.is_one_shot && !gpu_.is_capturing(run.stream);
    plan_->run(arrays, product.alpha, product.beta, run.kept[execute_phase], analyzes, run.stream);
    is_analyzed_ |= analyzes;
  }

 private:
  /// Whether the rows that cuSPARSE gets are the columns of `a` as it is stored.
  static bool turns_pattern(const MatmulProblem& problem) {
    const Format format = problem.outline.format;
    return format <= Format::coo ? format == Format::csc : problem.transposes;
  }

  std::int64_t stored_values() const { return problem_.values->used.size(); }

  void load_kernels() {
    if (!module_) {
      const auto module = cuda::jit_module(gpu_, gpu_kernels_source(problem_.dtype));
      check_ = module->kernel("product_check");
      gather_ = module->kernel("product_gather");
      scale_ = module->kernel("product_scale");
      module_ = module;
    }
  }

  static void launch(const cuda::Kernel& kernel, const void* task, std::int64_t threads,
                     const Stream& stream) {
    kernel.launch({core::ceil_div<std::int64_t>(threads, kernel_threads), kernel_threads}, task,
                  stream);
  }

  /// Whether cuSPARSE can take the caller's indices. If not, the host finds out why.
  bool passes_check(const GivenIndices& given, const runtime::Run& run) const {
    int flag = 0;
    gpu_.copy(run.workspace, &flag, sizeof(flag), run.stream);
    const CheckTask task{given.outer.data(),
                         given.inner.data(),
                         reinterpret_cast<int*>(run.workspace),
                         shape_.rows,
                         shape_.columns,
                         stored_values(),
                         problem_.outline.base,
                         given.outer.dtype() == DType::int64};
    launch(*check_, &task, std::max(task.rows + 1, task.entries), run.stream);
    gpu_.copy(&flag, run.workspace, sizeof(flag), run.stream);
    gpu_.synchronize(run.stream);
    return flag == 0;
  }

  /// cuSPARSE takes unsorted rows, but not two entries in one place.
  void keep_pattern(const GivenIndices& given, const runtime::Run& run) {
    Rows rows;
    read_rows(given, has_turned_pattern_, rows);
    const MergedRows distinct = merged(rows);
    has_repeats_ = distinct.columns.items.size() < rows.columns.items.size();
    const Lists& columns = has_repeats_ ? distinct.columns : rows.columns;
    const Indices& sources = has_repeats_ ? distinct.sources.items : rows.sources;
    std::byte* const kept = run.kept[pattern_phase];
    gpu_.upload(kept + starts_, columns.starts, run.stream);
    gpu_.upload(kept + columns_, columns.items, run.stream);
    gpu_.upload(kept + sources_, sources, run.stream);
    if (has_repeats_) {
      gpu_.upload(kept + source_starts_, distinct.sources.starts, run.stream);
    }
    gpu_.synchronize(run.stream);
    shape_.entries = std::ssize(columns.items);
    gathers_ = !sources.empty();
  }

  void scale_only(const PlainProduct& product, const Stream& stream) const {
    const ScaleTask task{product.out,
                         problem_.is_column_major ? problem_.rows : problem_.width,
                         problem_.out->pitch,
                         problem_.rows * problem_.width,
                         {product.beta.real(), product.beta.imag()}};
    launch(*scale_, &task, task.count, stream);
  }

  const MatmulProblem& problem_;
  cuda::Gpu& gpu_;
  bool has_turned_pattern_;
  cuda::CusparseShape shape_;
  /// The kept arrays, with room for any pattern.
  runtime::MemoryLayout pattern_;
  std::size_t starts_ = 0;
  std::size_t columns_ = 0;
  std::size_t source_starts_ = 0;
  std::size_t sources_ = 0;
  std::shared_ptr<const cuda::Module> module_;
  std::unique_ptr<cuda::Kernel> check_;
  std::unique_ptr<cuda::Kernel> gather_;
  std::unique_ptr<cuda::Kernel> scale_;
  /// Null for a matrix without entries.
  std::unique_ptr<cuda::CusparsePlan> plan_;
  bool borrows_ = false;
  bool gathers_ = false;
  bool has_repeats_ = false;
  bool is_analyzed_ = false;
};

}  // namespace

std::string gpu_kernels_source(DType dtype) {
  std::string source =
      fmt::format(R"(#include "sparse/product/cuda/kernels.cuh"
using Kernels = planum::sparse::product::GpuKernels<{}, {}>;
)",
                  core::needs_double(dtype) ? "double" : "float", is_complex(dtype) ? 2 : 1);
  for (const auto& [name, task] :
       {std::pair("check", "Check"), std::pair("gather", "Gather"), std::pair("scale", "Scale")}) {
    source += fmt::format(R"(PLANUM_KERNEL(product_{0}, planum::sparse::product::{1}Task, {2}, 1) {{
  Kernels::{0}(parameters);
}}
)",
                          name, task, kernel_threads);
  }
  return source;
}

runtime::Offer offer_cusparse(const runtime::Problem& problem) {
  const auto& own = static_cast<const MatmulProblem&>(problem);
  // Beyond the limit of a grid's second axis, some versions of SpMM write zeros and report success.
  constexpr std::int64_t most_columns = std::int64_t{65535} * 16;
  if (own.width > most_columns) {
    return runtime::Offer::decline(fmt::format(
        "it takes {} columns of b, with those of a batch that shares a; split b", most_columns));
  }
  return offer_with_passes(own, std::make_unique<CusparseMultiplier>(own));
}

}  // namespace planum::sparse::product
