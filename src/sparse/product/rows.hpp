#pragma once

#include <string_view>

#include "sparse/product/outline.hpp"

namespace planum::sparse::product {

/// Where a matrix of any format has entries, row by row and from 0. A batch is one matrix, with its
/// members along the diagonal.
struct Rows {
  Lists columns;
  /// Each entry's place among the values in C order. Empty if that is its own number.
  Indices sources = {};

  Index source_of(Index entry) const { return sources.empty() ? entry : sources[entry]; }
  std::size_t bytes() const { return columns.bytes() + bytes_of(sources); }
};

/// The two arrays of indices, on any device.
struct GivenIndices {
  std::string_view called;
  const Outline& outline;
  const ConstView& outer;
  const ConstView& inner;
  const Stream& stream;
};

/// Then `Rows` has no sources, whatever the indices are.
inline bool lies_by_rows(const Outline& outline, bool transposes) {
  return outline.format == (transposes ? Format::csc : Format::csr) && outline.matrices() == 1;
}

/// Throws ValueError, which names the element, for an invalid index. `rows` lends its memory.
void read_rows(const GivenIndices& given, bool transposes, Rows& rows);

/// Only checks one CSR or CSC matrix, whose indices are dense host vectors of 32 bits.
void check_compressed(const GivenIndices& given);

/// Rows whose columns are sorted and distinct.
struct MergedRows {
  Lists columns;
  /// For each entry, the values that it is the sum of.
  Lists sources;
};

MergedRows merged(const Rows& rows);

}  // namespace planum::sparse::product
