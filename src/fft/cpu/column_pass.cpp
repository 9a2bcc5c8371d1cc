#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "core/numbers.hpp"
#include "core/threads.hpp"
#include "fft/cpu/cpu_pass.hpp"
#include "fft/cpu/planner.hpp"
#include "fft/cpu/strip_fft.hpp"
#include "fft/cpu/table.hpp"

namespace planum::fft::cpu {
namespace {

constexpr std::size_t max_strip_bytes = 1 << 20;
/// Far-flung rows are visited for this many bytes at a time, if the strips then fit the L2 cache.
constexpr std::size_t visit_bytes = 512;
constexpr std::size_t max_group_bytes = 512 << 10;
constexpr std::int64_t grain_points = 1 << 15;

template <class T>
class ColumnPass final : public CpuPass {
 public:
  ColumnPass(const Pass& pass, Planner& planner, int threads)
      : pass_(pass),
        kernels_(best_kernels<T>()),
        rows_(pass.rows()),
        fft_(kernels_, planner.radices(static_cast<std::size_t>(pass.length))),
        element_size_(2 * kernels_.lanes),
        strip_pitch_(spaced<T>(element_size_ * fft_.length())),
        strips_(strips_together()) {
    for (auto term = static_cast<std::size_t>(pass.output.begin);
         term < static_cast<std::size_t>(pass.output.end); ++term) {
      places_[0].push_back(element_size_ * fft_.place(term));
      places_[1].push_back(element_size_ * fft_.opposite_place(term));
    }
    if (strips_ == 1 && places_[0].size() == fft_.length() && fft_.passes_through()) {
      list_targets();
    }
    // A range that ends inside a run of columns would leave a strip half empty.
    const std::int64_t wanted = core::ceil_div(grain_points, pass.length);
    const std::int64_t run = rows_.inner().extent;
    grain_ = core::round_up(wanted, run <= 2 * std::max(wanted, width()) ? run : width());
    workers_ =
        static_cast<int>(std::min<std::int64_t>(core::ceil_div(rows_.count(), grain_), threads));
  }

  std::string describe() const override {
    return fmt::format("{}, a column in each of {} lanes", fft_.describe(), kernels_.lanes);
  }

  std::size_t workspace_bytes() const override { return workers_ * worker_bytes(); }
  std::size_t own_bytes() const override {
    return fft_.own_bytes() + bytes_of(places_[0], places_[1], targets_[0], targets_[1]);
  }

  void run(const PassRun& run) override {
    core::parallel_for(rows_.count(), grain_, workers_,
                       [&](std::int64_t begin, std::int64_t end, int worker) {
                         run_rows(run, begin, end, run.workspace + worker * worker_bytes());
                       });
  }

  void run_rows(const PassRun& run, std::int64_t begin, std::int64_t end,
                std::byte* workspace) const override {
    const auto* input = reinterpret_cast<const T*>(run.start_of(pass_.input));
    auto* output = reinterpret_cast<T*>(run.start_of(pass_.output));
    const auto lanes = static_cast<std::int64_t>(kernels_.lanes);
    std::array<std::int64_t, fixed_tracks> offsets{};
    while (begin < end) {
      rows_.offsets(begin, offsets.data());
      const std::int64_t run_end =
          std::min(rows_.inner().extent - begin % rows_.inner().extent, end - begin);
      for (std::int64_t done = 0; done < run_end;) {
        // A few columns left over join this group, where a whole vector can reach them.
        const std::int64_t left = run_end - done;
        const std::int64_t count = left < width() + lanes ? left : width();
        transform(run, input + 2 * (offsets[input_track] + done),
                  output + 2 * (offsets[output_track] + done), static_cast<std::size_t>(count),
                  reinterpret_cast<T*>(workspace));
        done += count;
      }
      begin += run_end;
    }
  }

 private:
  std::int64_t width() const { return static_cast<std::int64_t>(strips_ * kernels_.lanes); }
  std::size_t worker_bytes() const { return (strips_ + 1) * strip_pitch_ * sizeof(T); }

