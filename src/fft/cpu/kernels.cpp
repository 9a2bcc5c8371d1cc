#include "fft/cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fft/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// The order matters: foreach_target.h includes this file again for each instruction set.
#include <hwy/highway.h>

#include "fft/cpu/simd/columns-inl.hpp"
#include "fft/cpu/simd/passes-inl.hpp"
#include "fft/cpu/simd/products-inl.hpp"
#include "fft/cpu/simd/rectangle-inl.hpp"
#include "fft/cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace planum::fft::cpu::HWY_NAMESPACE {

template <class T, std::size_t... radix>
constexpr void unroll(Kernels<T>& kernels) {
  ((kernels.unrolled[radix] = unrolled_kernels<T, radix>()), ...);
}

template <class T, std::size_t height, std::size_t width>
constexpr Rectangle<T> rectangle() {
  if constexpr (width <= lanes<T>) {
    return {height,
            width,
            {transform_rectangles<T, height, width, false>,
             transform_rectangles<T, height, width, true>}};
  } else {
    return {};
  }
}

template <class T>
constexpr Kernels<T> make_kernels() {
  Kernels<T> kernels = {.lanes = lanes<T>,
                        .odd = odd_kernels<T>(),
                        .take_band = take_band<T, false>,
                        .take_band_conjugate = take_band<T, true>,
                        .put_band = put_band<T>,
                        .take_rows = take_rows<T>,
                        .put_rows = put_rows<T>,
                        .put_rows_reordered = put_rows_reordered<T>,
                        .take_columns = take_columns<T>,
                        .put_columns = put_columns<T>,
                        .scale_row = scale_row<T>,
                        .scale = scale<T>,
                        .prepare_real = prepare_real<T>,
                        .filter_real = filter_real<T>,
                        .filter_real_in_place = filter_real_in_place<T, false>,
                        .filter_real_alike = filter_real_in_place<T, true>,
                        .multiply_rows = multiply_rows<T>,
                        .untangle_row = untangle_row<T>,
                        .untangle_strip = {untangle_strip<T, false>, untangle_strip<T, true>}};
  // Large radices pay only where there are registers to hold them.
  constexpr bool many_registers = HWY_ARCH_ARM_A64 != 0 || sizeof(Vector<T>) == 64;
  unroll<T, 1, 2, 4>(kernels);
  if constexpr (lanes<T> != 1) {
    unroll<T, 3, 5, 8>(kernels);
  }
  if constexpr (lanes<T> != 1 && (many_registers || sizeof(Vector<T>) == 32)) {
    unroll<T, 6, 7>(kernels);
  }
  if constexpr (lanes<T> != 1 && many_registers) {
    unroll<T, 9, 10, 12, 16>(kernels);
    kernels.rectangles = {rectangle<T, 4, 4>(), rectangle<T, 4, 8>(), rectangle<T, 8, 8>(),
                          rectangle<T, 16, 8>()};
  }
  return kernels;
}

const Kernels<float>* float_kernels() {
  static constexpr Kernels<float> kernels = make_kernels<float>();
  return &kernels;
}

const Kernels<double>* double_kernels() {
  static constexpr Kernels<double> kernels = make_kernels<double>();
  return &kernels;
}

}  // namespace planum::fft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planum::fft::cpu {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const Kernels<float>& best_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const Kernels<double>& best_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace planum::fft::cpu
#endif
