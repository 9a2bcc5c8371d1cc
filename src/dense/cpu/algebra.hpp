#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/function_ref.hpp"
#include "matmul/cpu/vector_kernels.hpp"
#include "matmul/triangular/syrk.hpp"
#include "matmul/triangular/trsm.hpp"

namespace planum::linalg::dense::cpu {

using linalg::cpu::Block;
using linalg::cpu::VectorKernels;

/// A column-major matrix.
template <class T>
struct Columns {
  T* data;
  std::int64_t pitch;

  T& operator()(int row, int column) const { return data[row + column * pitch]; }
  Columns from(int row, int column) const { return {data + row + column * pitch, pitch}; }
  Block<T> block() const { return {data, pitch, false}; }
  Block<T> transposed() const { return {data, pitch, true}; }
};

/// Blocked arithmetic for one thread, in scratch memory of the caller's.
template <class T>
class Algebra {
 public:
  /// Enough for matrices of so many columns. A multiple of 64.
  static std::size_t scratch_bytes(int order);

  explicit Algebra(std::byte* scratch) : scratch_(scratch) {}

  /// c += alpha * a * b, where c is `rows` by `columns`.
  void add_product(Columns<T> c, Block<T> a, Block<T> b, int rows, int columns, int depth,
                   double alpha) const;

  /// One of `parts` shares of c -= a * a^H, on the lower triangle.
  void subtract_square(Columns<T> c, Columns<T> a, int order, int depth, int part, int parts) const;

  struct Triangle {
    Columns<T> a;
    int order;
    bool is_lower;
    bool has_unit_diagonal;
    /// What stands for the triangle, as it is stored.
    bool transposes = false;
    bool conjugates = false;
  };

  /// Replaces `x` by the solution of triangle * solution = x.
  void solve(const Triangle& triangle, Block<T> x, int columns) const;

  /// x = triangle * x.
  void multiply(const Triangle& triangle, T* x) const;

  const VectorKernels<T>& vectors = VectorKernels<T>::best();

 private:
  std::byte* scratch_;
};

/// The threads that work on one matrix. No result depends on their number.
template <class T>
struct Crew {
  int workers;
  std::byte* scratch;
  std::size_t scratch_each;

  Algebra<T> leader() const { return Algebra<T>(scratch); }
  /// One of the threads, for work of its own.
  Crew member(int worker) const { return {1, scratch + worker * scratch_each, scratch_each}; }

  /// The threads that so many multiplications are worth.
  int workers_for(double work) const;

  /// Runs tasks on up to `threads` of them, starting with the first.
  void share(int tasks, int threads, core::FunctionRef<void(int task, const Crew&)> run) const;

  /// Cuts `count` columns or rows into runs, and shares those.
  void share_runs(int count, double work,
                  core::FunctionRef<void(int first, int length, const Crew&)> run) const;

  /// Runs `ahead` on one thread, while the others, and then that one, share `count` columns. Those
  /// go in shrinking runs, so that all finish together.
  void share_behind(core::FunctionRef<void(const Crew&)> ahead, int count, double work,
                    core::FunctionRef<void(int first, int length, const Crew&)> run) const;
};

/// Exchanges rows as the `pivots` from `first` to below `last` say, or undoes that.
template <class T>
void swap_rows(Columns<T> a, int columns, const int* pivots, int first, int last,
               bool undoes = false);

/// The place of the largest of `count` values, by `size_of`.
template <class T>
int place_of_largest(const T* values, int count, const VectorKernels<T>& vectors);

/// out = in / divisor, also where the reciprocal would overflow. They may be one.
template <class T>
void divide(T* out, const T* in, T divisor, int count, const VectorKernels<T>& vectors);

template <class T>
void conjugate(Columns<T> x, int rows, int columns) {
  for (int column = 0; has_parts<T> && column < columns; ++column) {
    for (int row = 0; row < rows; ++row) {
      x(row, column) = conjugate_if(true, x(row, column));
    }
  }
}

template <class T>
void transpose_in_place(Columns<T> a, int order) {
  constexpr int tile = 8;
  for (int left = 0; left < order; left += tile) {
    for (int row = left + 1; row < order; ++row) {
      for (int column = left; column < std::min(left + tile, row); ++column) {
        std::swap(a(row, column), a(column, row));
      }
    }
  }
}

/// Solves with [first upper; lower second], whose largest elements lie off the diagonal.
template <class T>
class PivotPair {
 public:
  PivotPair(T first, T lower, T upper, T second)
      : over_lower_(T{1} / lower),
        over_upper_(T{1} / upper),
        first_(times(first, over_upper_)),
        second_(times(second, over_lower_)),
        scale_(T{1} / (times(first_, second_) - T{1})) {}

  void solve(T& top, T& bottom) const {
    const T above = times(top, over_upper_);
    const T below = times(bottom, over_lower_);
    top = times(scale_, times(second_, above) - below);
    bottom = times(scale_, times(first_, below) - above);
  }

  /// The determinant over the product of `lower` and `upper`.
  T relative_determinant() const { return times(first_, second_) - T{1}; }

 private:
  T over_lower_;
  T over_upper_;
  T first_;
  T second_;
  T scale_;
};

}  // namespace planum::linalg::dense::cpu
