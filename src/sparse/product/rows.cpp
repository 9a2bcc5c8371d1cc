#include "sparse/product/rows.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "core/fail.hpp"
#include "matmul/views.hpp"

namespace planum::sparse::product {
namespace {

/// Throws unless all are from `least` to `most`, which is at least `least - 1`.
template <class Stored>
void check_range(std::string_view called, std::string_view name, std::span<const Stored> indices,
                 Stored least, Stored most) {
  // One of the differences of a stray index has its sign set. The compiler vectorises that.
  using Bits = std::make_unsigned_t<Stored>;
  Bits signs = 0;
  for (const Bits index : indices) {
    signs |= (index - static_cast<Bits>(least)) | (static_cast<Bits>(most) - index);
  }
  if (static_cast<Stored>(signs) < 0) {
    const auto stray =
        std::ranges::find_if(indices, [&](Stored index) { return index < least || index > most; });
    core::fail<ValueError>(called, "element {} of the {} is {}; give one from {} to {}",
                           stray - indices.begin(), name, *stray, least, most);
  }
}

/// Checks that the indices, less the base, are below `limit`, and stores those unless `out` is
/// null.
void read_indices(const GivenIndices& given, std::string_view name, const ConstView& array,
                  std::int64_t limit, Indices* out) {
  const int base = given.outline.base;
  const auto read = [&]<class Stored>(Stored /*tag*/) {
    const Tensor host = on_host(array, dtype_of<Stored>, given.stream);
    const std::span<const Stored> indices(host.data_as<Stored>(), host.size());
    check_range<Stored>(given.called, name, indices, base, static_cast<Stored>(limit - 1 + base));
    if (out != nullptr) {
      out->resize(indices.size());
      std::ranges::transform(indices, out->begin(),
                             [base](Stored index) { return static_cast<Index>(index - base); });
    }
  };
  array.dtype() == DType::int32 ? read(std::int32_t{}) : read(std::int64_t{});
}

/// For offsets that are in range, and count from `from`.
void check_order(const GivenIndices& given, std::span<const Index> starts, int from) {
  const std::string_view name = outer_name(given.outline.format);
  const int base = given.outline.base;
  Index signs = 0;
  for (std::size_t line = 1; line < starts.size(); ++line) {
    signs |= starts[line] - starts[line - 1];
  }
  if (signs < 0) {
    const auto fall = std::ranges::is_sorted_until(starts);
    core::fail<ValueError>(given.called,
                           "the {} decrease from {} to {} at element {}; give them in order", name,
                           fall[-1] - from + base, *fall - from + base, fall - starts.begin());
  }
  const std::int64_t count = given.outline.value_shape[0];
  if (starts.front() != from || starts.back() != count + from) {
    core::fail<ValueError>(given.called, "the {} run from {} to {}, but {} indices need {} to {}",
                           name, starts.front() - from + base, starts.back() - from + base, count,
                           base, count + base);
  }
}

std::int64_t inner_limit(const Outline& outline) {
  return outline.is_by_columns() ? outline.rows / outline.block_rows()
                                 : outline.columns / outline.block_columns();
}

/// Diagonals outside the matrix are empty, however far outside.
void read_diagonals(const GivenIndices& given, Indices& out) {
  const Tensor host = on_host(given.outer, DType::int64, given.stream);
  const std::span<const std::int64_t> offsets(host.data_as<std::int64_t>(), host.size());
  out.resize(offsets.size());
  std::ranges::transform(offsets, out.begin(), [&](std::int64_t offset) {
    return static_cast<Index>(std::clamp(offset, -given.outline.rows, given.outline.columns));
  });
}

/// Leaves the two arrays in `read`, checked and from 0.
void read_arrays(const GivenIndices& given, Lists& read) {
  const Outline& outline = given.outline;
  if (outline.format == Format::dia) {
    read_diagonals(given, read.starts);
    return;
  }
  read_indices(given, outer_name(outline.format), given.outer,
               outline.has_starts() ? outline.value_shape[0] + 1 : outline.rows, &read.starts);
  const auto length = static_cast<std::size_t>(linalg::extent(given.outer, -1));
  for (std::size_t first = 0; outline.has_starts() && first < read.starts.size(); first += length) {
    check_order(given, std::span(read.starts).subspan(first, length), 0);
  }
  read_indices(given, inner_name(outline.format), given.inner, inner_limit(outline), &read.items);
}

/// Where a member of the batch has its part of an array of indices, in a dense copy of that.
std::int64_t offset_in(const ArraySpec& array, const Dims& batch, std::int64_t member) {
  std::int64_t offset = 0;
  std::int64_t stride = linalg::extent(array, -1);
  for (int back = 1; back < array.ndim(); ++back) {
    const std::int64_t whole = batch[batch.size() - back];
    const std::int64_t own = linalg::extent(array, -1 - back);
    offset += own == 1 ? 0 : member % whole * stride;
    member /= whole;
    stride *= own;
  }
  return offset;
}

/// Calls `visit(row, column, source)` for each entry of one matrix.
template <class Visit>
void for_each_entry(const Outline& outline, const Index* outer, const Index* inner,
                    const Visit& visit) {
  const std::int64_t count = outline.value_shape[0];
  if (outline.format == Format::coo) {
    for (std::int64_t entry = 0; entry < count; ++entry) {
      visit(outer[entry], inner[entry], entry);
    }
  } else if (outline.format == Format::dia) {
    const std::int64_t length = outline.value_shape[1];
    for (std::int64_t diagonal = 0; diagonal < count; ++diagonal) {
      const std::int64_t offset = outer[diagonal];
      const std::int64_t end = std::min({length, outline.columns, outline.rows + offset});
      for (std::int64_t column = std::max<std::int64_t>(offset, 0); column < end; ++column) {
        visit(column - offset, column, diagonal * length + column);
      }
    }
  } else {
    const std::int64_t height = outline.block_rows();
    const std::int64_t width = outline.block_columns();
    const bool by_columns = outline.is_by_columns();
    std::int64_t source = 0;
    for (std::int64_t line = 0, block = 0; block < count; ++block) {
      while (outer[line + 1] <= block) {
        ++line;
      }
      const std::int64_t top = (by_columns ? inner[block] : line) * height;
      const std::int64_t left = (by_columns ? line : inner[block]) * width;
      for (std::int64_t row = top; row < top + height; ++row) {
        for (std::int64_t column = left; column < left + width; ++column) {
          visit(row, column, source++);
        }
      }
    }
  }
}

/// The same for a whole batch, after any transposition.
template <class Visit>
void for_each_entry(const GivenIndices& given, const Lists& read, bool transposes,
                    const Visit& visit) {
  const Outline& outline = given.outline;
  const std::int64_t matrices = outline.matrices();
  const std::int64_t values = outline.values_per_matrix();
  for (std::int64_t member = 0; values > 0 && member < matrices; ++member) {
    const Index* outer = read.starts.data() + offset_in(given.outer, outline.batch, member);
    const Index* inner = outline.format == Format::dia
                             ? nullptr
                             : read.items.data() + offset_in(given.inner, outline.batch, member);
    const auto place = [&](std::int64_t own_row, std::int64_t own_column, std::int64_t source) {
      const auto row = static_cast<Index>(member * outline.rows + own_row);
      const auto column = static_cast<Index>(member * outline.columns + own_column);
      visit(transposes ? column : row, transposes ? row : column,
            static_cast<Index>(member * values + source));
    };
    for_each_entry(outline, outer, inner, place);
  }
}

}  // namespace

void read_rows(const GivenIndices& given, bool transposes, Rows& rows) {
  const Outline& outline = given.outline;
  rows.sources.clear();
  if (lies_by_rows(outline, transposes)) {
    read_arrays(given, rows.columns);
    return;
  }
  Lists read;
  read_arrays(given, read);
  Indices& starts = rows.columns.starts;
  starts.assign(outline.matrices() * (transposes ? outline.columns : outline.rows) + 2, 0);
  for_each_entry(given, read, transposes,
                 [&](Index row, Index /*column*/, Index /*source*/) { ++starts[row + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  rows.columns.items.resize(starts.back());
  rows.sources.resize(starts.back());
  bool is_in_order = true;
  for_each_entry(given, read, transposes, [&](Index row, Index column, Index source) {
    const Index entry = starts[row + 1]++;
    rows.columns.items[entry] = column;
    rows.sources[entry] = source;
    is_in_order &= entry == source;
  });
  starts.pop_back();
  if (is_in_order) {
    rows.sources = Indices();
  }
}

void check_compressed(const GivenIndices& given) {
  const Outline& outline = given.outline;
  read_indices(given, outer_name(outline.format), given.outer, outline.value_shape[0] + 1, nullptr);
  check_order(given, std::span(given.outer.data_as<Index>(), given.outer.size()), outline.base);
  read_indices(given, inner_name(outline.format), given.inner, inner_limit(outline), nullptr);
}

MergedRows merged(const Rows& rows) {
  MergedRows result{.columns = {}, .sources = {.starts = {}}};
  const Lists& given = rows.columns;
  result.columns.items.reserve(given.items.size());
  result.sources.starts.reserve(given.items.size() + 1);
  result.sources.items.reserve(given.items.size());
  std::vector<std::pair<Index, Index>> entries;
  for (Index row = 0; row < given.size(); ++row) {
    entries.clear();
    for (Index entry = given.starts[row]; entry < given.starts[row + 1]; ++entry) {
      entries.emplace_back(given.items[entry], rows.source_of(entry));
    }
    if (!std::ranges::is_sorted(entries)) {
      std::ranges::sort(entries);
    }
    Index last = none;
    for (const auto& [column, source] : entries) {
      if (std::exchange(last, column) != column) {
        result.columns.items.push_back(column);
        result.sources.starts.push_back(static_cast<Index>(result.sources.items.size()));
      }
      result.sources.items.push_back(source);
    }
    result.columns.starts.push_back(static_cast<Index>(result.columns.items.size()));
  }
  result.sources.starts.push_back(static_cast<Index>(result.sources.items.size()));
  return result;
}

}  // namespace planum::sparse::product
