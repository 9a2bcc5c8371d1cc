#include <unistd.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/threads.hpp"
#include "fft/cpu/cpu_pass.hpp"
#include "fft/engines.hpp"

namespace planum::fft {
namespace cpu {
namespace {

/// Slabs are taken together up to the first size. One past the second would not stay in cache.
constexpr std::int64_t chunk_bytes = 128 << 10;
constexpr std::int64_t max_slab_bytes = 8 << 20;

/// Planning fills tables of a row's size, which for an absurd length would exhaust the machine.
void require_room_for_a_row(const Pass& pass) {
  static const std::int64_t memory = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const auto item = static_cast<std::int64_t>(itemsize(pass.native_input()));
  if (memory > 0 && pass.consumed() > memory / item) {
    core::fail<MemoryError>("fft", "a row of {} points exceeds this machine's {}; shorten it",
                            pass.length, core::format_bytes(static_cast<std::size_t>(memory)));
  }
}

std::unique_ptr<CpuPass> make_pass(const Pass& pass, int threads) {
  require_room_for_a_row(pass);
  auto columns = pass.is_double ? make_column_pass<double>(pass, threads)
                                : make_column_pass<float>(pass, threads);
  if (columns) {
    return columns;
  }
  return pass.is_double ? make_row_pass<double>(pass, threads)
                        : make_row_pass<float>(pass, threads);
}

/// The number of slabs that the passes' common outermost loops cut their rows into.
std::int64_t count_slabs(std::span<const Pass> passes) {
  std::int64_t slabs = 1;
  const Pass& first = passes.front();
  for (std::ptrdiff_t depth = 1; depth <= std::ssize(first.batch); ++depth) {
    const std::int64_t extent = first.batch.end()[-depth].extent;
    const auto shares_loop = [&](const Pass& pass) {
      return depth <= std::ssize(pass.batch) && pass.batch.end()[-depth].extent == extent &&
             pass.batch_axes.end()[-depth] == first.batch_axes.end()[-depth];
    };
    if (!std::ranges::all_of(passes, shares_loop)) {
      break;
    }
    slabs *= extent;
  }
  return slabs;
}

std::int64_t bytes_of(const Pass& pass) {
  return pass.rows().count() * pass.produced() *
         static_cast<std::int64_t>(itemsize(pass.native_output()));
}

/// Takes a few slabs at a time through several passes, so that memory is crossed once.
class SlabRunner final : public PassRunner {
 public:
  SlabRunner(std::span<const Pass> passes, int threads)
      : slabs_(count_slabs(passes)),
        chunk_(std::max<std::int64_t>(chunk_bytes / (bytes_of(passes.back()) / slabs_), 1)),
        workers_(
            static_cast<int>(std::min<std::int64_t>(core::ceil_div(slabs_, chunk_), threads))) {
    for (const Pass& pass : passes) {
      passes_.push_back({make_pass(pass, 1), pass.rows().count() / slabs_});
      worker_bytes_ = std::max(worker_bytes_, passes_.back().pass->workspace_bytes());
    }
  }

  static bool suits(std::span<const Pass> passes, int threads) {
    const std::int64_t slabs = count_slabs(passes);
    // The threads then differ by a quarter of their work at most.
    const bool is_balanced = slabs % threads == 0 || slabs >= std::int64_t{4} * threads;
    return slabs > 1 && is_balanced && bytes_of(passes.back()) / slabs <= max_slab_bytes;
  }

  std::string describe() const override {
    std::string text = "slab by slab";
    for (const Step& step : passes_) {
      text += (&step == passes_.data() ? ": " : ", and ") + step.pass->describe();
    }
    return text;
  }

  std::size_t workspace_bytes() const override { return workers_ * worker_bytes_; }

  std::size_t own_bytes() const override {
    std::size_t bytes = 0;
    for (const Step& step : passes_) {
      bytes += step.pass->own_bytes();
    }
    return bytes;
  }

  void run(const PassRun& run) override {
    const auto run_range = [&](std::int64_t begin, std::int64_t end, int worker) {
      for (std::int64_t first = begin; first < end; first += chunk_) {
        const std::int64_t last = std::min(first + chunk_, end);
        for (const Step& step : passes_) {
          step.pass->run_rows(run, first * step.rows_per_slab, last * step.rows_per_slab,
                              run.workspace + worker * worker_bytes_);
        }
      }
    };
    core::parallel_balanced(slabs_, chunk_, 1, workers_, run_range);
  }

 private:
  struct Step {
    std::unique_ptr<CpuPass> pass;
    std::int64_t rows_per_slab;
  };

  std::int64_t slabs_;
  std::int64_t chunk_;
  int workers_;
  std::vector<Step> passes_;
  std::size_t worker_bytes_ = 0;
};

runtime::Offer prepare(const runtime::Problem& general) {
  const auto& problem = static_cast<const FFTProblem&>(general);
  const Schedule schedule = problem.schedule();
  return offer_transform(problem, schedule, make_cpu_runner(schedule.passes, problem.num_threads));
}

}  // namespace
}  // namespace cpu

std::unique_ptr<PassRunner> make_cpu_runner(const std::vector<Pass>& passes, int threads) {
  std::vector<std::unique_ptr<PassRunner>> runners;
  for (std::span<const Pass> rest = passes; !rest.empty();) {
    std::size_t count = rest.size();
    while (count > 1 && !cpu::SlabRunner::suits(rest.first(count), threads)) {
      --count;
    }
    if (count > 1) {
      runners.push_back(std::make_unique<cpu::SlabRunner>(rest.first(count), threads));
    } else {
      runners.push_back(cpu::make_pass(rest.front(), threads));
    }
    rest = rest.subspan(count);
  }
  return in_sequence(std::move(runners));
}

runtime::Engine cpu_fft_engine() {
  return {.name = "cpu", .device = DeviceType::cpu, .prepare = cpu::prepare};
}

}  // namespace planum::fft
