// Compiled once for each instruction set, so the guard toggles.
#if defined(PLANUM_FFT_CPU_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PLANUM_FFT_CPU_PASSES_INL
#undef PLANUM_FFT_CPU_PASSES_INL
#else
#define PLANUM_FFT_CPU_PASSES_INL
#endif

#include <array>
#include <cstddef>

#include "fft/cpu/simd/butterfly-inl.hpp"

// The passes of RadixKernels. A forward pass multiplies its inputs by twiddles that are constant
// within a block and are 1 in block 0; an inverse pass multiplies its results by their conjugates.

HWY_BEFORE_NAMESPACE();
namespace planum::fft::cpu::HWY_NAMESPACE {

enum class Twiddle { none, plain, conjugate };

template <Twiddle twiddle, class T>
PLANUM_INLINE Element<T> twiddled(Element<T> x, const T* twiddles, std::size_t index) {
  if (twiddle == Twiddle::none || index == 0) {
    return x;
  }
  const Element<T> factor = splat_complex(twiddles + 2 * (index - 1));
  return twiddle == Twiddle::plain ? multiply(x, factor) : multiply_conjugate(x, factor);
}

template <class T, bool inverse, bool with_twiddles>
struct FromStrip {
  const T* data;
  std::size_t step;
  const T* twiddles;
  PLANUM_INLINE Element<T> operator()(std::size_t j) const {
    constexpr Twiddle twiddle = with_twiddles && !inverse ? Twiddle::plain : Twiddle::none;
    return exchanged_if<inverse>(twiddled<twiddle>(load(data + j * step), twiddles, j));
  }
};

template <class T, bool inverse, bool with_twiddles>
struct ToStrip {
  T* data;
  std::size_t step;
  const T* twiddles;
  PLANUM_INLINE void operator()(std::size_t k, Element<T> value) const {
    constexpr Twiddle twiddle = with_twiddles && inverse ? Twiddle::conjugate : Twiddle::none;
    store(twiddled<twiddle>(exchanged_if<inverse>(value), twiddles, k), data + k * step);
  }
};

template <class T>
struct FromRow {
  const T* row;
  std::size_t step;
  PLANUM_INLINE Element<T> operator()(std::size_t j) const {
    return load_interleaved(row + j * step);
  }
};

template <class T>
struct InverseToRow {
  T* row;
  std::size_t step;
  PLANUM_INLINE void operator()(std::size_t k, Element<T> value) const {
    store_interleaved(exchanged_if<true>(value), row + k * step);
  }
};

template <class T>
struct ToTargets {
  T* row;
  const std::ptrdiff_t* targets;
  Vector<T> factor;
  PLANUM_INLINE void operator()(std::size_t k, Element<T> value) const {
    store_interleaved(scaled(value, factor), row + targets[k]);
  }
};

/// Takes the results of a forward butterfly, and serves their products to an inverse one.
template <class T, bool alike>
struct Product {
  Element<T>* terms;
  const T* spectrum;
  PLANUM_INLINE void operator()(std::size_t k, Element<T> value) const {
    terms[k] = multiply(value, load_term<alike>(spectrum, k));
  }
  PLANUM_INLINE Element<T> operator()(std::size_t k) const { return exchanged_if<true>(terms[k]); }
};

template <class T, std::size_t radix, bool inverse, bool with_twiddles>
PLANUM_INLINE void run_block(T* block, std::size_t step, const T* twiddles, Lookahead& ahead) {
  for (T* data = block; data != block + step; data += element_size<T>) {
    fetch(ahead, radix);
    transform<radix, T>(FromStrip<T, inverse, with_twiddles>{data, step, twiddles},
                        ToStrip<T, inverse, with_twiddles>{data, step, twiddles});
  }
}

template <class T, std::size_t radix, bool inverse>
void strip_pass(const RadixPass<T>& pass, T* strip, Lookahead& ahead) {
  const std::size_t step = pass.span * element_size<T>;
  const std::size_t blocks = pass.blocks;
  const T* twiddles = pass.twiddles;
  std::size_t block = 0;
  if (!pass.first_is_twiddled) {
    run_block<T, radix, inverse, false>(strip, step, twiddles, ahead);
    block = 1;
  }
  for (; block < blocks; ++block) {
    run_block<T, radix, inverse, true>(strip + block * radix * step, step,
                                       twiddles + 2 * (radix - 1) * block, ahead);
  }
}

template <class T, std::size_t radix>
void load_pass(const RadixPass<T>& pass, const T* row, std::size_t pitch, T* strip,
               Lookahead& ahead) {
  const std::size_t row_step = pass.span * pitch;
  const std::size_t step = pass.span * element_size<T>;
  for (T* data = strip; data != strip + step; data += element_size<T>) {
    fetch(ahead, radix);
    transform<radix, T>(FromRow<T>{row, hidden(row_step)},
                        ToStrip<T, false, false>{data, hidden(step), nullptr});
    row += pitch;
  }
}

template <class T, std::size_t radix>
void store_pass(const RadixPass<T>& pass, T* strip, T* row, std::size_t pitch, Lookahead& ahead) {
  const std::size_t row_step = pass.span * pitch;
  const std::size_t step = pass.span * element_size<T>;
  for (const T* data = strip; data != strip + step; data += element_size<T>) {
    fetch(ahead, radix);
    transform<radix, T>(FromStrip<T, true, false>{data, hidden(step), nullptr},
                        InverseToRow<T>{row, hidden(row_step)});
    row += pitch;
  }
}

template <class T, std::size_t radix>
void put_pass(const RadixPass<T>& pass, const T* strip, const std::ptrdiff_t* targets, T factor,
              T* row) {
  const std::size_t blocks = pass.blocks;
  const T* twiddles = pass.twiddles;
  std::size_t block = 0;
  if (!pass.first_is_twiddled) {
    transform<radix, T>(FromStrip<T, false, false>{strip, element_size<T>, twiddles},
                        ToTargets<T>{row, targets, splat(factor)});
    block = 1;
  }
  for (; block < blocks; ++block) {
    transform<radix, T>(
        FromStrip<T, false, true>{strip + block * radix * element_size<T>, element_size<T>,
                                  twiddles + 2 * (radix - 1) * block},
        ToTargets<T>{row, targets + block * radix, splat(factor)});
  }
}

template <class T, std::size_t radix, bool alike, bool with_twiddles>
PLANUM_INLINE void filter_block(T* block, const T* twiddles, const T* spectrum, Lookahead& ahead) {
  Registers<radix, T> terms;
  const Product<T, alike> product{terms.data(), spectrum};
  fetch(ahead, radix);
  transform<radix, T>(FromStrip<T, false, with_twiddles>{block, element_size<T>, twiddles},
                      product);
  transform<radix, T>(product, ToStrip<T, true, with_twiddles>{block, element_size<T>, twiddles});
}

template <class T, std::size_t radix, bool alike>
void filter_pass(const RadixPass<T>& pass, T* strip, const T* spectrum, Lookahead& ahead) {
  constexpr std::size_t block_size = radix * element_size<T>;
  constexpr std::size_t spectrum_step = alike ? 2 * radix : block_size;
  const std::size_t blocks = pass.blocks;
  const T* twiddles = pass.twiddles;
  std::size_t block = 0;
  if (!pass.first_is_twiddled) {
    filter_block<T, radix, alike, false>(strip, twiddles, spectrum, ahead);
    block = 1;
  }
  for (; block < blocks; ++block) {
    filter_block<T, radix, alike, true>(strip + block * block_size,
                                        twiddles + 2 * (radix - 1) * block,
                                        spectrum + block * spectrum_step, ahead);
  }
}

template <class T, std::size_t radix>
constexpr RadixKernels<T> unrolled_kernels() {
  return {.forward = strip_pass<T, radix, false>,
          .inverse = strip_pass<T, radix, true>,
          .load = load_pass<T, radix>,
          .store = store_pass<T, radix>,
          .put = put_pass<T, radix>,
          .filter = filter_pass<T, radix, false>,
          .filter_alike = filter_pass<T, radix, true>};
}

/// Terms k and radix - k of an odd butterfly, summed term by term.
template <class T>
struct TermPair {
  std::size_t k;
  std::size_t angle;
  Element<T> cosines;
  Element<T> sines;

