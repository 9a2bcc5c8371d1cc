#include "fft/cpu/row_loop.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "core/caches.hpp"
#include "core/numbers.hpp"
#include "core/threads.hpp"
#include "fft/cpu/table.hpp"

namespace planum::fft::cpu {
namespace {

constexpr std::size_t max_group_size = 64;
/// Strided rows are staged in groups that span this much of the batch axis, if they fit in cache.
constexpr std::size_t group_span_bytes = 4 * cache_line;
constexpr std::size_t max_group_bytes = 512 << 10;

/// Less work than this is not worth handing to another thread.
constexpr double grain_cycles = 40e3;
/// The same for a part of a row, whose threads meet twice.
constexpr double row_part_cycles = 240e3;
constexpr double job_cycles = 10;

constexpr std::size_t small_bundle_bytes = 16 << 10;

/// Whether the rows lie closer together than the samples of one.
bool is_interleaved(const Line& line, const core::Batch<3>& rows, std::size_t array) {
  return rows.count() > 1 && std::abs(rows.inner().strides[array]) < std::abs(line.stride) &&
         line.stride != 1;
}

}  // namespace

/// One worker's walk through a range of jobs.
template <class T>
class RowLoop<T>::Range {
 public:
  Range(const RowLoop& loop, const void* input, void* output, T* memory, std::int64_t job)
      : loop_(loop),
        layout_(loop.layout_),
        inner_(layout_.rows.inner()),
        input_(static_cast<const std::byte*>(input)),
        output_(static_cast<std::byte*>(output)),
        slots_(memory + loop.scratch_size_),
        worker_{.scratch = memory, .threads = loop.threads_per_row_} {
    const std::int64_t rows = layout_.rows.count();
    segment_ = loop.rows_first_ ? job / rows : job % layout_.segments.count;
    seek_row(loop.rows_first_ ? job % rows : job / layout_.segments.count);
  }

  void run(std::int64_t jobs, Body body) {
    while (jobs > 0) {
      const std::size_t count = std::min(static_cast<std::size_t>(jobs), loop_.group_size_);
      jobs -= static_cast<std::int64_t>(count);
      const bool is_staged = loop_.slot_size_ > 0 || layout_.offset != 0;
      if (is_staged) {
        collect(count);
        for_each_segment(count, [&](std::size_t job, std::size_t run) { read(job, run); });
      } else {
        point_at_rows(count);
      }
      look_ahead(jobs > 0);
      for (std::size_t job = 0; job < count; job += loop_.bundle_size_) {
        const std::size_t size = std::min(loop_.bundle_size_, count - job);
        body({&inputs_[job], &outputs_[job], size}, &tags_[job], worker_);
      }
      if (is_staged) {
        for_each_segment(count, [&](std::size_t job, std::size_t run) { write(job, run); });
      }
    }
  }

 private:
  template <class Value>
  using Group = std::array<Value, max_group_size>;

  void seek_row(std::int64_t row) {
    row_ = row;
    left_in_axis_ = inner_.extent - row % inner_.extent;
    offsets_ = layout_.rows.offsets(row);
  }

  /// Moves by `count` rows, to the end of the inner axis at most. After the last comes the first.
  void next_row(std::int64_t count = 1) {
    left_in_axis_ -= count;
    if (left_in_axis_ == 0) {
      seek_row(row_ + count == layout_.rows.count() ? 0 : row_ + count);
      return;
    }
    row_ += count;
    for (std::size_t array = 0; array < offsets_.size(); ++array) {
      offsets_[array] += count * inner_.strides[array];
    }
  }

  void next_job() {
    if (loop_.rows_first_) {
      next_row();
      segment_ += row_ == 0 ? 1 : 0;
    } else if (++segment_ == layout_.segments.count) {
      segment_ = 0;
      next_row();
    }
  }

  const std::byte* source() const { return input_ + offsets_[0] * loop_.reader_.item_bytes(); }
  std::byte* target() const { return output_ + offsets_[1] * loop_.writer_.item_bytes(); }

  std::int64_t first_read(std::int64_t segment) const {
    return layout_.offset + segment * layout_.segments.step - layout_.segments.lead;
  }

  bool writes_directly(std::int64_t segment) const {
    return layout_.raw_output ||
           (layout_.segments.lead == 0 && layout_.segments.step == layout_.produced &&
            loop_.writer_.is_dense(segment * layout_.segments.step, layout_.produced));
  }

