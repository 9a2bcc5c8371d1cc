#include "matmul/triangular/trsm.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "matmul/cpu/vector_kernels.hpp"

namespace planum::linalg::cpu {
namespace {

/// Fewer columns would leave most lanes of a panel empty.
constexpr std::int64_t least_panel_columns = 3;

/// In elements. Lines that lie a power of two apart would share their cache sets.
std::int64_t compact_pitch(std::int64_t order) {
  return core::round_up<std::int64_t>(order, 32) + 8;
}

/// By Smith's method, which squares no part, and so does not overflow.
template <class T>
std::complex<T> reciprocal_of(T re, T im) {
  const bool is_flat = std::abs(re) >= std::abs(im);
  const T ratio = is_flat ? im / re : re / im;
  const T scale = 1 / (is_flat ? re + im * ratio : im + re * ratio);
  return is_flat ? std::complex(scale, -ratio * scale) : std::complex(ratio * scale, -scale);
}

/// Solves for one dense vector in place of the panel. It reads several dense lines of the triangle
/// at a time, which one core needs to draw on all of its bandwidth.
template <class Element, class T>
void solve_vector(const PanelSolve<T>& task) {
  constexpr std::int64_t lines = 8;
  const VectorKernels<Element>& vectors = VectorKernels<Element>::best();
  const Block<const Element> a{reinterpret_cast<const Element*>(task.a.data), task.a.pitch,
                               task.a.is_row_major};
  const auto* reciprocals = reinterpret_cast<const Element*>(task.reciprocals);
  auto* x = reinterpret_cast<Element*>(task.panel);
  for (std::int64_t done = 0; done < task.order; done += lines) {
    const auto count = static_cast<int>(std::min(lines, task.order - done));
    const std::int64_t first = task.is_lower ? done : task.order - done - count;
    const std::int64_t beside = task.is_lower == a.is_row_major ? 0 : first + count;
    const auto length = static_cast<int>(a.is_row_major ? done : task.order - done - count);
    const Element* strip = a.data + first * a.pitch + beside;
    if (a.is_row_major && length > 0) {
      vectors.subtract_dots(x + first, strip, a.pitch, x + beside, length, count);
    }
    const auto index_of = [&](int step) {
      return first + (task.is_lower ? step : count - 1 - step);
    };
    for (int step = 0; step < count; ++step) {
      const std::int64_t row = index_of(step);
      Element value = x[row];
      for (int before = 0; before < step; ++before) {
        value -= times(*a.from(row, index_of(before), 1).data, x[index_of(before)]);
      }
      x[row] = times(value, reciprocals[row]);
    }
    if (!a.is_row_major && length > 0) {
      vectors.subtract_columns(x + beside, x + beside, strip, a.pitch, x + first, length, count);
    }
  }
}

}  // namespace

template <class T>
Trsm<T>::Trsm(bool is_complex)
    : kernels_(triangular_kernels<T>(is_complex)),
      parts_(is_complex ? 2 : 1),
      block_order_(256 / parts_) {}

template <class T>
std::size_t Trsm<T>::scratch_bytes(std::int64_t order) const {
  const std::int64_t block = std::min(order, block_order_);
  const auto element = static_cast<std::int64_t>(parts_ * sizeof(T));
  const std::int64_t for_panels = block * (panel_row_bytes + (1 + compact_pitch(block)) * element);
  const auto own = static_cast<std::size_t>(std::max(for_panels, 2 * order * element));
  return std::max(core::round_up<std::size_t>(own, 64),
                  order > block ? product_scratch_bytes<T>(parts_) : 0);
}

template <class T>
void Trsm<T>::scale(const Task& task, std::complex<double> factor) const {
  const Block<T>& x = task.x;
  for (std::int64_t line = 0; line < (x.is_row_major ? task.order : task.columns); ++line) {
    kernels_.scale(x.data + line * x.pitch * parts_, x.is_row_major ? task.columns : task.order,
                   std::complex<T>(factor), task.conjugates);
  }
}

template <class T>
void Trsm<T>::invert_diagonal(const Task& task, T* reciprocals) const {
  for (std::int64_t index = 0; index < task.order; ++index) {
    const T* element = task.a.data + index * (task.a.pitch + 1) * parts_;
    if (parts_ == 1) {
      reciprocals[index] = task.has_unit_diagonal ? 1 : 1 / *element;
      continue;
    }
    const auto value = task.has_unit_diagonal ? T{1} : reciprocal_of(element[0], element[1]);
    reciprocals[2 * index] = value.real();
    reciprocals[2 * index + 1] = value.imag();
  }
}

/// A copy of the triangle without its diagonal.
template <class T>
Block<const T> Trsm<T>::compacted(const Task& task, T* memory) const {
  const Block<T> copy{memory, compact_pitch(task.order), task.a.is_row_major};
  const bool is_before = task.is_lower == task.a.is_row_major;
  for (std::int64_t line = 0; line < task.order; ++line) {
    const std::int64_t first = is_before ? 0 : line + 1;
    std::copy_n(task.a.data + (line * task.a.pitch + first) * parts_,
                (is_before ? line : task.order - first) * parts_,
                copy.data + (line * copy.pitch + first) * parts_);
  }
  return copy;
}

template <class T>
void Trsm<T>::solve_vectors(const Task& task, T* scratch) const {
  T* reciprocals = scratch + task.order * parts_;
  invert_diagonal(task, reciprocals);
  const std::int64_t step = task.x.row_stride();
  const auto move = [&](const T* from, std::int64_t from_step, T* to, std::int64_t to_step) {
    for (std::int64_t row = 0; step != 1 && row < task.order; ++row) {
      to[row * to_step * parts_] = from[row * from_step * parts_];
      to[(row * to_step + 1) * parts_ - 1] = from[(row * from_step + 1) * parts_ - 1];
    }
  };
  for (std::int64_t column = 0; column < task.columns; ++column) {
    T* x = task.x.from(0, column, parts_).data;
    move(x, step, scratch, 1);
    (parts_ == 1 ? solve_vector<T, T>
                 : solve_vector<std::complex<T>, T>)({task.a, reciprocals, task.order,
                                                      task.is_lower, step == 1 ? x : scratch, 1});
    move(scratch, 1, x, step);
  }
}

template <class T>
void Trsm<T>::solve_panels(const Task& task, T* scratch) const {
  T* reciprocals = scratch + task.order * kernels_.width * parts_;
  invert_diagonal(task, reciprocals);
  const bool is_worth_a_copy = task.order > 32 && task.columns > 2 * kernels_.width;
  const Block<const T> a =
      is_worth_a_copy ? compacted(task, reciprocals + task.order * parts_) : task.a;
  for (std::int64_t first = 0; first < task.columns; first += kernels_.width) {
    const std::int64_t columns = std::min(kernels_.width, task.columns - first);
    const Block<T> x = task.x.from(0, first, parts_);
    kernels_.gather(x, task.order, columns, scratch);
    kernels_.solve({a, reciprocals, task.order, task.is_lower, scratch, columns});
    kernels_.scatter(scratch, task.order, columns, x);
  }
}

template <class T>
void Trsm<T>::solve_halves(const Task& task, std::byte* scratch) const {
  if (task.order <= block_order_) {
    solve_panels(task, reinterpret_cast<T*>(scratch));
    return;
  }
  const auto top = core::round_up<std::int64_t>(task.order / 2, 64);
  Task early = task;
  Task late = task;
  (task.is_lower ? early : late).order = top;
  Task& bottom = task.is_lower ? late : early;
  bottom.order = task.order - top;
  bottom.a = task.a.from(top, top, parts_);
  bottom.x = task.x.from(top, 0, parts_);
  solve_halves(early, scratch);
  add_product<T>(late.x, task.is_lower ? task.a.from(top, 0, parts_) : task.a.from(0, top, parts_),
                 early.x, late.order, task.columns, early.order, -1, parts_, scratch);
  solve_halves(late, scratch);
}

template <class T>
void Trsm<T>::run(const Task& task, std::byte* scratch) const {
  // The conjugate system has the conjugate solution.
  if (task.alpha != 1.0 || task.conjugates) {
    scale(task, task.conjugates ? std::conj(task.alpha) : task.alpha);
  }
  if (task.alpha == 0.0) {
    return;
  }
  if (task.columns < least_panel_columns) {
    solve_vectors(task, reinterpret_cast<T*>(scratch));
  } else {
    solve_halves(task, scratch);
  }
  if (task.conjugates) {
    scale(task, 1);
  }
}

template class Trsm<float>;
template class Trsm<double>;

}  // namespace planum::linalg::cpu
