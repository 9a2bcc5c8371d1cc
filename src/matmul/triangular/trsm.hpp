#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>

#include "matmul/triangular/kernels.hpp"

namespace planum::linalg::cpu {

/// A triangular solve on one thread. It is immutable, allocates nothing, and serves any sizes and
/// pitches, so that callers can use it from their own tasks.
///
/// The triangle is halved until a block on the diagonal fits the cache; the rest is `Gemm`'s.
template <class T>
class Trsm {
 public:
  explicit Trsm(bool is_complex);

  /// Replaces `x`, of `order` by `columns`, by the solution of a x = alpha * x. For x a = alpha *
  /// x, transpose both blocks, and name the other triangle.
  struct Task {
    Block<const T> a;
    Block<T> x;
    std::int64_t order;
    std::int64_t columns;
    bool is_lower = true;
    bool has_unit_diagonal = false;
    /// Solves with the conjugate of `a`.
    bool conjugates = false;
    std::complex<double> alpha = 1;
  };

  /// The columns may be dealt to tasks in runs of at least so many, without changing any result.
  static constexpr std::int64_t least_columns = 32;

  /// For tasks up to this order. A multiple of 64.
  std::size_t scratch_bytes(std::int64_t order) const;

  /// `scratch` is aligned to 64.
  void run(const Task& task, std::byte* scratch) const;

 private:
  void scale(const Task& task, std::complex<double> factor) const;
  void invert_diagonal(const Task& task, T* reciprocals) const;
  Block<const T> compacted(const Task& task, T* memory) const;
  void solve_vectors(const Task& task, T* scratch) const;
  void solve_panels(const Task& task, T* scratch) const;
  void solve_halves(const Task& task, std::byte* scratch) const;

  const TriangularKernels<T>& kernels_;
  std::int64_t parts_;
  std::int64_t block_order_;
};

}  // namespace planum::linalg::cpu
