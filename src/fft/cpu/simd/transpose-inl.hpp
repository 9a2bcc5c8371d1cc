// Compiled once for each instruction set, so the guard toggles.
#if defined(PLANUM_FFT_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PLANUM_FFT_CPU_TRANSPOSE_INL
#undef PLANUM_FFT_CPU_TRANSPOSE_INL
#else
#define PLANUM_FFT_CPU_TRANSPOSE_INL
#endif

#include <array>
#include <cstddef>

#include "fft/cpu/simd/element-inl.hpp"

// Transposes V rows by V/2 columns at a time. Loading and storing half vectors does one round of
// the transpose outside the shuffle unit, and both parts of a tile then fit in the registers.

HWY_BEFORE_NAMESPACE();
namespace planum::fft::cpu::HWY_NAMESPACE {

template <class T>
constexpr std::size_t tile_width = (lanes<T> + 1) / 2;
template <class T>
using TileVectors = std::array<Vector<T>, tile_width<T>>;
/// Small tiles go several to a turn of a loop, which would else take as long as they do.
template <class T>
constexpr std::size_t tiles_together = moves_halves<T> ? 4 : 1;
/// From the row in the lower half of a vector to the row in its upper half.
template <class T>
constexpr std::size_t upper_row = lanes<T> / 2;

/// Transposes squares of `side` by `side` runs of lanes. A square's rows are `run` vectors apart.
template <std::size_t side, std::size_t run, class T>
PLANUM_INLINE void transpose_squares(TileVectors<T>& vectors) {
  if constexpr (side > 1) {
    PLANUM_UNROLL
    for (std::size_t round = 1; round < side; round *= 2) {
      const TileVectors<T> before = vectors;
      PLANUM_UNROLL
      for (std::size_t pair = 0; pair < tile_width<T> / 2; ++pair) {
        const std::size_t row = pair / run % (side / 2);
        const std::size_t top = pair / run / (side / 2) * side * run + pair % run;
        const Vector<T> a = before[top + row * run];
        const Vector<T> b = before[top + (row + side / 2) * run];
        vectors[top + 2 * row * run] = shuffle<pattern::zip_groups<0, side * run, run>, T>(a, b);
        vectors[top + (2 * row + 1) * run] =
            shuffle<pattern::zip_groups<1, side * run, run>, T>(a, b);
      }
    }
  }
}

/// Transposes the square that the lower halves form, and that of the upper halves. Most of it is
/// done within blocks of 16 bytes, where shuffles are cheapest.
template <class T>
PLANUM_INLINE void transpose_halves(TileVectors<T>& vectors) {
  constexpr std::size_t block = HWY_MIN(tile_width<T>, 16 / sizeof(T));
  transpose_squares<block, 1, T>(vectors);
  transpose_squares<tile_width<T> / block, block, T>(vectors);
}

/// A list with an item for each lane. A short one is copied, so that it can stay in registers.
template <class T, class Item>
PLANUM_INLINE auto held(const Item* items) {
  if constexpr (moves_halves<T>) {
    std::array<Item, lanes<T>> copy;
    PLANUM_UNROLL
    for (std::size_t lane = 0; lane < lanes<T>; ++lane) {
      copy[lane] = items[lane];
    }
    return copy;
  } else {
    return items;
  }
}

/// The twiddles of a tile's columns.
template <class T, bool factored>
struct TileTwiddles {
  PLANUM_INLINE TileTwiddles(const Band<T>& band, const Tile* tile)
      : table(hidden(band.twiddles + (factored ? 0 : tile->column * element_size<T>))) {
    if constexpr (factored) {
      first = load(band.tile_twiddles + (tile - band.tiles) * element_size<T>);
    }
  }

  PLANUM_INLINE Element<T> operator[](std::size_t i) const {
    if constexpr (factored) {
      return i == 0 ? first : multiply(first, load(table + i * element_size<T>));
    } else {
      return load(table + i * element_size<T>);
    }
  }

  const T* table;
  Element<T> first{};
};

// The band comes by value, since the compiler must assume that a vector store changes any memory.
template <class T, bool conjugate, bool factored>
PLANUM_INLINE void take_tiles(const Band<T> band, const T* matrix, T* strip, Lookahead& ahead) {
  const auto rows = held<T>(band.rows);
  for (std::size_t number = 0; number < band.tile_count; ++number) {
    const Tile* tile = band.tiles + number;
    if (number % tiles_together<T> == 0) {
      fetch(ahead, tiles_together<T> * tile_width<T>);
    }
    TileVectors<T> re;
    TileVectors<T> im;
    const T* columns = hidden(matrix + tile->offset);
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      const T* lower = columns + rows[i];
      const T* upper = columns + rows[i + upper_row<T>];
      re[i] = load_halves(lower, upper);
      im[i] = load_halves(lower + lanes<T>, upper + lanes<T>);
    }
    transpose_halves<T>(re);
    transpose_halves<T>(im);
    const TileTwiddles<T, factored> twiddles(band, tile);
    const std::size_t* places = hidden(band.places + tile->column);
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      const Element<T> factor = twiddles[i];
      const Element<T> value = {re[i], im[i]};
      store(conjugate ? multiply_conjugate(value, factor) : multiply(value, factor),
            strip + places[i]);
    }
  }
}

