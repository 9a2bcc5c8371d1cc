#include "dense/cuda/substituter.hpp"

#include <fmt/format.h>

#include "core/numbers.hpp"
#include "cuda/jit.hpp"
#include "dense/cuda/substitution_kernel.cuh"

namespace planum::linalg::dense {
namespace {

SubstitutionShape shape_for(DType dtype) {
  return {static_cast<int>(itemsize(dtype))};
}

std::int64_t mail_words(const Form& form, std::int64_t systems) {
  return 1 + 2 * systems * form.rows * static_cast<std::int64_t>(itemsize(form.dtype) / 4);
}

}  // namespace

Substituter::Substituter(cuda::Gpu& gpu, const Form& form)
    : form_(form),
      module_(cuda::jit_module(gpu, substitution_source(form.dtype))),
      clear_mail_(module_->kernel("clear_mail")),
      substitute_(module_->kernel("substitute")) {}

std::size_t Substituter::scratch_bytes(std::int64_t systems) const {
  return mail_words(form_, systems) * sizeof(std::uint64_t);
}

void Substituter::solve(const Factors& first, std::int64_t systems, void* vectors,
                        std::int64_t distance, bool is_adjoint, std::byte* scratch,
                        const Stream& stream) const {
  const SubstitutionParameters given{
      .matrices = first.matrix,
      .pivots = form_.method == SolverMethod::lu ? first.pivots : nullptr,
      .vectors = vectors,
      .distance = distance,
      .mail = reinterpret_cast<unsigned long long*>(scratch),
      .mail_words = mail_words(form_, systems),
      .systems = systems,
      .order = form_.rows,
      .is_adjoint = is_adjoint};
  const SubstitutionShape shape = shape_for(form_.dtype);
  const int threads = shape.threads();
  clear_mail_->launch({core::ceil_div<std::int64_t>(given.mail_words, threads), threads}, &given,
                      stream);
  const std::int64_t bands = 2 * systems * core::ceil_div(form_.rows, shape.rows());
  substitute_->launch({bands, threads, static_cast<std::size_t>(shape.shared_bytes())}, &given,
                      stream);
}

std::string substitution_source(DType dtype) {
  return fmt::format(R"(#include "dense/cuda/substitution_kernel.cuh"
using Parameters = planum::linalg::dense::SubstitutionParameters;
using Kernels = planum::linalg::dense::Substitution<{0}>;
PLANUM_KERNEL(clear_mail, Parameters, {1}, 1) {{ Kernels::clear_mail(parameters); }}
PLANUM_KERNEL(substitute, Parameters, {1}, 1) {{ Kernels::substitute(parameters); }}
)",
                     cuda::source_type(dtype), shape_for(dtype).threads());
}

}  // namespace planum::linalg::dense
