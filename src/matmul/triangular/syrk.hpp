#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>

#include "matmul/triangular/kernels.hpp"

namespace planum::linalg::cpu {

/// A rank-k update on one thread. It is immutable, allocates nothing, and serves any sizes and
/// pitches, so that callers can use it from their own tasks.
///
/// Blocks on the diagonal have a kernel of their own; the rest is `Gemm`'s.
template <class T>
class Syrk {
 public:
  Syrk(bool is_complex, bool is_hermitian);

  /// c = alpha * a * a^T + beta * c on one triangle, or with a^H. `a` is `order` by `depth`.
  struct Task {
    Block<const T> a;
    Block<T> c;
    std::int64_t order;
    std::int64_t depth;
    bool is_lower = true;
    std::complex<double> alpha = 1;
    std::complex<double> beta = 1;
  };

  /// For tasks up to this order. A multiple of 64.
  std::size_t scratch_bytes(std::int64_t order) const;

  /// `scratch` is aligned to 64. The parts have about equal work and may run at the same time;
  /// their number changes no result.
  void run(const Task& task, std::byte* scratch, std::int64_t part = 0,
           std::int64_t parts = 1) const;

 private:
  /// Of rows or of columns.
  struct Range {
    std::int64_t first;
    std::int64_t last;

    std::int64_t size() const { return last - first; }
  };

  // These take a row-major `c`.
  void scale(const Task& task, Range rows) const;
  void add_diagonal(const Task& task, Range rows, Range columns, bool is_turned, T* scratch) const;
  void add_rectangle(const Task& task, Range rows, Range columns, bool is_turned,
                     std::byte* scratch) const;
  Block<const T> conjugated(const Block<const T>& a, std::int64_t rows, std::int64_t depth,
                            T* memory) const;

  const TriangularKernels<T>& kernels_;
  std::int64_t parts_;
  bool is_hermitian_;
  std::int64_t block_order_;
};

}  // namespace planum::linalg::cpu
