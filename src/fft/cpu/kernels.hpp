#pragma once

#include <array>
#include <cstddef>

// The SIMD kernels, as a table of functions for the instruction set chosen at run time.
//
// They work on *elements*: V real parts followed by V imaginary parts, V being the lanes of a
// vector. A *strip* is an aligned array of elements and holds V sequences, one in each lane.
// A *row* is a caller's array of interleaved complex numbers, aligned only to its scalar.

namespace planum::fft::cpu {

inline constexpr std::size_t max_lanes = 16;
inline constexpr std::size_t max_unrolled_radix = 16;
inline constexpr std::size_t max_radix = 61;
inline constexpr std::size_t cache_line = 64;

/// Two ranges of memory that will be needed next. The kernels fetch them a few lines at a time,
/// so that memory works while they compute.
struct Lookahead {
  const char* input = nullptr;
  const char* output = nullptr;
  std::size_t bytes = 0;
  std::size_t fetched = 0;
  /// How far to advance for each element that a pass handles.
  std::size_t pace = 0;
  /// From one fetched line to the next.
  std::size_t step = cache_line;
};

/// One in-place pass over a strip: `blocks` blocks, each of `span` butterflies.
template <class T>
struct RadixPass {
  std::size_t radix = 1;
  std::size_t blocks = 1;
  /// Also the distance, in elements, between the inputs of a butterfly.
  std::size_t span = 1;
  /// radix - 1 complex factors for each block.
  const T* twiddles = nullptr;
  /// The radix-th roots of unity, for a radix that is not unrolled.
  const T* roots = nullptr;
  /// False for the first block of a whole strip, whose twiddles are all 1.
  bool first_is_twiddled = false;
};

/// The passes of one radix. Each inverse undoes its forward pass, but for a factor of the radix.
template <class T>
struct RadixKernels {
  void (*forward)(const RadixPass<T>&, T* strip, Lookahead&) = nullptr;
  void (*inverse)(const RadixPass<T>&, T* strip, Lookahead&) = nullptr;
  /// The first forward pass, reading element i from `row + i * pitch`.
  void (*load)(const RadixPass<T>&, const T* row, std::size_t pitch, T* strip,
               Lookahead&) = nullptr;
  /// The last inverse pass, writing element i to `row + i * pitch`.
  void (*store)(const RadixPass<T>&, T* strip, T* row, std::size_t pitch, Lookahead&) = nullptr;
  /// The last forward pass, writing `factor` times element i to `row + targets[i]`. It may be null.
  void (*put)(const RadixPass<T>&, const T* strip, const std::ptrdiff_t* targets, T factor,
              T* row) = nullptr;
  /// The last forward pass, a product with the strip `spectrum`, and the first inverse pass.
  void (*filter)(const RadixPass<T>&, T* strip, const T* spectrum, Lookahead&) = nullptr;
  /// The same with one spectrum, a row, for all lanes.
  void (*filter_alike)(const RadixPass<T>&, T* strip, const T* spectrum, Lookahead&) = nullptr;
};

/// V/2 neighbouring columns of a matrix that is held in strips.
struct Tile {
  /// Of their first real part in the matrix, in scalars.
  std::size_t offset = 0;
  std::size_t column = 0;
};

/// V rows of such a matrix, which become the lanes of a strip of their own.
template <class T>
struct Band {
  /// The V rows' offsets within a strip, in scalars.
  const std::size_t* rows = nullptr;
  const Tile* tiles = nullptr;
  std::size_t tile_count = 0;
  /// For each column, the offset of its element in the band's strip.
  const std::size_t* places = nullptr;
  /// A strip with an element for each column; or, with `tile_twiddles`, for the first V/2.
  const T* twiddles = nullptr;
  /// If not null, an element for each tile: that of its first column. The products of the two
  /// tables spare a long transform a table of its own length.
  const T* tile_twiddles = nullptr;
};

/// Where the term -k lies for each term k of a strip, which a real filter needs.
struct Mirror {
  enum class Kind {
    /// In the same lane, at element `opposite[i]`.
    own_lane,
    /// In the neighbouring lane, at element `length - 1 - i`.
    paired_lanes,
    /// As paired_lanes, but lanes 0 and 1 are own_lane.
    first_band_odd,
    /// As paired_lanes, but lane 0 is own_lane and lane 1 is its own neighbour.
    first_band_even,
  };
  Kind kind = Kind::own_lane;
  std::size_t length = 0;
  const std::size_t* opposite = nullptr;
};

/// Neighbouring columns of a caller's matrix, V to a strip.
struct Columns {
  std::size_t count = 0;
  std::size_t height = 0;
  /// In scalars, from row to row of the matrix, and from strip to strip.
  std::ptrdiff_t pitch = 0;
  std::size_t strip_pitch = 0;
};

/// Transforms of short rows, of height * width points.
template <class T>
struct Rectangle {
  /// The twiddles are a strip: element k holds exp(-2 pi i k j / length) in each lane j, counted
  /// modulo the width.
  using Kernel = void (*)(const T* const* inputs, T* const* outputs, std::size_t count,
                          const T* twiddles, Lookahead&);