  std::size_t strips_together() const {
    const auto pitch = static_cast<std::size_t>(
        std::max(std::abs(pass_.steps[input_track]), std::abs(pass_.steps[output_track])));
    constexpr std::size_t near_bytes = 512 << 10;
    if (2 * sizeof(T) * pitch * fft_.length() <= near_bytes) {
      return 1;
    }
    return std::clamp<std::size_t>(max_group_bytes / (element_size_ * fft_.length() * sizeof(T)), 1,
                                   visit_bytes / (element_size_ * sizeof(T)));
  }

  void list_targets() {
    for (std::size_t direction = 0; direction < 2; ++direction) {
      targets_[direction].resize(fft_.length());
      for (std::size_t term = 0; term < fft_.length(); ++term) {
        targets_[direction][places_[direction][term] / element_size_] =
            2 * pass_.steps[output_track] * static_cast<std::ptrdiff_t>(term);
      }
    }
  }

  void transform(const PassRun& run, const T* input, T* output, std::size_t count,
                 T* strips) const {
    Lookahead none;
    const auto height = static_cast<std::size_t>(pass_.input.end);
    const std::ptrdiff_t pitch = 2 * pass_.steps[input_track];
    const auto factor = static_cast<T>(pass_.scales ? run.scale : 1);
    const std::size_t direction = run.inverse ? 1 : 0;
    const bool loads =
        count == kernels_.lanes && height == fft_.length() && pitch > 0 && strips_ == 1;
    if (loads && !targets_[direction].empty()) {
      fft_.pass_through(input, static_cast<std::size_t>(pitch), strips, targets_[direction].data(),
                        factor, output);
      return;
    }
    if (loads) {
      fft_.load(input, static_cast<std::size_t>(pitch), strips, none);
    } else {
      kernels_.take_columns({count, height, pitch, strip_pitch_}, input, strips);
      for (std::size_t index = 0; index * kernels_.lanes < count; ++index) {
        T* strip = strips + index * strip_pitch_;
        std::fill(strip + height * element_size_, strip + fft_.length() * element_size_, T{0});
        fft_.forward(strip, none);
      }
    }
    const std::vector<std::size_t>& places = places_[direction];
    kernels_.put_columns({count, places.size(), 2 * pass_.steps[output_track], strip_pitch_},
                         strips, places.data(), factor, output);
  }

  Pass pass_;
  const Kernels<T>& kernels_;
  core::Loops rows_;
  StripFFT<T> fft_;
  std::size_t element_size_;
  std::size_t strip_pitch_;
  std::size_t strips_;
  /// Of each term that is written, for the forward direction and for the inverse.
  std::array<std::vector<std::size_t>, 2> places_;
  /// Where each element goes in the output, likewise; none if the last pass cannot write them.
  std::array<std::vector<std::ptrdiff_t>, 2> targets_;
  std::int64_t grain_ = 1;
  int workers_ = 1;
};

}  // namespace

template <class T>
std::unique_ptr<CpuPass> make_column_pass(const Pass& pass, int threads) {
  const Kernels<T>& kernels = best_kernels<T>();
  const auto length = static_cast<std::size_t>(pass.length);
  const core::Loops::Axis inner = pass.rows().inner();
  const bool is_plain = pass.type == Type::c2c && pass.prolog == nullptr &&
                        pass.epilog == nullptr && pass.input.dtype == pass.native_input() &&
                        pass.output.dtype == pass.native_output();
  if (!is_plain || inner.strides[input_track] != 1 || inner.strides[output_track] != 1 ||
      2 * static_cast<std::size_t>(inner.extent) < kernels.lanes ||
      length > max_strip_bytes / (2 * kernels.lanes * sizeof(T))) {
    return nullptr;
  }
  Planner planner(kernels);
  if (planner.needs_chirp(length)) {
    return nullptr;
  }
  return std::make_unique<ColumnPass<T>>(pass, planner, threads);
}

template std::unique_ptr<CpuPass> make_column_pass<float>(const Pass&, int);
template std::unique_ptr<CpuPass> make_column_pass<double>(const Pass&, int);

}  // namespace planum::fft::cpu
