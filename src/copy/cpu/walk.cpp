#include "copy/cpu/walk.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "copy/cpu/kernels.hpp"
#include "core/numbers.hpp"
#include "core/threads.hpp"

namespace planum::copying::cpu {
namespace {

/// Runs up to this many bytes are cheaper to move as items of a row than as rows.
constexpr std::int64_t longest_item = 1024;

/// Shorter rows have too large a share of partly written cache lines to be streamed.
constexpr std::int64_t shortest_streamed_row = 2048;

/// A row of fewer items costs more to start than to move.
constexpr std::int64_t short_row = 16;
constexpr std::int64_t most_skipped_bytes = 256;
/// What both sides of a part of such rows should span.
constexpr std::int64_t part_bytes = 16384;

/// What is converted or gathered before it is streamed out.
constexpr std::int64_t staged_bytes = 1024;

/// In bytes of the source. It crosses pages, at which the hardware's prefetching stops.
constexpr std::int64_t prefetch_distance = 4096;

class Walk final : public Mover {
 public:
  explicit Walk(Job job) : job_(std::move(job)) {
    const std::int64_t out_element = job_.convert.out_element();
    if (job_.loops.empty() || (job_.run > 1 && (job_.converts || job_.out_item > longest_item))) {
      job_.out_item = out_element;
      job_.source_item = job_.convert.source_element();
      job_.loops.insert(job_.loops.begin(), {job_.run, job_.out_item, job_.source_item});
      job_.run = 1;
    }
    skip_short_loops();
    row_ = job_.loops.front();
    count_ = count_of(job_.loops);
    grain_ = core::ceil_div(job_.thread_bytes, job_.wider_item() * count_of(skipped_));
    is_plain_ = !job_.converts && row_.out == job_.out_item && row_.source == job_.source_item;
    streams_ = job_.streams && skipped_.empty() && job_.run == 1 && !job_.splits_pairs &&
               row_.out == out_element && row_.extent * out_element >= shortest_streamed_row;
  }

  std::string describe() const override {
    return fmt::format("{}, in {}rows{}", job_.name, is_plain_ ? "contiguous " : "",
                       streams_ ? ", streamed" : "");
  }

  void run(std::byte* out, const std::byte* source, std::byte* /*workspace*/,
           const Stream& /*stream*/) override {
    out += job_.start.out;
    source += job_.start.source;
    const auto walk = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      if (streams_ && is_plain_) {
        stream_plain_rows(out, source, begin, end);
        return;
      }
      for_each_stretch(job_.loops, begin, end - begin, [&](Offsets at, std::int64_t length) {
        if (streams_) {
          stream_staged_row(out + at.out, source + at.source, length);
        } else if (skipped_.empty()) {
          move_row(out + at.out, source + at.source, length);
        } else {
          move_rows(out + at.out, source + at.source, length);
        }
      });
      if (streams_) {
        kernels_.finish_streaming();
      }
    };
    if (job_.threads == 1) {
      walk(0, count_, 0);
    } else {
      core::parallel_for(count_, grain_, job_.threads, walk);
    }
  }

 private:
  /// Takes the fastest loops out of the job if a later one makes far longer rows.
  void skip_short_loops() {
    Loops& loops = job_.loops;
    // Several passes over a part leave memory idle, which costs a large copy more.
    const std::int64_t enough = job_.prefetches ? short_row / 2 : short_row;
    std::size_t best = 0;
    std::int64_t skipped = 1;
    for (std::size_t i = 0; i < loops.size() && loops[best].extent < enough; ++i) {
      const bool is_small = skipped * job_.wider_item() <= most_skipped_bytes;
      best = is_small && loops[i].extent >= 2 * loops[best].extent ? i : best;
      skipped *= loops[i].extent;
    }
    const auto row = loops.begin() + static_cast<std::ptrdiff_t>(best);
    skipped_.assign(loops.begin(), row);
    loops.erase(loops.begin(), row);
  }

