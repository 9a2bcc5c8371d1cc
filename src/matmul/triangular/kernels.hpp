#pragma once

#include <complex>
#include <cstdint>

#include "matmul/triangular/block.hpp"

// The kernels for blocks on the diagonal. They work on panels: dense rows of `width` elements, in
// which the real parts of complex numbers come before all the imaginary ones.

namespace planum::linalg::cpu {

/// The most bytes in a row of a panel.
inline constexpr std::int64_t panel_row_bytes = 256;

/// Replaces the first `columns` of a panel's `order` rows by the solution.
template <class T>
struct PanelSolve {
  Block<const T> a;
  /// Of the diagonal's elements.
  const T* reciprocals;
  std::int64_t order;
  bool is_lower;
  T* panel;
  std::int64_t columns;
};

/// Adds alpha * a * a^T to the rows [first, last) of a triangle of `c`, which is row-major. The
/// panels hold a^T, and follow one another.
template <class T>
struct PanelUpdate {
  const T* panels;
  std::int64_t order;
  std::int64_t depth;
  Block<T> c;
  std::int64_t first;
  std::int64_t last;
  bool is_lower;
  std::complex<T> alpha;
  /// Conjugates the second factor.
  bool is_hermitian;
  bool conjugates_sums;
};

template <class T>
struct TriangularKernels {
  std::int64_t width;
  /// Copy `rows` by `columns` elements into a panel, padded to whole vectors, and back.
  void (*gather)(const Block<const T>& from, std::int64_t rows, std::int64_t columns, T* panel);
  void (*scatter)(const T* panel, std::int64_t rows, std::int64_t columns, const Block<T>& to);
  void (*solve)(const PanelSolve<T>&);
  void (*update)(const PanelUpdate<T>&);
  /// Multiplies dense elements, or their conjugates. A factor of zero does not read them.
  void (*scale)(T* values, std::int64_t count, std::complex<T> factor, bool conjugates);
};

/// For the best instruction set of this CPU. T is float or double.
template <class T>
const TriangularKernels<T>& triangular_kernels(bool is_complex);

}  // namespace planum::linalg::cpu
