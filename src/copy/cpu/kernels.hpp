#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "copy/cpu/lookahead.hpp"

namespace planum::copying::cpu {

/// The narrowest vector, and the part of a wider one that most shuffles stay within.
inline constexpr std::int64_t block_bytes = 16;

/// Whether items of this size can be the lanes of a vector.
constexpr bool is_word(std::int64_t item) {
  return block_bytes % item == 0;
}

/// Up to this many words on a side, a tile is interleaved or deinterleaved rather than transposed.
constexpr std::int64_t most_channels(std::int64_t item) {
  return is_word(item) && item < block_bytes ? std::max<std::int64_t>(block_bytes / item - 1, 4)
                                             : 0;
}

enum class TileMethod {
  /// The columns are adjacent in the source.
  transpose_words,
  /// The columns are evenly spaced in the source, and ascend.
  transpose_items,
  /// Few rows. The columns are adjacent on both sides.
  interleave,
  /// Few columns. The whole tile is adjacent in the source.
  deinterleave,
  /// Any strides. Every tile is the same box of the array, or a corner of it.
  gather,
  /// A gather whose rows lie so close that a block of the source holds several.
  shuffle,
};

/// Loads a block, picks some of its bytes and stores a block. Later steps overwrite the surplus.
struct Shuffle {
  std::array<std::byte, block_bytes> picks;
  /// From the start of a column.
  std::int64_t source;
  std::int32_t out;
  /// In a tile with fewer rows, this step or one before it would reach outside.
  std::int32_t least_rows;
};

/// A matrix of items, and where each column goes. A method reads only the tables
/// that it cannot do without.
struct Tile {
  const std::byte* source;
  std::byte* out;
  std::int64_t item;
  /// Between the rows in `out`. Only a gather takes more than an item.
  std::int64_t out_step;
  std::int64_t rows;
  std::int64_t columns;
  const std::int64_t* row_offsets;
  const std::int64_t* column_offsets;
  const std::int64_t* out_offsets;
  /// The last is never taken, and only says where the others end.
  std::span<const Shuffle> shuffles;
};

using MoveTile = void (*)(const Tile&, Lookahead&);

/// Adjacent bytes of the output, and where they wait.
struct Piece {
  std::byte* out;
  const std::byte* buffer;
  std::int64_t bytes;
};

struct Kernels {
  MoveTile (*find_move)(TileMethod method, std::int64_t item);
  void (*write)(std::span<const Piece>, Lookahead&);
  /// Writes whole cache lines around the caches.
  void (*write_streaming)(std::span<const Piece>, Lookahead&);
  /// Does the same straight from the source, for items of at least a cache line.
  MoveTile stream_items;
  /// Orders this thread's streaming stores before its later ones.
  void (*finish_streaming)();
};

/// The kernels for the best instruction set of this CPU.
const Kernels& best_kernels();

}  // namespace planum::copying::cpu
