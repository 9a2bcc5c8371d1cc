#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/function_ref.hpp"
#include "planum/solving.hpp"

namespace planum {

inline double worse_of(double first, double second) {
  return std::isnan(first) || first > second ? first : second;
}

/// The 1-norm of a matrix, from below, by Hager's method with Higham's further vector (1988).
/// `apply` multiplies `x` by the matrix, in place.
template <class T>
double estimate_norm(T* x, std::int64_t size, core::FunctionRef<void(Transpose)> apply) {
  const auto norm_of_image = [&] {
    apply(Transpose::no);
    return std::accumulate(x, x + size, 0.0,
                           [](double sum, T value) { return sum + std::abs(value); });
  };
  const auto length = static_cast<Real<T>>(size);
  for (std::int64_t row = 0; row < size; ++row) {
    x[row] = (row % 2 == 0 ? 1 : -1) * (1 + static_cast<Real<T>>(row) / length);
  }
  const double least = norm_of_image() / (1.5 * length);
  std::fill_n(x, size, 1 / length);
  double estimate = norm_of_image();
  constexpr int max_steps = 4;
  const T* last = nullptr;
  for (int step = 0; step < max_steps; ++step) {
    std::transform(x, x + size, x,
                   [](T value) { return value == T() ? T{1} : value / std::abs(value); });
    apply(Transpose::conjugate);
    T* steepest =
        std::ranges::max_element(x, x + size, {}, [](T value) { return std::abs(value); });
    if (std::exchange(last, steepest) == steepest) {
      break;
    }
    std::fill_n(x, size, T());
    *steepest = 1;
    const double before = std::exchange(estimate, worse_of(norm_of_image(), estimate));
    if (!(estimate > 1.01 * before)) {
      break;
    }
  }
  return worse_of(estimate, least);
}

}  // namespace planum
