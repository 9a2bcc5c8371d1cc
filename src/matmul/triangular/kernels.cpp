#include "matmul/triangular/kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matmul/triangular/kernels.cpp"
#include <hwy/foreach_target.h>
// The order matters: foreach_target.h includes this file again for each instruction set.
#include <hwy/highway.h>

#include "matmul/triangular/panels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace planum::linalg::cpu::HWY_NAMESPACE::triangular {

template <class T, int parts>
struct Routines : Panels<T, parts> {
  using Base = Panels<T, parts>;
  using Base::lanes;
  using Base::pitch;
  using Base::width;
  using Value = typename Base::Value;
  using Strip = typename Base::Strip;

  /// Substitutes within a strip, whose `sums` hold all that the rows before it give.
  static void finish_strip(const PanelSolve<T>& task, std::int64_t start, std::int64_t count,
                           const T* sums) {
    const std::int64_t direction = task.is_lower ? 1 : -1;
    const std::int64_t down = direction * task.a.row_stride() * parts;
    const std::int64_t across = direction * task.a.column_stride() * parts;
    const T* corner = task.a.from(start, start, parts).data;
    const T* reciprocals = task.reciprocals + start * parts;
    T* rows = task.panel + start * pitch;
    const std::int64_t columns = task.columns;
    for (std::int64_t column = 0; column < columns; column += lanes) {
      std::array<Value, strip_rows> solved;
      PLANUM_UNROLL_STRIP
      for (int row = 0; row < strip_rows; ++row) {
        if (row == count) {
          break;
        }
        Value sum = Base::load(sums + row * pitch + column);
        PLANUM_UNROLL_STRIP
        for (int before = 0; before < row; ++before) {
          const Value factor = Base::broadcast(corner + row * down + before * across, 1);
          sum = Base::multiply_add(factor, solved[before], sum);
        }
        T* own = rows + direction * row * pitch + column;
        solved[row] = Base::multiply(Base::broadcast(reciprocals + direction * row * parts, 1),
                                     Base::subtract(Base::load(own), sum));
        Base::store(solved[row], own);
      }
    }
  }

  /// An upper triangle is a lower one that is walked backwards.
  static void solve(const PanelSolve<T>& task) {
    const std::int64_t direction = task.is_lower ? 1 : -1;
    const std::int64_t origin = task.is_lower ? 0 : task.order - 1;
    alignas(64) std::array<T, strip_rows * pitch> sums;
    Strip strip;
    strip.step = direction * task.a.column_stride() * parts;
    strip.imaginary = 1;
    for (std::int64_t done = 0; done < task.order; done += strip_rows) {
      const std::int64_t count = std::min<std::int64_t>(strip_rows, task.order - done);
      const std::int64_t start = origin + direction * done;
      for (std::int64_t row = 0; row < strip_rows; ++row) {
        strip.rows[row] =
            task.a.from(start + direction * std::min(row, count - 1), origin, parts).data;
      }
      Base::template multiply_strip<false>(strip, task.panel + origin * pitch, direction * pitch,
                                           done, task.columns, sums.data());
      finish_strip(task, start, count, sums.data());
    }
  }

  static std::complex<T> element(const T* values, std::int64_t index) {
    return {values[index * parts], parts == 2 ? values[index * parts + parts - 1] : 0};
  }

  static HWY_INLINE std::complex<T> times(std::complex<T> a, std::complex<T> b) {
    if constexpr (parts == 1) {
      return a.real() * b.real();
    }
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }

  static HWY_INLINE void set(T* values, std::int64_t index, std::complex<T> value) {
    values[index * parts] = value.real();
    if constexpr (parts == 2) {
      values[index * parts + 1] = value.imag();
    }
  }

