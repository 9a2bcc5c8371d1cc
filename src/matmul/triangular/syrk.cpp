#include "matmul/triangular/syrk.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"

namespace planum::linalg::cpu {
namespace {

/// In scalars.
constexpr std::int64_t max_depth = 256;
/// Of a block on the diagonal. With `max_depth`, its panels fill half a MiB.
constexpr std::int64_t block_row_bytes = 2048;
/// A part has no fewer rows, unless it has none or all.
constexpr std::int64_t least_rows = 32;

/// The first row of a part, such that all have about the same area.
std::int64_t first_row(std::int64_t order, bool is_lower, std::int64_t part, std::int64_t parts) {
  if (part == 0 || part == parts) {
    return part == 0 ? 0 : order;
  }
  const double share = static_cast<double>(part) / static_cast<double>(parts);
  const double fraction = is_lower ? std::sqrt(share) : 1 - std::sqrt(1 - share);
  const std::int64_t row =
      std::lround(fraction * static_cast<double>(order) / least_rows) * least_rows;
  return row + least_rows > order ? order : row;
}

}  // namespace

template <class T>
Syrk<T>::Syrk(bool is_complex, bool is_hermitian)
    : kernels_(triangular_kernels<T>(is_complex)),
      parts_(is_complex ? 2 : 1),
      is_hermitian_(is_hermitian && is_complex),
      block_order_(block_row_bytes / std::int64_t{sizeof(T)}) {}

template <class T>
std::size_t Syrk<T>::scratch_bytes(std::int64_t order) const {
  const std::size_t line = max_depth * sizeof(T);
  const std::size_t panels = core::round_up(std::min(order, block_order_), kernels_.width) * line;
  if (order <= block_order_) {
    return panels;
  }
  return std::max(panels, (is_hermitian_ ? panels : 0) + product_scratch_bytes<T>(parts_));
}

template <class T>
void Syrk<T>::add_diagonal(const Task& task, Range rows, Range columns, bool is_turned,
                           T* scratch) const {
  const std::int64_t width = kernels_.width;
  const std::int64_t order = columns.size();
  const Range own{rows.first - columns.first, rows.last - columns.first};
  const Range needed = task.is_lower ? Range{0, own.last} : Range{own.first / width * width, order};
  const std::int64_t step =
      core::ceil_div(task.depth, core::ceil_div(task.depth, max_depth / parts_));
  for (std::int64_t done = 0; done < task.depth; done += step) {
    const std::int64_t depth = std::min(step, task.depth - done);
    for (std::int64_t first = needed.first; first < needed.last; first += width) {
      kernels_.gather(task.a.from(columns.first + first, done, parts_).transposed(), depth,
                      std::min(width, needed.last - first), scratch + first * depth * parts_);
    }
    kernels_.update({scratch, order, depth, task.c.from(columns.first, columns.first, parts_),
                     own.first, own.last, task.is_lower, std::complex<T>(task.alpha), is_hermitian_,
                     is_hermitian_ && is_turned});
  }
}

template <class T>
Block<const T> Syrk<T>::conjugated(const Block<const T>& a, std::int64_t rows, std::int64_t depth,
                                   T* memory) const {
  const std::int64_t length = a.is_row_major ? depth : rows;
  for (std::int64_t line = 0; line < (a.is_row_major ? rows : depth); ++line) {
    T* copy = memory + 2 * line * length;
    std::copy_n(a.data + 2 * line * a.pitch, 2 * length, copy);
    kernels_.scale(copy, length, 1, true);
  }
  return {memory, length, a.is_row_major};
}

template <class T>
void Syrk<T>::add_rectangle(const Task& task, Range rows, Range columns, bool is_turned,
                            std::byte* scratch) const {
  const std::int64_t step = is_hermitian_ ? max_depth / 2 : task.depth;
  T* copy = reinterpret_cast<T*>(scratch);
  scratch += is_hermitian_ ? block_order_ * max_depth * sizeof(T) : 0;
  for (std::int64_t done = 0; done < task.depth; done += step) {
    const std::int64_t depth = std::min(step, task.depth - done);
    Block<const T> left = task.a.from(rows.first, done, parts_);
    Block<const T> right = task.a.from(columns.first, done, parts_);
    if (is_hermitian_) {
      Block<const T>& own = is_turned ? left : right;
      own = conjugated(own, (is_turned ? rows : columns).size(), depth, copy);
    }
    add_product(task.c.from(rows.first, columns.first, parts_), left, right.transposed(),
                rows.size(), columns.size(), depth, task.alpha, parts_, scratch);
  }
}

template <class T>
void Syrk<T>::scale(const Task& task, Range rows) const {
  for (std::int64_t row = rows.first; task.beta != 1.0 && row < rows.last; ++row) {
    kernels_.scale(task.c.from(row, task.is_lower ? 0 : row, parts_).data,
                   task.is_lower ? row + 1 : task.order - row, std::complex<T>(task.beta), false);
  }
}

template <class T>
void Syrk<T>::run(const Task& task, std::byte* scratch, std::int64_t part,
                  std::int64_t parts) const {
  const bool is_turned = !task.c.is_row_major;
  Task own = task;
  own.c.is_row_major = true;
  own.is_lower = task.is_lower != is_turned;
  const Range rows{first_row(own.order, own.is_lower, part, parts),
                   first_row(own.order, own.is_lower, part + 1, parts)};
  scale(own, rows);
  // The factor that is conjugated, or else transposed, should be the one that has a block's rows.
  // The transpose of a Hermitian matrix is its conjugate, so there that is the first.
  const bool goes_by_rows = is_hermitian_ ? is_turned : !own.a.is_row_major;
  const bool adds = own.depth > 0 && own.alpha != 0.0;
  for (std::int64_t first = 0; adds && first < own.order; first += block_order_) {
    const Range columns{first, std::min(first + block_order_, own.order)};
    const Range inside{std::max(rows.first, columns.first), std::min(rows.last, columns.last)};
    if (inside.size() > 0) {
      add_diagonal(own, inside, columns, is_turned, reinterpret_cast<T*>(scratch));
    }
    const Range beside = own.is_lower ? Range{0, columns.first} : Range{columns.last, own.order};
    const Range outside = own.is_lower ? Range{std::max(rows.first, columns.last), rows.last}
                                       : Range{rows.first, std::min(rows.last, columns.first)};
    if (goes_by_rows && inside.size() > 0 && beside.size() > 0) {
      add_rectangle(own, inside, beside, is_turned, scratch);
    } else if (!goes_by_rows && outside.size() > 0) {
      add_rectangle(own, outside, columns, is_turned, scratch);
    }
  }
  for (std::int64_t row = rows.first; is_hermitian_ && row < rows.last; ++row) {
    own.c.from(row, row, 2).data[1] = 0;
  }
}

template class Syrk<float>;
template class Syrk<double>;

}  // namespace planum::linalg::cpu
