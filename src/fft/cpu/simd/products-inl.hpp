// Compiled once for each instruction set, so the guard toggles.
#if defined(PLANUM_FFT_CPU_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PLANUM_FFT_CPU_PRODUCTS_INL
#undef PLANUM_FFT_CPU_PRODUCTS_INL
#else
#define PLANUM_FFT_CPU_PRODUCTS_INL
#endif

#include <array>
#include <cstddef>

#include "fft/cpu/roots.hpp"
#include "fft/cpu/simd/element-inl.hpp"

// Term-by-term work between the transforms.

HWY_BEFORE_NAMESPACE();
namespace planum::fft::cpu::HWY_NAMESPACE {

template <class T>
void scale(const T* from, T factor, std::size_t length, T* to) {
  for (std::size_t i = 0; i < length * element_size<T>; i += element_size<T>) {
    store(scaled(load(from + i), splat(factor)), to + i);
  }
}

template <class T>
void scale_row(T* row, T factor, std::size_t scalars) {
  std::size_t i = 0;
  for (; i + lanes<T> <= scalars; i += lanes<T>) {
    hn::StoreU(hn::Mul(hn::LoadU(Tag<T>(), row + i), splat(factor)), Tag<T>(), row + i);
  }
  for (; i < scalars; ++i) {
    row[i] *= factor;
  }
}

/// Picks the opposite terms from the element at `length - 1 - i` and the one at `opposite[i]`.
template <Mirror::Kind kind>
constexpr std::size_t opposite_lane(std::size_t lane, std::size_t count) {
  if (kind == Mirror::Kind::paired_lanes || lane >= 2) {
    return lane ^ 1U;
  }
  return kind == Mirror::Kind::first_band_even && lane == 1 ? lane : count + lane;
}

template <Mirror::Kind kind, class T, class Visit>
PLANUM_INLINE void visit_terms(const Mirror mirror, const T* strip, const Visit& visit) {
  for (std::size_t i = 0; i < mirror.length; ++i) {
    Element<T> opposite = load(strip + mirror.opposite[i] * element_size<T>);
    if constexpr (kind != Mirror::Kind::own_lane) {
      const Element<T> paired = load(strip + (mirror.length - 1 - i) * element_size<T>);
      opposite = {shuffle<opposite_lane<kind>, T>(paired.re, opposite.re),
                  shuffle<opposite_lane<kind>, T>(paired.im, opposite.im)};
    }
    visit(i, load(strip + i * element_size<T>), opposite);
  }
}

/// Calls visit(index, terms k, terms -k) for each element of a strip.
template <class T, class Visit>
PLANUM_INLINE void visit_terms(const Mirror& mirror, const T* strip, const Visit& visit) {
  switch (mirror.kind) {
    case Mirror::Kind::own_lane:
      return visit_terms<Mirror::Kind::own_lane>(mirror, strip, visit);
    case Mirror::Kind::paired_lanes:
      return visit_terms<Mirror::Kind::paired_lanes>(mirror, strip, visit);
    case Mirror::Kind::first_band_odd:
      return visit_terms<Mirror::Kind::first_band_odd>(mirror, strip, visit);
    case Mirror::Kind::first_band_even:
      return visit_terms<Mirror::Kind::first_band_even>(mirror, strip, visit);
  }
}

/// a - conj(b)
template <class T>
PLANUM_INLINE Element<T> subtract_conjugate(Element<T> a, Element<T> b) {
  return {hn::Sub(a.re, b.re), hn::Add(a.im, b.im)};
}

template <class T>
struct PrepareTerm {
  const T* weights;
  T factor;
  T* spectrum;
  PLANUM_INLINE void operator()(std::size_t index, Element<T> term, Element<T> opposite) const {
    const std::size_t offset = index * element_size<T>;
    const Element<T> b = multiply(subtract_conjugate(term, opposite), load(weights + offset));
    store(scaled(subtract(term, b), splat(factor)), spectrum + 2 * offset);
    store(scaled(b, splat(factor)), spectrum + 2 * offset + element_size<T>);
  }
};

template <class T>
void prepare_real(const Mirror& mirror, const T* strip, const T* weights, T factor, T* spectrum) {
  visit_terms(mirror, strip, PrepareTerm<T>{weights, factor, spectrum});
}

template <bool alike, class T>
PLANUM_INLINE Element<T> filtered(Element<T> term, Element<T> opposite, const T* spectrum,
                                  std::size_t index) {
  const Element<T> direct = multiply(term, load_term<alike>(spectrum, 2 * index));
  const Element<T> b = load_term<alike>(spectrum, 2 * index + 1);
  const Vector<T> re = hn::MulAdd(b.re, opposite.re, direct.re);
  const Vector<T> im = hn::MulAdd(b.im, opposite.re, direct.im);
  return {hn::MulAdd(b.im, opposite.im, re), hn::NegMulAdd(b.re, opposite.im, im)};
}

template <class T>
struct FilterTerm {
  const T* spectrum;
  T* to;
  PLANUM_INLINE void operator()(std::size_t index, Element<T> term, Element<T> opposite) const {
    store(filtered<false>(term, opposite, spectrum, index), to + index * element_size<T>);
  }
};

template <class T, bool alike>
void filter_real_in_place(const Mirror& mirror, T* strip, const T* spectrum) {
  const std::size_t length = mirror.length;
  const std::size_t* opposite = mirror.opposite;
  for (std::size_t low = 0; low < length; ++low) {
    const std::size_t high = opposite[low];
    if (low <= high) {
      const Element<T> low_term = load(strip + low * element_size<T>);
      const Element<T> high_term = load(strip + high * element_size<T>);
      store(filtered<alike>(low_term, high_term, spectrum, low), strip + low * element_size<T>);
      store(filtered<alike>(high_term, low_term, spectrum, high), strip + high * element_size<T>);
    }
  }
}

template <class T>
void filter_real(const Mirror& mirror, const T* from, const T* spectrum, T* to) {
  visit_terms(mirror, from, FilterTerm<T>{spectrum, to});
}

template <class T>
void multiply_rows(const T* a, const T* b, std::size_t length, T* to) {
  std::size_t i = 0;
  for (; i + element_size<T> <= 2 * length; i += element_size<T>) {
    store_interleaved(multiply(load_interleaved(a + i), load_interleaved(b + i)), to + i);
  }
  for (; i < 2 * length; i += 2) {
    const T re = a[i] * b[i] - a[i + 1] * b[i + 1];
    to[i + 1] = a[i] * b[i + 1] + a[i + 1] * b[i];
    to[i] = re;
  }
}

// The weight of term length - k is the conjugate of term k's, so one product serves both.
/// Terms k and length - k.
template <class T>
PLANUM_INLINE std::array<Element<T>, 2> untangled(Element<T> low, Element<T> high,
                                                  Element<T> weight, T gain) {
  const Element<T> change = multiply(subtract_conjugate(low, high), weight);
  const Element<T> new_low = {hn::Add(change.re, high.re), hn::Sub(change.im, high.im)};
  const Element<T> new_high = {hn::Sub(low.re, change.re), hn::Sub(change.im, low.im)};
  return {scaled(new_low, splat(gain)), scaled(new_high, splat(gain))};
}

template <class T, bool to_real>
void untangle_strip(T* strip, const std::size_t* places, const T* weights, std::size_t length) {
  T* end = strip + places[2 * length];
  const Element<T> first = load(strip);
  if constexpr (to_real) {
    const Vector<T> last = load(end).re;
    store(Element<T>{hn::Add(first.re, last), hn::Sub(first.re, last)}, strip);
  } else {
    store(Element<T>{hn::Add(first.re, first.im), splat(T{0})}, strip);
    store(Element<T>{hn::Sub(first.re, first.im), splat(T{0})}, end);
  }
  for (std::size_t k = 1; 2 * k <= length; ++k) {
    T* low = strip + places[2 * k];
    T* high = strip + places[2 * (length - k)];
    const auto [new_low, new_high] =
        untangled<T>(load(low), load(high), splat_complex(weights + 2 * k), to_real ? 2 : 1);
    store(new_low, low);
    store(new_high, high);
  }
}

template <class T>
void untangle_row(const T* from, const T* weights, T gain, std::size_t length, T* to) {
  std::size_t k = 1;
  for (; 2 * (k + lanes<T> - 1) <= length; k += lanes<T>) {
    const std::size_t far = 2 * (length - k - (lanes<T> - 1));
    const auto [low, high] =
        untangled(load_interleaved(from + 2 * k), load_interleaved<true>(from + far),
                  load_interleaved(weights + 2 * k), gain);
    store_interleaved(low, to + 2 * k);
    store_interleaved<true>(high, to + far);
  }
  for (; 2 * k <= length; ++k) {
    const std::size_t far = 2 * (length - k);
    const Complex<T> low = {from[2 * k], from[2 * k + 1]};
    const Complex<T> high = {from[far], from[far + 1]};
    const Complex<T> gap = {low.re - high.re, low.im + high.im};
    const Complex<T> change = {gap.re * weights[2 * k] - gap.im * weights[2 * k + 1],
                               gap.re * weights[2 * k + 1] + gap.im * weights[2 * k]};
    to[2 * k] = gain * (change.re + high.re);
    to[2 * k + 1] = gain * (change.im - high.im);
    to[far] = gain * (low.re - change.re);
    to[far + 1] = gain * (change.im - low.im);
  }
}

}  // namespace planum::fft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
