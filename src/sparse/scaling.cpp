#include "sparse/scaling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace planum::sparse {
namespace {

constexpr int exponent_bias = 1023;
constexpr int fraction_bits = 52;

int exponent_of(double size) {
  return size == 0 ? 0
                   : static_cast<int>(std::bit_cast<std::uint64_t>(size) >> fraction_bits) -
                         exponent_bias;
}

/// Divides each scale by about the root of its line's largest entry. Returns whether any changed.
bool balance(std::vector<double>& scales, const std::vector<double>& largest) {
  bool has_changed = false;
  for (std::size_t line = 0; line < scales.size(); ++line) {
    const int half = (exponent_of(largest[line]) + 1) >> 1;
    scales[line] = power_of_two(exponent_of(scales[line]) - half);
    has_changed |= half != 0;
  }
  return has_changed;
}

}  // namespace

double power_of_two(double exponent) {
  constexpr double limit = 511;
  const auto biased =
      static_cast<std::uint64_t>(std::clamp(exponent, -limit, limit) + (exponent_bias + 0.5));
  return std::bit_cast<double>(biased << fraction_bits);
}

double log_of_product(const Scales& scales) {
  std::int64_t exponent = 0;
  for (std::size_t line = 0; line < scales.rows.size(); ++line) {
    exponent += exponent_of(scales.rows[line]) + exponent_of(scales.columns[line]);
  }
  return static_cast<double>(exponent) * std::numbers::ln2;
}

// Ruiz's iteration.
void equilibrate(const Pattern& pattern, const Magnitudes& sizes, bool is_symmetric,
                 Scales& scales) {
  constexpr int max_sweeps = 8;
  bool has_changed = true;
  for (int sweep = 0; sweep < max_sweeps && has_changed; ++sweep) {
    std::vector<double> in_rows(pattern.size());
    std::vector<double> in_columns(is_symmetric ? 0 : pattern.size());
    pattern.for_each_entry([&](Index row, Index column, Index entry) {
      const double size = sizes[entry] * (scales.rows[row] * scales.columns[column]);
      in_rows[row] = std::max(in_rows[row], size);
      if (!is_symmetric) {
        in_columns[column] = std::max(in_columns[column], size);
      }
    });
    has_changed = balance(scales.rows, in_rows);
    if (is_symmetric) {
      scales.columns = scales.rows;
    } else {
      has_changed |= balance(scales.columns, in_columns);
    }
  }
}

Scales uniform_scales(Index size, const Magnitudes& sizes) {
  Scales scales(size);
  balance(scales.rows, std::vector(size, sizes.empty() ? 0 : std::ranges::max(sizes)));
  scales.columns = scales.rows;
  return scales;
}

Scales scales_of_diagonal(const Pattern& pattern, const Magnitudes& sizes) {
  Scales scales(pattern.size());
  balance(scales.rows, scaled_diagonal(pattern, sizes, scales));
  scales.columns = scales.rows;
  return scales;
}

std::vector<double> scaled_diagonal(const Pattern& pattern, const Magnitudes& sizes,
                                    const Scales& scales) {
  std::vector<double> diagonal(pattern.size());
  for (Index row = 0; row < pattern.size(); ++row) {
    const Index entry = pattern.diagonals[row];
    diagonal[row] = entry == none ? 0 : sizes[entry] * (scales.rows[row] * scales.columns[row]);
  }
  return diagonal;
}

}  // namespace planum::sparse
