#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>

#include "core/convert.hpp"
#include "core/function_ref.hpp"
#include "matmul/cpu/kernels.hpp"

namespace planum::linalg::cpu {

/// Multiply-adds that are worth handing to a thread.
inline constexpr std::int64_t grain_work = 1 << 20;

/// How a matrix is stored. Strides count elements.
struct MatrixFormat {
  DType dtype;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// A product with few rows or columns reads the large operand once, so it is better not packed.
enum class Shape : std::uint8_t { general, few_rows, few_columns };

/// A product on one thread, for operands of any dtype and strides. It is immutable, and serves any
/// sizes, so that callers can deal blocks of a product to their own tasks.
///
/// A block of `b` is packed to fit the L2 cache. Strips of `a`, which need no packing, pass over
/// it. A complex product is a real one of twice the depth and width.
template <class T>
class Gemm {
 public:
  Gemm(const MatrixFormat& a, const MatrixFormat& b, bool is_complex);

  struct Task {
    const std::byte* a;
    const std::byte* b;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t depth;
    std::complex<double> alpha;
    /// Dense rows of T, or of pairs of them, `pitch` scalars apart.
    T* sums;
    std::int64_t pitch;
    /// Whether the product is added to what they hold.
    bool adds = false;
    /// It decides the order of the sums, so all blocks of a product should have the same.
    Shape shape = Shape::general;
  };

  /// Is told of each strip of rows as soon as its sums are whole, while it is still in cache.
  using Finish = core::FunctionRef<void(std::int64_t first_row, std::int64_t rows)>;

  Shape shape_of(std::int64_t rows, std::int64_t columns, std::int64_t depth) const;

  /// The most columns of a task.
  std::int64_t block_columns() const { return block_width_ / parts_; }
  std::int64_t panel_columns() const { return panel_width_ / parts_; }
  /// A multiple of 64.
  std::size_t scratch_bytes() const;

  /// `scratch` is aligned to 64.
  void run(const Task& task, std::byte* scratch, Finish finish) const;

  /// Likewise for a task that adds, has the general shape, and has any number of columns.
  std::size_t wide_scratch_bytes() const;
  void run_wide(const Task& task, std::byte* scratch) const;

 private:
  /// Reads blocks of an operand as dense rows.
  struct Reader {
    Reader(const MatrixFormat& own, DType native);

    MatrixFormat format;
    core::RowConverter convert;
    bool is_native;
    /// Whether the elements of a column are closer together than those of a row.
    bool by_columns;

    bool is_dense() const { return is_native && format.column_stride == 1; }
    const std::byte* at(const std::byte* matrix, std::int64_t row, std::int64_t column) const {
      return matrix +
             (row * format.row_stride + column * format.column_stride) * convert.source_element();
    }
  };

  /// A block of `b` as the tiles read it.
  struct Panels {
    const T* first;
    std::int64_t pitch;
    std::int64_t distance;
  };

  void read(const Reader& reader, const std::byte* start, std::int64_t rows, std::int64_t columns,
            T* out, std::int64_t pitch, T* spare) const;
  Panels pack(const Task& task, std::int64_t first, std::int64_t depth, T* scratch) const;
  bool has_dense_columns() const {
    return b_.is_native && parts_ == 1 && b_.format.row_stride == 1;
  }
  Panels pack_columns(const Task& task, std::int64_t first, std::int64_t depth, T* scratch) const;
  void multiply_columns(TileTask<T>& tile, std::int64_t rows, std::int64_t width,
                        const Panels& columns) const;
  std::int64_t depth_step(const Task& task) const;
  void run_blocks(const Task& task, std::byte* scratch) const;

  const Kernels<T>& kernels_;
  std::int64_t parts_;
  Reader a_;
  Reader b_;
  // In scalars.
  std::int64_t panel_width_;
  std::int64_t block_width_;
};

}  // namespace planum::linalg::cpu