  void collect(std::size_t count) {
    for (std::size_t job = 0; job < count; ++job) {
      sources_[job] = source();
      targets_[job] = target();
      tags_[job] = offsets_[2];
      segments_[job] = segment_;
      next_job();
    }
  }

  /// For rows that are used where they lie. Short ones would feel any more work than this.
  void point_at_rows(std::size_t count) {
    const std::int64_t input_step = inner_.strides[0] * loop_.reader_.item_bytes();
    const std::int64_t output_step = inner_.strides[1] * loop_.writer_.item_bytes();
    for (std::size_t job = 0; job < count;) {
      const std::int64_t run = std::min(left_in_axis_, static_cast<std::int64_t>(count - job));
      const std::byte* input = source();
      std::byte* output = target();
      const std::int64_t tag = offsets_[2];
      for (std::int64_t row = 0; row < run; ++row, ++job) {
        inputs_[job] = reinterpret_cast<const T*>(input + row * input_step);
        outputs_[job] = reinterpret_cast<T*>(output + row * output_step);
        tags_[job] = tag + row * inner_.strides[2];
      }
      next_row(run);
    }
  }

  /// Calls visit(first job, count) for each run of jobs on the same segment of their rows.
  template <class Visit>
  void for_each_segment(std::size_t count, const Visit& visit) {
    std::size_t start = 0;
    for (std::size_t job = 1; job < count; ++job) {
      if (segments_[job] != segments_[start]) {
        visit(start, job - start);
        start = job;
      }
    }
    visit(start, count - start);
  }

  /// Also decides where the kernel writes.
  void read(std::size_t start, std::size_t count) {
    const std::int64_t segment = segments_[start];
    const std::int64_t first = first_read(segment);
    const bool direct_input =
        layout_.raw_input || loop_.reader_.is_dense(first, layout_.segments.block);
    const bool direct_output = writes_directly(segment);
    const std::int64_t input_shift = first * loop_.reader_.parts();
    const std::int64_t output_shift = segment * layout_.segments.step * loop_.writer_.parts();
    for (std::size_t job = start; job < start + count; ++job) {
      T* slot = slots_ + job * loop_.slot_size_;
      staged_[job] = slot;
      inputs_[job] = direct_input ? reinterpret_cast<const T*>(sources_[job]) + input_shift : slot;
      outputs_[job] = direct_output ? reinterpret_cast<T*>(targets_[job]) + output_shift : slot;
    }
    if (!direct_input) {
      loop_.reader_.read({&sources_[start], count}, first, layout_.segments.block, &staged_[start]);
    }
  }

  void write(std::size_t start, std::size_t count) {
    const std::int64_t first = segments_[start] * layout_.segments.step;
    const std::int64_t length = std::min(layout_.segments.step, layout_.output.length - first);
    if (length > 0 && !writes_directly(segments_[start])) {
      loop_.writer_.write(&outputs_[start], layout_.segments.lead, {&targets_[start], count}, first,
                          length);
    }
  }

  /// Aims the kernels' prefetching at the next bundle's new samples and results.
  void look_ahead(bool has_next) {
    worker_.ahead = {};
    if (!has_next || loop_.lookahead_bytes_ == 0) {
      return;
    }
    const std::int64_t first_result = segment_ * layout_.segments.step;
    const std::int64_t first_new = std::min(layout_.offset + first_result, layout_.input.length);
    const std::byte* input = source() + first_new * loop_.reader_.item_bytes();
    const std::byte* output =
        output_ == nullptr ? input : target() + first_result * loop_.writer_.item_bytes();
    // The last lines of a small bundle would not arrive in time, so the one after it is fetched.
    const std::size_t further =
        loop_.lookahead_bytes_ <= small_bundle_bytes ? loop_.lookahead_bytes_ : 0;
    worker_.ahead = {.input = reinterpret_cast<const char*>(input) + further,
                     .output = reinterpret_cast<const char*>(output) + further,
                     .bytes = loop_.lookahead_bytes_};
  }

  const RowLoop& loop_;
  const RowLayout& layout_;
  const core::Batch<3>::Axis inner_;
  const std::byte* input_;
  std::byte* output_;
  T* slots_;
  Worker<T> worker_;

  // The next job.
  std::int64_t row_ = 0;
  std::int64_t segment_ = 0;
  std::int64_t left_in_axis_ = 0;
  core::Batch<3>::Offsets offsets_{};