template <class T, bool factored>
PLANUM_INLINE void put_tiles(const Band<T> band, const T* strip, T* matrix, Lookahead& ahead) {
  const auto rows = held<T>(band.rows);
  for (std::size_t number = 0; number < band.tile_count; ++number) {
    const Tile* tile = band.tiles + number;
    if (number % tiles_together<T> == 0) {
      fetch(ahead, tiles_together<T> * tile_width<T>);
    }
    TileVectors<T> re;
    TileVectors<T> im;
    const TileTwiddles<T, factored> twiddles(band, tile);
    const std::size_t* places = hidden(band.places + tile->column);
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      const Element<T> factor = twiddles[i];
      const Element<T> value = multiply_conjugate(load(strip + places[i]), factor);
      re[i] = value.re;
      im[i] = value.im;
    }
    transpose_halves<T>(re);
    transpose_halves<T>(im);
    T* columns = hidden(matrix + tile->offset);
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      T* lower = columns + rows[i];
      T* upper = columns + rows[i + upper_row<T>];
      store_halves<T>(re[i], lower, upper);
      store_halves<T>(im[i], lower + lanes<T>, upper + lanes<T>);
    }
  }
}

template <class T, bool conjugate>
void take_band(const Band<T>& band, const T* matrix, T* strip, Lookahead& ahead) {
  if (band.tile_twiddles == nullptr) {
    take_tiles<T, conjugate, false>(band, matrix, strip, ahead);
  } else {
    take_tiles<T, conjugate, true>(band, matrix, strip, ahead);
  }
}

template <class T>
void put_band(const Band<T>& band, const T* strip, T* matrix, Lookahead& ahead) {
  if (band.tile_twiddles == nullptr) {
    put_tiles<T, false>(band, strip, matrix, ahead);
  } else {
    put_tiles<T, true>(band, strip, matrix, ahead);
  }
}

/// Where the tiles do not divide the rows, the last one overlaps the one before it.
template <class T, class Move>
PLANUM_INLINE void for_each_tile(std::size_t scalars, Lookahead& ahead, const Move& move) {
  constexpr std::size_t width = tiles_together<T> * tile_width<T>;
  std::size_t next = 0;
  for (; moves_halves<T> && next + width <= scalars; next += width) {
    fetch(ahead, width / 2);
    PLANUM_UNROLL
    for (std::size_t tile = 0; tile < tiles_together<T>; ++tile) {
      move(next + tile * tile_width<T>);
    }
  }
  for (; next < scalars; next += tile_width<T>) {
    fetch(ahead, (tile_width<T> + 1) / 2);
    move(HWY_MIN(next, scalars - tile_width<T>));
  }
}

template <class T>
void take_rows(const T* const* rows, std::size_t scalars, T* vectors, std::ptrdiff_t pitch,
               Lookahead& ahead) {
  const auto vector_at = [=](std::size_t i) {
    return vectors + static_cast<std::ptrdiff_t>(i) * pitch;
  };
  if (scalars < tile_width<T>) {
    for (std::size_t i = 0; i < scalars * lanes<T>; ++i) {
      vector_at(i / lanes<T>)[i % lanes<T>] = rows[i % lanes<T>][i / lanes<T>];
    }
    return;
  }
  const auto own_rows = held<T>(rows);
  for_each_tile<T>(scalars, ahead, [&](std::size_t column) PLANUM_INLINE_LAMBDA {
    TileVectors<T> tile;
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      tile[i] = load_halves(own_rows[i] + column, own_rows[i + upper_row<T>] + column);
    }
    transpose_halves<T>(tile);
    T* vector = vector_at(column);
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      hn::StoreU(tile[i], Tag<T>(), vector);
      vector = hidden(vector) + pitch;
    }
  });
}

template <class T>
struct EvenlySpaced {
  const T* first;
  std::ptrdiff_t pitch;
  PLANUM_INLINE const T* get() const { return first; }
  PLANUM_INLINE void advance(std::size_t count) {
    first = hidden(first) + static_cast<std::ptrdiff_t>(count) * pitch;
  }
};

template <class T>
struct Listed {
  const T* strip;
  const std::size_t* places;
  PLANUM_INLINE const T* get() const { return strip + *places; }
  PLANUM_INLINE void advance(std::size_t count) { places += count; }
};

template <class T, class Cursor>
PLANUM_INLINE void put_vectors(Cursor vectors, std::size_t scalars, T* const* rows,
                               Lookahead& ahead) {
  if (scalars < tile_width<T>) {
    for (std::size_t i = 0; i < scalars; ++i) {
      for (std::size_t lane = 0; lane < lanes<T>; ++lane) {
        rows[lane][i] = vectors.get()[lane];
      }
      vectors.advance(1);
    }
    return;
  }
  const auto own_rows = held<T>(rows);
  for_each_tile<T>(scalars, ahead, [&](std::size_t column) PLANUM_INLINE_LAMBDA {
    TileVectors<T> tile;
    Cursor vector = vectors;
    vector.advance(column);
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      tile[i] = in_register(hn::LoadU(Tag<T>(), vector.get()));
      vector.advance(1);
    }
    transpose_halves<T>(tile);
    PLANUM_UNROLL
    for (std::size_t i = 0; i < tile_width<T>; ++i) {
      store_halves<T>(tile[i], own_rows[i] + column, own_rows[i + upper_row<T>] + column);
    }
  });
}

template <class T>
void put_rows(const T* vectors, std::ptrdiff_t pitch, std::size_t scalars, T* const* rows,
              Lookahead& ahead) {
  put_vectors(EvenlySpaced<T>{vectors, pitch}, scalars, rows, ahead);
}

template <class T>
void put_rows_reordered(const T* strip, const std::size_t* places, std::size_t scalars,
                        T* const* rows, Lookahead& ahead) {
  put_vectors(Listed<T>{strip, places}, scalars, rows, ahead);
}

}  // namespace planum::fft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
