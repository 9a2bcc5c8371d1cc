#include "matmul/cpu/gemm.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "core/caches.hpp"
#include "core/dtypes.hpp"
#include "core/numbers.hpp"

namespace planum::linalg::cpu {
namespace {

// In scalars.
constexpr std::int64_t max_depth = 256;
constexpr std::int64_t max_block_width = 1024;
/// Rows of `a` that are converted together; whole cache lines of a column.
constexpr std::int64_t band_rows = 48;
/// Not a power of two, so that the rows of a strip fall in different cache sets.
constexpr std::int64_t band_pitch = max_depth + 16;
constexpr std::int64_t lines_together = 16;
/// Dot products read this much of a dense row of `a` at once, for the hardware's prefetcher.
constexpr std::int64_t dot_depth = 4096;

/// Rows of `a` that are converted once for all the blocks of a wide task.
constexpr std::int64_t most_kept_rows = 8 * band_rows;

/// After the packed block, the scratch holds a band of `a`, rows of `b`, and a spare area.
constexpr std::int64_t band_size = band_rows * band_pitch;
constexpr std::int64_t rows_size = lines_together * max_block_width;
constexpr std::int64_t spare_size = lines_together * max_depth;

std::int64_t block_bytes() {
  return core::level2_bytes() / 2;
}

}  // namespace

template <class T>
Gemm<T>::Reader::Reader(const MatrixFormat& own, DType native)
    : format(own),
      convert(own.dtype, native),
      is_native(own.dtype == native),
      by_columns(own.row_stride != 0 && std::abs(own.row_stride) < std::abs(own.column_stride)) {}

template <class T>
Gemm<T>::Gemm(const MatrixFormat& a, const MatrixFormat& b, bool is_complex)
    : kernels_(best_kernels<T>()),
      parts_(is_complex ? 2 : 1),
      a_(a, core::arithmetic_type(std::is_same_v<T, double>, is_complex)),
      b_(b, core::arithmetic_type(std::is_same_v<T, double>, is_complex)),
      panel_width_(kernels_.lanes * kernels_.vectors),
      block_width_(std::min(max_block_width, block_bytes() / max_depth / std::int64_t{sizeof(T)}) /
                   panel_width_ * panel_width_) {}

template <class T>
std::size_t Gemm<T>::scratch_bytes() const {
  return (max_depth * block_width_ + band_size + rows_size + spare_size) * sizeof(T);
}

/// `spare` holds `lines_together` columns.
template <class T>
void Gemm<T>::read(const Reader& reader, const std::byte* start, std::int64_t rows,
                   std::int64_t columns, T* out, std::int64_t pitch, T* spare) const {
  const std::int64_t item = reader.convert.source_element();
  const std::int64_t native = reader.convert.out_element();
  if (!reader.by_columns) {
    for (std::int64_t row = 0; row < rows; ++row) {
      reader.convert(reinterpret_cast<std::byte*>(out + row * pitch), native,
                     reader.at(start, row, 0), reader.format.column_stride * item, columns);
    }
    return;
  }
  const bool is_dense = reader.is_native && reader.format.row_stride == 1;
  for (std::int64_t first = 0; first < columns; first += lines_together) {
    const std::int64_t count = std::min(lines_together, columns - first);
    for (std::int64_t line = 0; line < count && !is_dense; ++line) {
      reader.convert(reinterpret_cast<std::byte*>(spare + line * rows * parts_), native,
                     reader.at(start, 0, first + line), reader.format.row_stride * item, rows);
    }
    const T* lines = is_dense ? reinterpret_cast<const T*>(reader.at(start, 0, first)) : spare;
    const std::int64_t line_pitch = is_dense ? reader.format.column_stride : rows;
    if (parts_ == 1) {
      kernels_.transpose(lines, line_pitch, rows, count, out + first, pitch);
      continue;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t line = 0; line < count; ++line) {
        std::memcpy(out + row * pitch + 2 * (first + line), lines + 2 * (line * line_pitch + row),
                    2 * sizeof(T));
      }
    }
  }
}

