#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/gpu.hpp"
#include "planum/dtype.hpp"

// cuSOLVER's dense routines without its types. Matrices are column-major and have no gaps.

namespace planum::cuda {

/// Cholesky's method takes the lower triangle.
enum class SolverRoutine : std::uint8_t { lu, cholesky, qr };

struct SolverMatrix {
  DType dtype;
  int rows;
  int columns;
  void* data = nullptr;
  int* pivots = nullptr;
  /// Of the reflectors.
  void* scales = nullptr;
};

struct SolverCall {
  const Stream& stream;
  void* workspace;
  std::size_t workspace_bytes;
  /// On the GPU.
  int* info;
};

/// One GPU's cuSOLVER. Thread-safe. A right-hand side has as many rows as the matrix.
class Cusolver {
 public:
  virtual ~Cusolver() = default;

  virtual std::size_t factorization_bytes(SolverRoutine routine, const SolverMatrix& a) = 0;
  virtual void factorize(SolverRoutine routine, const SolverMatrix& a, const SolverCall& call) = 0;

  /// `a` is an array of addresses on the GPU, and the call's `info` has room for `count`.
  virtual void cholesky_batch(DType dtype, int order, const void* a, int count,
                              const SolverCall& call) = 0;

  /// Not for QR.
  virtual void solve(SolverRoutine routine, const SolverMatrix& factors, void* x, int columns,
                     bool is_adjoint, const SolverCall& call) = 0;

  /// x = Q x, or with Q^H.
  virtual std::size_t reflection_bytes(const SolverMatrix& factors, int columns) = 0;
  virtual void reflect(const SolverMatrix& factors, void* x, int columns, bool is_adjoint,
                       const SolverCall& call) = 0;
};

/// Starts cuSOLVER, which allocates, so it is called while planning. Throws DeviceError if the
/// library is missing or too old.
Cusolver& cusolver(Gpu& gpu);

LibraryInfo cusolver_info();

}  // namespace planum::cuda
