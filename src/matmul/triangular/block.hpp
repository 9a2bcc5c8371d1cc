#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "core/arithmetic.hpp"
#include "core/dtypes.hpp"
#include "matmul/cpu/gemm.hpp"

namespace planum::linalg::cpu {

/// A matrix of T, or of pairs of them, whose rows or columns are dense.
template <class T>
struct Block {
  T* data;
  /// From one dense line to the next, in elements.
  std::int64_t pitch;
  bool is_row_major;

  std::int64_t row_stride() const { return is_row_major ? pitch : 1; }
  std::int64_t column_stride() const { return is_row_major ? 1 : pitch; }
  Block transposed() const { return {data, pitch, !is_row_major}; }

  /// From an element on. An element has `parts` scalars.
  Block from(std::int64_t row, std::int64_t column, std::int64_t parts) const {
    return {data + (row * row_stride() + column * column_stride()) * parts, pitch, is_row_major};
  }

  operator Block<const T>() const { return {data, pitch, is_row_major}; }
};

/// The same matrix as the kernels take it: complex elements as pairs of real ones.
template <class T>
auto in_parts(const Block<T>& block) {
  using Part = std::conditional_t<std::is_const_v<T>, const Real<std::remove_const_t<T>>,
                                  Real<std::remove_const_t<T>>>;
  return Block<Part>{reinterpret_cast<Part*>(block.data), block.pitch, block.is_row_major};
}

template <class T>
Gemm<T> gemm_for(const Block<const T>& a, const Block<const T>& b, std::int64_t parts) {
  const DType dtype = core::arithmetic_type(std::is_same_v<T, double>, parts == 2);
  return {{dtype, a.row_stride(), a.column_stride()},
          {dtype, b.row_stride(), b.column_stride()},
          parts == 2};
}

/// What `add_product` needs.
template <class T>
std::size_t product_scratch_bytes(std::int64_t parts) {
  const Block<const T> by_columns{nullptr, 2, false};
  return gemm_for(by_columns, by_columns, parts).wide_scratch_bytes();
}

/// c += alpha * a * b, where c has `rows` by `columns` elements.
template <class T>
void add_product(const Block<T>& c, const Block<const T>& a, const Block<const T>& b,
                 std::int64_t rows, std::int64_t columns, std::int64_t depth,
                 std::complex<double> alpha, std::int64_t parts, std::byte* scratch) {
  if (!c.is_row_major) {
    add_product(c.transposed(), b.transposed(), a.transposed(), columns, rows, depth, alpha, parts,
                scratch);
    return;
  }
  gemm_for(a, b, parts)
      .run_wide({.a = reinterpret_cast<const std::byte*>(a.data),
                 .b = reinterpret_cast<const std::byte*>(b.data),
                 .rows = rows,
                 .columns = columns,
                 .depth = depth,
                 .alpha = alpha,
                 .sums = c.data,
                 .pitch = c.pitch * parts,
                 .adds = true},
                scratch);
}

}  // namespace planum::linalg::cpu