template <class T>
typename Gemm<T>::Panels Gemm<T>::pack(const Task& task, std::int64_t first, std::int64_t depth,
                                       T* scratch) const {
  const std::int64_t width = task.columns * parts_;
  const std::int64_t b_pitch = b_.format.row_stride * parts_;
  // Packing does not pay for a block that the L1 cache holds as it lies, or that is read once.
  constexpr std::int64_t small_bytes = 32 << 10;
  const bool is_small = depth * std::abs(b_pitch) * std::int64_t{sizeof(T)} <= small_bytes ||
                        task.shape == Shape::few_rows;
  if (b_.is_dense() && parts_ == 1 && kernels_.reads_in_place(width) && is_small) {
    return {reinterpret_cast<const T*>(b_.at(task.b, first, 0)), b_pitch, panel_width_};
  }
  const std::int64_t distance = depth * parts_ * panel_width_;
  T* rows = scratch + max_depth * block_width_ + band_size;
  T* spare = rows + rows_size;
  // Each piece is read along the source's lines.
  const std::int64_t piece_depth = b_.by_columns || b_.is_dense() ? depth : lines_together;
  const std::int64_t piece_width = b_.by_columns ? panel_width_ : width;
  for (std::int64_t row = 0; row < depth; row += piece_depth) {
    for (std::int64_t column = 0; column < width; column += piece_width) {
      const std::byte* start = b_.at(task.b, first + row, column / parts_);
      PackTask<T> piece{reinterpret_cast<const T*>(start),
                        b_pitch,
                        std::min(piece_depth, depth - row),
                        std::min(piece_width, width - column),
                        scratch + column / panel_width_ * distance + row * parts_ * panel_width_,
                        panel_width_,
                        distance};
      if (!b_.is_dense()) {
        read(b_, start, piece.rows, piece.width / parts_, rows, piece.width, spare);
        piece.source = rows;
        piece.pitch = piece.width;
      }
      if (parts_ == 1) {
        kernels_.pack(piece);
      } else {
        kernels_.pack_complex(piece, static_cast<T>(task.alpha.real()),
                              static_cast<T>(task.alpha.imag()));
      }
    }
  }
  return {scratch, panel_width_, distance};
}

template <class T>
typename Gemm<T>::Panels Gemm<T>::pack_columns(const Task& task, std::int64_t first,
                                               std::int64_t depth, T* scratch) const {
  if (has_dense_columns()) {
    return {reinterpret_cast<const T*>(b_.at(task.b, first, 0)), b_.format.column_stride, 0};
  }
  T* columns = scratch + max_depth * panel_width_;
  for (std::int64_t done = 0; done < depth; done += max_depth / parts_) {
    const std::int64_t piece = std::min(max_depth / parts_, depth - done);
    const Panels panel = pack(task, first + done, piece, scratch);
    kernels_.transpose(panel.first, panel.pitch, task.columns * parts_, piece * parts_,
                       columns + done * parts_, dot_depth);
  }
  return {columns, dot_depth, 0};
}

template <class T>
void Gemm<T>::multiply_columns(TileTask<T>& tile, std::int64_t rows, std::int64_t width,
                               const Panels& columns) const {
  const std::int64_t count = rows == dot_rows ? dot_rows : 1;
  for (std::int64_t row = 0; row < rows; row += count) {
    T* line = tile.c;
    for (std::int64_t column = 0; column < width; column += 2) {
      tile.b = columns.first + column * columns.pitch;
      tile.c = line + column;
      kernels_.dots[rows == dot_rows ? 1 : 0][column + 1 < width ? 1 : 0](tile);
    }
    tile.a += count * tile.a_pitch;
    tile.c = line + count * tile.c_pitch;
  }
}

template <class T>
Shape Gemm<T>::shape_of(std::int64_t rows, std::int64_t columns, std::int64_t depth) const {
  if (columns * parts_ <= std::max<std::int64_t>(kernels_.lanes / 4, parts_) &&
      depth >= 2 * kernels_.lanes) {
    return Shape::few_columns;
  }
  return rows <= tile_rows && !b_.by_columns ? Shape::few_rows : Shape::general;
}

template <class T>
std::int64_t Gemm<T>::depth_step(const Task& task) const {
  // As many rows of `b` as the hardware's prefetcher follows at once.
  constexpr std::int64_t streams = 16;
  if (task.shape == Shape::few_rows) {
    return streams;
  }
  if (task.shape == Shape::few_columns && a_.is_dense()) {
    return dot_depth / parts_;
  }
  const std::int64_t most = max_depth / parts_;
  return task.depth <= most ? most : core::ceil_div(task.depth, core::ceil_div(task.depth, most));
}

