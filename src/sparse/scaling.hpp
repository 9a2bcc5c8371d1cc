#pragma once

#include <vector>

#include "sparse/pattern.hpp"

namespace planum::sparse {

/// For each of a pattern's entries.
using Magnitudes = std::vector<double>;

/// Powers of two, so that scaling rounds nothing.
struct Scales {
  std::vector<double> rows;
  std::vector<double> columns;

  explicit Scales(Index size = 0) : rows(size, 1.0), columns(size, 1.0) {}

  bool operator==(const Scales&) const = default;
};

/// What the scales add to the logarithm of a determinant.
double log_of_product(const Scales& scales);

/// The power of two nearest to 2^exponent, of which a product of two is still finite.
double power_of_two(double exponent);

/// Improves the scales, so that the largest entry of each row and column comes closer to 1.
void equilibrate(const Pattern& pattern, const Magnitudes& sizes, bool is_symmetric,
                 Scales& scales);

/// Brings the largest entry close to 1, and changes no ratio. Pivots are judged beside 1.
Scales uniform_scales(Index size, const Magnitudes& sizes);

/// Brings the diagonal close to 1.
Scales scales_of_diagonal(const Pattern& pattern, const Magnitudes& sizes);

/// The diagonal's magnitudes in the scaled matrix.
std::vector<double> scaled_diagonal(const Pattern& pattern, const Magnitudes& sizes,
                                    const Scales& scales);

}  // namespace planum::sparse