  PLANUM_INLINE void accumulate(Element<T> sum, Element<T> difference, const RadixPass<T>& pass) {
    angle += k;
    angle -= angle >= pass.radix ? pass.radix : 0;
    cosines = add_scaled(cosines, sum, splat(pass.roots[2 * angle]));
    sines = add_scaled(sines, difference, splat(pass.roots[2 * angle + 1]));
  }

  template <class Out>
  PLANUM_INLINE void finish(Element<T> first, std::size_t radix, const Out& out) const {
    const Element<T> even = add(first, cosines);
    out(k, add_i(even, sines));
    out(radix - k, subtract_i(even, sines));
  }
};

template <class T, class In, class Out>
PLANUM_INLINE void odd_transform(const RadixPass<T> pass, const In& in, const Out& out) {
  const std::size_t half = pass.radix / 2;
  const Element<T> zero = {splat(T{0}), splat(T{0})};
  Registers<max_radix / 2 + 1, T> sums;
  Registers<max_radix / 2 + 1, T> differences;
  const Element<T> first = in(0);
  Element<T> total = first;
  for (std::size_t j = 1; j <= half; ++j) {
    const Element<T> low = in(j);
    const Element<T> high = in(pass.radix - j);
    sums[j] = add(low, high);
    differences[j] = subtract(low, high);
    total = add(total, sums[j]);
  }
  out(0, total);
  // Two pairs at a time share their loads and hide the latency of the sums.
  for (std::size_t k = 1; k <= half; k += 2) {
    TermPair<T> pair = {k, 0, zero, zero};
    TermPair<T> next = {k + 1, 0, zero, zero};
    for (std::size_t j = 1; j <= half; ++j) {
      pair.accumulate(sums[j], differences[j], pass);
      next.accumulate(sums[j], differences[j], pass);
    }
    pair.finish(first, pass.radix, out);
    if (k < half) {
      next.finish(first, pass.radix, out);
    }
  }
}

template <class T, bool inverse>
void odd_strip_pass(const RadixPass<T>& pass, T* strip, Lookahead& ahead) {
  const std::size_t step = pass.span * element_size<T>;
  for (std::size_t block = 0; block < pass.blocks; ++block) {
    const T* twiddles = pass.twiddles + 2 * (pass.radix - 1) * block;
    for (std::size_t i = 0; i < pass.span; ++i) {
      fetch(ahead, pass.radix);
      T* data = strip + block * pass.radix * step + i * element_size<T>;
      odd_transform(pass, FromStrip<T, inverse, true>{data, step, twiddles},
                    ToStrip<T, inverse, true>{data, step, twiddles});
    }
  }
}

// An odd radix is bound by arithmetic, so little is lost by moving its data in passes of radix 1.

template <class T>
void odd_load_pass(const RadixPass<T>& pass, const T* row, std::size_t pitch, T* strip,
                   Lookahead& ahead) {
  load_pass<T, 1>({.span = pass.radix * pass.span}, row, pitch, strip, ahead);
  odd_strip_pass<T, false>(pass, strip, ahead);
}

template <class T>
void odd_store_pass(const RadixPass<T>& pass, T* strip, T* row, std::size_t pitch,
                    Lookahead& ahead) {
  odd_strip_pass<T, true>(pass, strip, ahead);
  store_pass<T, 1>({.span = pass.radix * pass.span}, strip, row, pitch, ahead);
}

template <class T, bool alike>
void odd_filter_pass(const RadixPass<T>& pass, T* strip, const T* spectrum, Lookahead& ahead) {
  odd_strip_pass<T, false>(pass, strip, ahead);
  filter_pass<T, 1, alike>({.blocks = pass.radix * pass.blocks}, strip, spectrum, ahead);
  odd_strip_pass<T, true>(pass, strip, ahead);
}

template <class T>
constexpr RadixKernels<T> odd_kernels() {
  return {.forward = odd_strip_pass<T, false>,
          .inverse = odd_strip_pass<T, true>,
          .load = odd_load_pass<T>,
          .store = odd_store_pass<T>,
          .filter = odd_filter_pass<T, false>,
          .filter_alike = odd_filter_pass<T, true>};
}

}  // namespace planum::fft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