  std::size_t height = 0;
  std::size_t width = 0;
  /// Forward and inverse.
  std::array<Kernel, 2> transforms{};
};

template <class T>
struct Kernels {
  std::size_t lanes = 1;
  /// By radix; null where this instruction set does not unroll it.
  std::array<RadixKernels<T>, max_unrolled_radix + 1> unrolled{};
  /// Any odd radix up to max_radix.
  RadixKernels<T> odd{};
  /// Empty where one does not fit this instruction set.
  std::array<Rectangle<T>, 4> rectangles{};

  /// Transposes a band out of `matrix` and multiplies it by its twiddles.
  void (*take_band)(const Band<T>&, const T* matrix, T* strip, Lookahead&) = nullptr;
  void (*take_band_conjugate)(const Band<T>&, const T* matrix, T* strip, Lookahead&) = nullptr;
  /// Undoes take_band.
  void (*put_band)(const Band<T>&, const T* strip, T* matrix, Lookahead&) = nullptr;
  /// Transposes V rows: their scalars i become the vector at `vectors + i * pitch`.
  void (*take_rows)(const T* const* rows, std::size_t scalars, T* vectors, std::ptrdiff_t pitch,
                    Lookahead&) = nullptr;
  /// Undoes take_rows.
  void (*put_rows)(const T* vectors, std::ptrdiff_t pitch, std::size_t scalars, T* const* rows,
                   Lookahead&) = nullptr;
  /// As put_rows, from the vectors at `strip + places[i]`.
  void (*put_rows_reordered)(const T* strip, const std::size_t* places, std::size_t scalars,
                             T* const* rows, Lookahead&) = nullptr;

  /// Row i of the columns becomes element i of the strips; spare lanes become zero.
  void (*take_columns)(const Columns&, const T* matrix, T* strips) = nullptr;
  /// Row i of the columns becomes `factor` times the elements at `places[i]`, in scalars.
  void (*put_columns)(const Columns&, const T* strips, const std::size_t* places, T factor,
                      T* matrix) = nullptr;

  /// row[i] *= factor
  void (*scale_row)(T* row, T factor, std::size_t scalars) = nullptr;
  /// to[i] = from[i] * factor, over `length` elements.
  void (*scale)(const T* from, T factor, std::size_t length, T* to) = nullptr;
  /// Makes the two elements for each term that `filter_real` needs, from the transform of a
  /// packed real filter and `weights`, a strip of (1 + exp(-2 pi i k / n)) / 4.
  void (*prepare_real)(const Mirror&, const T* strip, const T* weights, T factor,
                       T* spectrum) = nullptr;
  /// Filters the transform of a packed real signal: to[k] = a[k] from[k] + b[k] conj(from[-k]).
  void (*filter_real)(const Mirror&, const T* from, const T* spectrum, T* to) = nullptr;
  /// The same in place for own_lane, and with one spectrum, a row, for all lanes.
  void (*filter_real_in_place)(const Mirror&, T* strip, const T* spectrum) = nullptr;
  void (*filter_real_alike)(const Mirror&, T* strip, const T* spectrum) = nullptr;

  /// to[i] = a[i] * b[i] on rows of `length` complex numbers; `to` may be `a`.
  void (*multiply_rows)(const T* a, const T* b, std::size_t length, T* to) = nullptr;
  /// Converts between the transform of a packed real row and its half spectrum, for the terms
  /// 0 < k < length: to[k] = gain * (p + weights[k] * (from[k] - p)), p = conj(from[length - k]).
  /// `weights` is a row that covers k <= length / 2, and `to` may be `from`.
  void (*untangle_row)(const T* from, const T* weights, T gain, std::size_t length,
                       T* to) = nullptr;
  /// The same for every lane and all `length + 1` terms, in place: to the half spectrum, and from
  /// it. Term k has its real parts at `places[2 * k]`.
  std::array<void (*)(T* strip, const std::size_t* places, const T* weights, std::size_t length), 2>
      untangle_strip{};

  /// Null if this length has none.
  const Rectangle<T>* find_rectangle(std::size_t length) const {
    for (const Rectangle<T>& rectangle : rectangles) {
      if (rectangle.height * rectangle.width == length && length != 0) {
        return &rectangle;
      }
    }
    return nullptr;
  }
};

/// The kernels for the best instruction set of this CPU. T is float or double.
template <class T>
const Kernels<T>& best_kernels();

}  // namespace planum::fft::cpu