  /// A row for each turn of the skipped loops, in parts whose cache lines stay at hand.
  void move_rows(std::byte* out, const std::byte* source, std::int64_t length) const {
    const Loop first = skipped_.front();
    const std::int64_t rows = count_of(skipped_);
    const std::int64_t part_length =
        std::max(part_bytes / (row_.out + std::abs(row_.source)), 4 * short_row);
    for (std::int64_t done = 0; done < length; done += part_length) {
      const std::int64_t part = std::min(part_length, length - done);
      for_each_stretch(skipped_, 0, rows, [&](Offsets at, std::int64_t count) {
        for (std::int64_t i = 0; i < count; ++i) {
          move_row(out + done * row_.out + at.out + i * first.out,
                   source + done * row_.source + at.source + i * first.source, part);
        }
      });
    }
  }

  void move_row(std::byte* out, const std::byte* source, std::int64_t length) const {
    if (!job_.converts) {
      copy_items_(out, row_.out, source, row_.source, length, job_.out_item);
    } else if (job_.splits_pairs) {
      job_.convert.convert_pairs(out, row_.out, source, row_.source, job_.pair_stride, length);
    } else {
      job_.convert(out, row_.out, source, row_.source, length);
    }
  }

  /// A row is written once the next is known, so that the prefetching runs on into that one.
  void stream_plain_rows(std::byte* out, const std::byte* source, std::int64_t begin,
                         std::int64_t end) const {
    Piece waiting = {out, source, 0};
    const auto stream_before = [&](const Piece& next) {
      const std::int64_t fetched = std::min(prefetch_distance, waiting.bytes);
      const std::array<Span, 2> spans = {
          Span{fetched, waiting.bytes - fetched},
          Span{next.buffer - waiting.buffer, std::min(prefetch_distance, next.bytes)}};
      Lookahead ahead(waiting.buffer, spans, Lookahead::even_pace);
      stream(waiting, ahead);
      waiting = next;
    };
    for_each_stretch(job_.loops, begin, end - begin, [&](Offsets at, std::int64_t length) {
      stream_before({out + at.out, source + at.source, length * job_.out_item});
    });
    stream_before({out, source, 0});
    kernels_.finish_streaming();
  }

  void stream_staged_row(std::byte* out, const std::byte* source, std::int64_t length) const {
    const std::int64_t item = job_.out_item;
    alignas(cache_line) std::array<std::byte, staged_bytes> staged;
    // The first part ends at a cache line, so that the others fill whole lines.
    const std::int64_t whole_part = staged_bytes / item;
    std::int64_t part = (staged_bytes - past_line(out)) / item;
    for (std::int64_t done = 0; done < length; done += part, part = whole_part) {
      part = std::min(part, length - done);
      move_row(staged.data(), source + done * row_.source, part);
      Lookahead ahead;
      const std::int64_t stride = std::abs(row_.source);
      const Span later = {row_.source > 0 ? prefetch_distance : -prefetch_distance - part * stride,
                          part * stride};
      // The hardware keeps up with a source that has no gaps.
      if (stride > job_.source_item && stride <= cache_line) {
        ahead = {source + done * row_.source, {&later, 1}, Lookahead::even_pace * stride / item};
      }
      stream({out + done * item, staged.data(), part * item}, ahead);
    }
  }

  void stream(const Piece& piece, Lookahead& ahead) const {
    kernels_.write_streaming({&piece, 1}, ahead);
  }

  Job job_;
  const Kernels& kernels_ = best_kernels();
  core::CopyItems copy_items_ = core::best_convert_loops().copy_items;
  Loops skipped_;
  Loop row_{};
  std::int64_t count_ = 0;
  std::int64_t grain_ = 0;
  bool is_plain_ = false;
  bool streams_ = false;
};

}  // namespace

std::unique_ptr<Mover> make_walk(Job job) {
  return std::make_unique<Walk>(std::move(job));
}

}  // namespace planum::copying::cpu