  Group<const std::byte*> sources_;
  Group<std::byte*> targets_;
  Group<std::int64_t> tags_;
  Group<std::int64_t> segments_;
  Group<T*> staged_;
  Group<const T*> inputs_;
  Group<T*> outputs_;
};

template <class T>
RowLoop<T>::RowLoop(RowLayout layout, const RowKernel& kernel, int max_threads)
    : layout_(std::move(layout)),
      reader_(layout_.input, layout_.complex_input, layout_.edge, layout_.period),
      writer_(layout_.output, layout_.complex_output),
      job_count_(layout_.rows.count() * layout_.segments.count),
      rows_first_(is_interleaved(layout_.input, layout_.rows, 0) ||
                  is_interleaved(layout_.output, layout_.rows, 1)),
      bundle_size_(kernel.bundle_size()),
      group_size_(bundle_size_),
      slot_size_(spaced<T>(static_cast<std::size_t>(std::max(
          layout_.segments.block * reader_.parts(), layout_.produced * writer_.parts())))) {
  const Segments& segments = layout_.segments;
  const auto step_bytes = static_cast<std::size_t>(segments.step * writer_.parts()) * sizeof(T);
  // Then an input and an output stay in the cache from call to call.
  const bool is_small = static_cast<double>(job_count_) * static_cast<double>(2 * step_bytes) <=
                        static_cast<double>(core::level2_bytes());
  if (rows_first_) {
    const std::size_t span =
        group_span_bytes / sizeof(T) / static_cast<std::size_t>(reader_.parts());
    const std::size_t fitting = std::max<std::size_t>(max_group_bytes / sizeof(T) / slot_size_, 4);
    const auto rows = static_cast<std::size_t>(std::max<std::int64_t>(layout_.rows.count(), 1));
    group_size_ = core::round_up(std::min({span, std::bit_floor(fitting + 1), rows}), bundle_size_);
  } else if (layout_.input.stride == 1 && layout_.output.stride == 1 &&
             bundle_size_ * step_bytes <= max_fetched_bytes && !is_small) {
    lookahead_bytes_ = bundle_size_ * step_bytes;
  }

  const auto jobs_per_grain =
      static_cast<std::int64_t>(grain_cycles / (kernel.cycles() + job_cycles));
  grain_ = core::round_up(jobs_per_grain + 1, static_cast<std::int64_t>(group_size_));
  workers_ = static_cast<int>(
      std::clamp<std::int64_t>(core::ceil_div(job_count_, grain_), 1, max_threads));
  // With too few rows to go round, the threads share each row.
  const double row_threads = std::min<double>(kernel.cycles() / row_part_cycles, max_threads);
  if (row_threads >= 2 * workers_) {
    threads_per_row_ = static_cast<int>(row_threads);
    workers_ = 1;
  }

  const bool reads_directly =
      layout_.raw_input || reader_.is_dense(layout_.offset - segments.lead, segments.block);
  const bool writes_directly = layout_.raw_output || layout_.output.length == 0 ||
                               (segments.lead == 0 && segments.step == layout_.produced &&
                                writer_.is_dense(0, layout_.produced));
  const bool is_direct = segments.count == 1 && reads_directly && writes_directly;
  slot_size_ = is_direct ? 0 : slot_size_;
  scratch_size_ = kernel.scratch_size(threads_per_row_);
  worker_size_ = scratch_size_ + group_size_ * slot_size_;
}

template <class T>
void RowLoop<T>::run(const void* input, void* output, std::byte* workspace, Body body) const {
  const auto run_range = [&](std::int64_t begin, std::int64_t end, int worker) {
    T* memory = reinterpret_cast<T*>(workspace) + static_cast<std::size_t>(worker) * worker_size_;
    Range(*this, input, output, memory, begin).run(end - begin, body);
  };
  core::parallel_balanced(job_count_, grain_, static_cast<std::int64_t>(group_size_), workers_,
                          run_range);
}

template <class T>
void RowLoop<T>::run_jobs(const void* input, void* output, std::int64_t begin, std::int64_t end,
                          std::byte* workspace, Body body) const {
  Range(*this, input, output, reinterpret_cast<T*>(workspace), begin).run(end - begin, body);
}

template class RowLoop<float>;
template class RowLoop<double>;

}  // namespace planum::fft::cpu
