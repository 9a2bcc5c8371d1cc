// Compiled once for each instruction set, so the guard toggles.
#if defined(PLANUM_FFT_CPU_COLUMNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PLANUM_FFT_CPU_COLUMNS_INL
#undef PLANUM_FFT_CPU_COLUMNS_INL
#else
#define PLANUM_FFT_CPU_COLUMNS_INL
#endif

#include <algorithm>
#include <array>
#include <cstddef>

#include "fft/cpu/simd/element-inl.hpp"

// Moves columns of a matrix to and from strips, a row of the matrix at a time. A last strip that
// the columns do not fill overlaps the one before it, or if there is none, has spare lanes.

HWY_BEFORE_NAMESPACE();
namespace planum::fft::cpu::HWY_NAMESPACE {

/// The processor does not foresee strides that cross pages.
template <class T>
PLANUM_INLINE bool needs_prefetching(const Columns& columns) {
  return std::abs(columns.pitch) >= std::ptrdiff_t{1024 / sizeof(T)};
}

template <class T>
PLANUM_INLINE void prefetch_later_row(const Columns& columns, const T* row, std::size_t index) {
  constexpr std::size_t distance = 8;
  if (index + distance < columns.height && needs_prefetching<T>(columns)) {
    const T* later = row + static_cast<std::ptrdiff_t>(distance) * columns.pitch;
    for (std::size_t scalar = 0; scalar < 2 * columns.count; scalar += cache_line / sizeof(T)) {
      __builtin_prefetch(later + scalar);
    }
    __builtin_prefetch(later + 2 * columns.count - 1);
  }
}

template <class T>
void take_columns(const Columns& given, const T* matrix, T* strips) {
  const Columns columns = given;
  const std::size_t scalars = 2 * columns.count;
  for (std::size_t index = 0; index < columns.height; ++index) {
    const T* row = matrix + static_cast<std::ptrdiff_t>(index) * columns.pitch;
    T* element = strips + index * element_size<T>;
    prefetch_later_row(columns, row, index);
    if (scalars < element_size<T>) {
      std::array<T, element_size<T>> padded{};
      std::copy_n(row, scalars, padded.begin());
      store(load_interleaved(padded.data()), element);
      continue;
    }
    for (std::size_t next = 0; next < scalars; next += element_size<T>) {
      store(load_interleaved(row + HWY_MIN(next, scalars - element_size<T>)), element);
      element += columns.strip_pitch;
    }
  }
}

template <class T>
void put_columns(const Columns& given, const T* strips, const std::size_t* places, T factor,
                 T* matrix) {
  const Columns columns = given;
  const std::size_t scalars = 2 * columns.count;
  if (scalars == element_size<T> && !needs_prefetching<T>(columns)) {
    for (std::size_t index = 0; index < columns.height; ++index) {
      store_interleaved(scaled(load(strips + places[index]), splat(factor)),
                        matrix + static_cast<std::ptrdiff_t>(index) * columns.pitch);
    }
    return;
  }
  for (std::size_t index = 0; index < columns.height; ++index) {
    T* row = matrix + static_cast<std::ptrdiff_t>(index) * columns.pitch;
    const T* element = strips + places[index];
    prefetch_later_row(columns, row, index);
    if (scalars < element_size<T>) {
      std::array<T, element_size<T>> padded;
      store_interleaved(scaled(load(element), splat(factor)), padded.data());
      std::copy_n(padded.begin(), scalars, row);
      continue;
    }
    for (std::size_t next = 0; next < scalars; next += element_size<T>) {
      store_interleaved(scaled(load(element), splat(factor)),
                        row + HWY_MIN(next, scalars - element_size<T>));
      element += columns.strip_pitch;
    }
  }
}

}  // namespace planum::fft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
