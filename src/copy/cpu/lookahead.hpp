#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace planum::copying::cpu {

inline constexpr std::int64_t cache_line = 64;

/// The bytes from the start of an address's cache line, and those up to the next start.
inline std::int64_t past_line(const std::byte* address) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % cache_line);
}
inline std::int64_t before_line(const std::byte* address) {
  return -past_line(address) & (cache_line - 1);
}

/// A store to a partly written line would hold up the streaming ones until that line arrives.
inline void prefetch_ragged_ends(const std::byte* out, std::int64_t bytes) {
  if (past_line(out) != 0) {
    __builtin_prefetch(out, 1);
  }
  if (past_line(out + bytes) != 0) {
    __builtin_prefetch(out + bytes, 1);
  }
}

/// Adjacent bytes.
struct Span {
  std::int64_t offset;
  std::int64_t bytes;
};

/// Prefetches the next tile a few lines at a time, so that memory is busy while this one is moved.
class Lookahead {
 public:
  /// The unit of a pace: a byte is fetched for each that is moved.
  static constexpr std::int64_t even_pace = 16;

  Lookahead() = default;
  Lookahead(const std::byte* base, std::span<const Span> spans, std::int64_t pace)
      : base_(reinterpret_cast<std::uintptr_t>(base)),
        next_(spans.data()),
        last_(spans.data() + spans.size()),
        pace_(pace) {}

  /// Fetches the share that is due when this many more bytes have been moved.
  void advance(std::int64_t bytes) {
    if (pace_ != 0) {
      fetch(due_ + bytes * pace_);
    }
  }

  void finish() { fetch(INT64_MAX); }

 private:
  void fetch(std::int64_t due) {
    std::uintptr_t line = line_;
    for (; due > 0; due -= cache_line * even_pace) {
      if (line >= end_) {
        if (next_ == last_) {
          pace_ = 0;
          break;
        }
        const std::uintptr_t start = base_ + next_->offset;
        line = start - start % cache_line;
        end_ = start + next_->bytes;
        ++next_;
      }
      // Into the second-level cache, which can wait for more lines at once than the first.
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
      line += cache_line;
    }
    line_ = line;
    due_ = due;
  }

  // Numbers, since a tile at the edge prefetches beyond the array.
  std::uintptr_t base_ = 0;
  std::uintptr_t line_ = 0;
  std::uintptr_t end_ = 0;
  const Span* next_ = nullptr;
  const Span* last_ = nullptr;
  std::int64_t pace_ = 0;
  std::int64_t due_ = 0;
};

}  // namespace planum::copying::cpu
