// Compiled once for each instruction set, so the guard toggles.
#if defined(PLANUM_COPY_CPU_WRITE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PLANUM_COPY_CPU_WRITE_INL
#undef PLANUM_COPY_CPU_WRITE_INL
#else
#define PLANUM_COPY_CPU_WRITE_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "copy/cpu/kernels.hpp"

// Stretches of adjacent bytes, from a buffer or the source to the output.

HWY_BEFORE_NAMESPACE();
namespace planum::copying::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// If it `streams`, `out` starts a cache line.
template <bool streams>
HWY_INLINE void move_line(std::byte* out, const std::byte* source) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(out, source, cache_line);
#else
  const hn::CappedTag<std::uint8_t, cache_line> d;
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < cache_line; offset += hn::MaxLanes(d)) {
    const auto value = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(source) + offset);
    if constexpr (streams) {
      hn::Stream(value, d, reinterpret_cast<std::uint8_t*>(out) + offset);
    } else {
      hn::StoreU(value, d, reinterpret_cast<std::uint8_t*>(out) + offset);
    }
  }
#endif
}

/// Moves fewer than twice `size` bytes.
template <std::int64_t size = cache_line / 2>
HWY_INLINE void move_few(std::byte* out, const std::byte* source, std::int64_t bytes) {
  if (bytes >= size) {
    std::memcpy(out, source, size);
    std::memcpy(out + bytes - size, source + bytes - size, size);
  } else if constexpr (size > 1) {
    move_few<size / 2>(out, source, bytes);
  }
}

/// Lines that a piece covers only in part get ordinary stores.
template <bool streams>
HWY_INLINE void write_piece(const Piece piece, Lookahead& ahead) {
  std::int64_t done = std::min(before_line(piece.out), piece.bytes);
  if (done != 0) {
    move_few(piece.out, piece.buffer, done);
  }
  for (; done + cache_line <= piece.bytes; done += cache_line) {
    ahead.advance(cache_line);
    move_line<streams>(piece.out + done, piece.buffer + done);
  }
  if (done != piece.bytes) {
    move_few(piece.out + done, piece.buffer + done, piece.bytes - done);
  }
}

template <bool streams>
void write(std::span<const Piece> pieces, Lookahead& lookahead) {
  Lookahead ahead = lookahead;
  for (const Piece& piece : pieces) {
    write_piece<streams>(piece, ahead);
  }
  lookahead = ahead;
}

/// Streams the cache line that holds the end of one item and, from `out` on, the start of the next.
HWY_INLINE void stream_joint(std::byte* out, const std::byte* end, const std::byte* start) {
  alignas(cache_line) std::array<std::byte, 2 * cache_line> joined;
  move_line<false>(joined.data(), end - cache_line);
  move_line<false>(joined.data() + cache_line, start);
  move_line<true>(out - past_line(out), joined.data() + cache_line - past_line(out));
}

inline void stream_column(const Tile& tile, std::int64_t column, Lookahead& ahead) {
  const std::byte* source = tile.source + tile.column_offsets[column];
  std::byte* out = tile.out + tile.out_offsets[column];
  const std::byte* end = nullptr;
  for (std::int64_t row = 0; row < tile.rows; ++row, out += tile.item) {
    const std::byte* start = source + tile.row_offsets[row];
    std::int64_t done = before_line(out);
    if (done != 0 && row == 0) {
      move_few(out, start, done);
    } else if (done != 0) {
      ahead.advance(cache_line);
      stream_joint(out, end, start);
    }
    for (; done + cache_line <= tile.item; done += cache_line) {
      ahead.advance(cache_line);
      move_line<true>(out + done, start + done);
    }
    end = start + tile.item;
  }
  move_few(out - past_line(out), end - past_line(out), past_line(out));
}

inline void stream_items(const Tile& given, Lookahead& lookahead) {
  const Tile tile = given;
  Lookahead ahead = lookahead;
  for (std::int64_t column = 0; column < tile.columns; ++column) {
    prefetch_ragged_ends(tile.out + tile.out_offsets[column], tile.rows * tile.item);
  }
  for (std::int64_t column = 0; column < tile.columns; ++column) {
    stream_column(tile, column, ahead);
  }
  lookahead = ahead;
}

inline void finish_streaming() {
  hwy::FlushStream();
}

}  // namespace planum::copying::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
