#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "cuda/gpu.hpp"
#include "dense/factors.hpp"

namespace planum::linalg::dense {

/// Solves with LU or Cholesky factors on a GPU, for one vector of each of many systems at once.
class Substituter {
 public:
  Substituter(cuda::Gpu& gpu, const Form& form);

  std::size_t scratch_bytes(std::int64_t systems) const;

  /// In place. The vectors lie `distance` elements apart.
  void solve(const Factors& first, std::int64_t systems, void* vectors, std::int64_t distance,
             bool is_adjoint, std::byte* scratch, const Stream& stream) const;

 private:
  Form form_;
  std::shared_ptr<const cuda::Module> module_;
  std::unique_ptr<cuda::Kernel> clear_mail_;
  std::unique_ptr<cuda::Kernel> substitute_;
};

std::string substitution_source(DType dtype);

}  // namespace planum::linalg::dense