template <class T>
void Gemm<T>::run(const Task& task, std::byte* scratch, Finish finish) const {
  const std::int64_t width = task.columns * parts_;
  if (task.depth == 0 || task.alpha == 0.0) {
    for (std::int64_t row = 0; row < task.rows; ++row) {
      std::fill_n(task.sums + row * task.pitch, task.adds ? 0 : width, T{0});
      finish(row, 1);
    }
    return;
  }
  T* band = reinterpret_cast<T*>(scratch) + max_depth * block_width_;
  const std::int64_t step = depth_step(task);
  const bool takes_dots = task.shape == Shape::few_columns;
  const std::int64_t strip_rows = takes_dots ? dot_rows : tile_rows;
  for (std::int64_t first = 0; first < task.depth; first += step) {
    const std::int64_t depth = std::min(step, task.depth - first);
    const Panels panels = takes_dots
                              ? pack_columns(task, first, depth, reinterpret_cast<T*>(scratch))
                              : pack(task, first, depth, reinterpret_cast<T*>(scratch));
    TileTask<T> tile{nullptr,
                     a_.is_dense() ? a_.format.row_stride * parts_ : band_pitch,
                     panels.first,
                     panels.pitch,
                     nullptr,
                     task.pitch,
                     depth * parts_,
                     parts_ == 1 ? static_cast<T>(task.alpha.real()) : 1,
                     task.adds || first > 0,
                     nullptr};
    for (std::int64_t row = 0; row < task.rows; row += strip_rows) {
      const std::byte* start = a_.at(task.a, row, first);
      if (!a_.is_dense() && row % band_rows == 0) {
        read(a_, start, std::min(band_rows, task.rows - row), depth, band, band_pitch,
             band + band_size + rows_size);
      }
      if (!a_.is_native && a_.format.column_stride == 1) {
        prefetch_rows(a_.at(task.a, row + band_rows, first),
                      a_.format.row_stride * a_.convert.source_element(),
                      std::min(strip_rows, task.rows - row - band_rows),
                      depth * a_.convert.source_element());
      }
      tile.a =
          a_.is_dense() ? reinterpret_cast<const T*>(start) : band + row % band_rows * band_pitch;
      tile.c = task.sums + row * task.pitch;
      const std::int64_t rows = std::min(strip_rows, task.rows - row);
      if (takes_dots) {
        multiply_columns(tile, rows, width, panels);
      } else {
        tile.b = panels.first;
        kernels_.multiply_strip(tile, rows, width, panels.distance);
      }
      if (first + depth == task.depth) {
        finish(row, rows);
      }
    }
  }
}

template <class T>
std::size_t Gemm<T>::wide_scratch_bytes() const {
  return scratch_bytes() + most_kept_rows * band_pitch * sizeof(T);
}

template <class T>
void Gemm<T>::run_blocks(const Task& task, std::byte* scratch) const {
  Task block = task;
  for (std::int64_t first = 0; first < task.columns; first += block_columns()) {
    block.b = b_.at(task.b, 0, first);
    block.columns = std::min(block_columns(), task.columns - first);
    block.sums = task.sums + first * parts_;
    run(block, scratch, [](std::int64_t /*first_row*/, std::int64_t /*rows*/) {});
  }
}

template <class T>
void Gemm<T>::run_wide(const Task& task, std::byte* scratch) const {
  // Each block would convert `a` again. To keep it means to pack `b` for each group of its rows.
  const bool keeps_rows = !a_.is_dense() && task.columns > block_columns() &&
                          (task.rows <= most_kept_rows || 2 * block_columns() <= most_kept_rows);
  if (!keeps_rows || task.rows == 0) {
    run_blocks(task, scratch);
    return;
  }
  T* kept = reinterpret_cast<T*>(scratch + scratch_bytes());
  const DType native = core::arithmetic_type(std::is_same_v<T, double>, parts_ == 2);
  const Gemm of_kept({native, band_pitch / parts_, 1}, b_.format, parts_ == 2);
  const std::int64_t rows = core::round_up<std::int64_t>(
      core::ceil_div(task.rows, core::ceil_div(task.rows, most_kept_rows)), tile_rows);
  const std::int64_t step = depth_step(task);
  Task part = task;
  part.a = reinterpret_cast<const std::byte*>(kept);
  for (std::int64_t first = 0; first < task.depth; first += step) {
    part.b = b_.at(task.b, first, 0);
    part.depth = std::min(step, task.depth - first);
    for (std::int64_t row = 0; row < task.rows; row += rows) {
      part.rows = std::min(rows, task.rows - row);
      part.sums = task.sums + row * task.pitch;
      for (std::int64_t band = 0; band < part.rows; band += band_rows) {
        read(a_, a_.at(task.a, row + band, first), std::min(band_rows, part.rows - band),
             part.depth, kept + band * band_pitch, band_pitch, reinterpret_cast<T*>(scratch));
      }
      of_kept.run_blocks(part, scratch);
    }
  }
}

template class Gemm<float>;
template class Gemm<double>;

}  // namespace planum::linalg::cpu