  /// Adds the sums [first, last) of one row of a tile to that row of `c`.
  static HWY_INLINE void add_sums(const PanelUpdate<T>& task, const T* HWY_RESTRICT sums,
                                  std::int64_t first, std::int64_t last, T* HWY_RESTRICT c) {
    const std::complex<T> alpha = task.alpha;
    const T sign = task.conjugates_sums ? -1 : 1;
    for (std::int64_t column = first; column < last; ++column) {
      const std::complex<T> sum(sums[column], sign * sums[column + (parts - 1) * width]);
      set(c, column, element(c, column) + times(alpha, sum));
    }
  }

  static void update(const PanelUpdate<T>& task) {
    const auto column_of = [&](std::int64_t index) {
      return task.panels + index / width * task.depth * pitch + index % width;
    };
    auto multiply = Base::template multiply_strip<false>;
    if (task.is_hermitian) {
      multiply = Base::template multiply_strip<parts == 2>;
    }
    alignas(64) std::array<T, strip_rows * pitch> sums;
    Strip strip;
    strip.step = pitch;
    strip.imaginary = width;
    for (std::int64_t start = task.first; start < task.last; start += strip_rows) {
      const std::int64_t count = std::min<std::int64_t>(strip_rows, task.last - start);
      for (std::int64_t row = 0; row < strip_rows; ++row) {
        strip.rows[row] = column_of(start + std::min(row, count - 1));
      }
      const std::int64_t end = task.is_lower ? start + count : task.order;
      for (std::int64_t left = task.is_lower ? 0 : start / lanes * lanes; left < end;) {
        const std::int64_t right = std::min(end, left / width * width + width);
        for (std::int64_t row = start; row < start + count; ++row) {
          for (std::int64_t column = left; column < right;
               column += lanes / parts + lanes % parts) {
            __builtin_prefetch(task.c.from(row, column, parts).data, 1, 2);
          }
        }
        multiply(strip, column_of(left), pitch, task.depth, right - left, sums.data());
        for (std::int64_t row = start; row < start + count; ++row) {
          add_sums(task, sums.data() + (row - start) * pitch,
                   task.is_lower ? 0 : std::max<std::int64_t>(row - left, 0),
                   (task.is_lower ? std::min(right, row + 1) : right) - left,
                   task.c.from(row, left, parts).data);
        }
        left = right;
      }
    }
  }

  static void scale(T* values, std::int64_t count, std::complex<T> factor, bool conjugates) {
    if (factor == T{0}) {
      std::fill_n(values, count * parts, T{0});
      return;
    }
    // Multiplying by a real factor as by a complex one would turn an infinity into NaN.
    const bool is_real = parts == 1 || factor.imag() == 0;
    const T sign = conjugates ? -1 : 1;
    for (std::int64_t index = 0; index < count; ++index) {
      const std::complex<T> given = element(values, index);
      const std::complex<T> value(given.real(), sign * given.imag());
      set(values, index, is_real ? value * factor.real() : times(value, factor));
    }
  }

  static constexpr TriangularKernels<T> kernels = {width, Base::gather, Base::scatter,
                                                   solve, update,       scale};
};

}  // namespace planum::linalg::cpu::HWY_NAMESPACE::triangular

namespace planum::linalg::cpu::HWY_NAMESPACE {

const TriangularKernels<float>* triangular_floats(bool is_complex) {
  using triangular::Routines;
  return is_complex ? &Routines<float, 2>::kernels : &Routines<float, 1>::kernels;
}

const TriangularKernels<double>* triangular_doubles(bool is_complex) {
  using triangular::Routines;
  return is_complex ? &Routines<double, 2>::kernels : &Routines<double, 1>::kernels;
}

}  // namespace planum::linalg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planum::linalg::cpu {

HWY_EXPORT(triangular_floats);
HWY_EXPORT(triangular_doubles);

template <>
const TriangularKernels<float>& triangular_kernels(bool is_complex) {
  return *HWY_DYNAMIC_DISPATCH(triangular_floats)(is_complex);
}

template <>
const TriangularKernels<double>& triangular_kernels(bool is_complex) {
  return *HWY_DYNAMIC_DISPATCH(triangular_doubles)(is_complex);
}

}  // namespace planum::linalg::cpu
#endif
